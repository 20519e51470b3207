package graph

import (
	"encoding/json"
	"fmt"
	"testing"
)

func TestF22_MathPrintsDeadOperationsOnRequest(t *testing.T) {
	g, n, in := vectors("x", "two words")
	g.must(Sin, in[1])
	mean, variance, _, err := g.Moments(in[0], Over{KeepDims: true})
	y := g.must(Div, g.must(Sub, in[0], mean), g.must(Sub, variance, apply(Sub, n, Int(1))))
	accept(t, err, errorOf(g.AddUpdate("y", y, in[0])))
	const live = `graph test
size n = 8
input x: f32[n]
input "two words": f32[n]
t1[i < 1], t2[i < 1], t3[i < 1] = $1, sum[r_2 < n]($2 * $2) / f32(n), i64(n)
    with $1 = sum[r < n](x[r]) / f32(n)
    with $2 = x[r_2] - $1
t4[i < n] = x[i] - t1[0]
t5[i < 1] = t2[i] - f32(n - 1)
t6[i < n] = t4[i] / t5[0]
`
	const dead, last = "dead t0[i < n] = sin(\"two words\"[i])\n", "output y: f32[n] = t6, in place of x\n"
	same(t, "live", []string{g.Math(false)}, live+last)
	same(t, "with dead", []string{g.Math(true)}, live+dead+last)
}

// The table is torch.result_type's, with i32 where PyTorch has int16.
func TestPromotionIsPyTorchs(t *testing.T) {
	g, n, _ := vectors()
	i := NewAxes(n)[0].Ref()
	tensor := func(t DType) *Expr { return Must(Must(g.NewTensor("", t, n)).At(i)) }
	scalar := func(t DType) *Expr { return Must(Must(g.NewScalar("", t, 0)).At()) }
	for row, c := range []struct {
		kind Kind
		x, y *Expr
		want DType
	}{
		{Add, tensor(F16), tensor(BF16), F32},
		{Add, tensor(I64), tensor(F16), F16},
		{Add, tensor(I8), tensor(U8), I32},
		{Add, tensor(Bool), tensor(U8), U8},
		{Add, tensor(Bool), tensor(Bool), Bool},
		{Add, tensor(F32), tensor(F64), F64},
		{Add, tensor(F16), scalar(F64), F16},
		{Add, tensor(I8), scalar(I64), I8},
		{Add, tensor(I32), scalar(F64), F64},
		{Add, tensor(Bool), scalar(I8), I8},
		{Add, scalar(F16), scalar(F32), F32},
		{Add, scalar(F16), Float(1), F16},
		{Add, tensor(U8), Int(1), U8},
		{Add, tensor(Bool), Int(1), I64},
		{Mul, tensor(I64), Float(0.5), F32},
		{Mul, tensor(F64), Float(0.5), F64},
		{Div, tensor(I32), Int(8), F32},
		{Div, tensor(BF16), n, BF16},
		{Mul, tensor(F16), apply(Rsqrt, n), F16},
		{FloorDiv, tensor(I32), n, I32},
		{Lt, tensor(F16), tensor(I32), Bool},
		{Add, i, n, Index},
		{Add, i, tensor(U8), I64},
		{Add, i, scalar(I32), I64},
		{Div, i, n, F32},
	} {
		same(t, fmt.Sprint("row ", row), []DType{apply(c.kind, c.x, c.y).Type, apply(c.kind, c.y, c.x).Type}, c.want, c.want)
	}
}

func TestTypesAreStoredByName(t *testing.T) {
	var types []DType
	text := Must(json.Marshal([]DType{BF16, Index, 0}))
	accept(t, json.Unmarshal(text, &types))
	same(t, "types", types, BF16, Index, 0)
	if string(text) != `["bf16","index","invalid"]` || json.Unmarshal([]byte(`["f8"]`), &types) == nil {
		t.Errorf("wrote %s, or read f8", text)
	}
}

func TestSinglePrecisionBodiesHoldNoDoublesAndSizesAreNotRoundedToHalves(t *testing.T) {
	g, n, _ := vectors()
	y := g.must(Mul, Must(g.Input("x", F16, n)), apply(Div, Int(1), apply(Sqrt, n)))
	for _, e := range Subexpressions(y.Def().Bodies()...) {
		if e.Type == F64 || e.Kind == Cast && e.Type == F16 {
			t.Errorf("%s has type %s", e, e.Type)
		}
	}
}

func TestHashFollowsTheComputationAlone(t *testing.T) {
	type choices struct {
		size, stride, line int64
		factor             float64
		kind               Kind
		dtype              DType
		output             string
		noise, swap, alias bool
	}
	hash := func(c choices) string {
		g := New(fmt.Sprint("named", c.line))
		g.SetPosition(Position{"w.star", int(c.line), 1})
		n := Must(g.Size("n", 4+c.size))
		x := Must(g.Input("x", max(c.dtype, F32), n, n))
		accept(t, g.SetStrides(x, apply(Add, n, Int(c.stride)), Int(1)), g.SetRange(x, Int(0), n))
		if c.noise {
			g.must(Exp, x)
		}
		order := map[bool][]int{false: {0, 1}, true: {1, 0}}[c.swap]
		y := g.must(max(c.kind, Add), Must(g.Transpose(x, order...)), Float(c.factor))
		if c.alias {
			Must(g.AddUpdate("y", y, x))
		} else {
			accept(t, g.AddOutput("y"+c.output, y))
		}
		return g.Hash()
	}
	base := hash(choices{})
	same(t, "hashes", []string{hash(choices{size: 3}), hash(choices{line: 9}), hash(choices{noise: true})}, base, base, base)
	seen := map[string]bool{base: true}
	for _, c := range []choices{{stride: 1}, {factor: 1e-9}, {kind: Sub}, {dtype: F64}, {output: "2"}, {swap: true}, {alias: true}} {
		if seen[hash(c)] {
			t.Errorf("%+v does not change the hash", c)
		}
		seen[hash(c)] = true
	}
}

func TestResizeChecksTheNewSizes(t *testing.T) {
	g, n, in := vectors("x")
	m, k := Must(g.Size("m", 3)), Must(g.Size("k", 8))
	axes := NewAxes(apply(Sub, m, Int(1)))
	head := Must(g.Compute(axes, Must(in[0].At(axes[0].Ref()))))
	g.Fix(k)
	accept(t, g.AddOutput("y", Must(g.Reduce(Max, head, Over{}))))
	resized := Must(g.Resize(map[string]int64{"n": 20, "m": 21, "k": 8}))
	same(t, "n after and before", []int64{resized.Eval(n), g.Eval(n)}, 20, 8)
	for want, sizes := range map[string]map[string]int64{
		"can leave": {"m": 10}, "is negative": {"m": 0}, "empty extents": {"m": 1},
		"built for k=8 alone": {"k": 9}, `no size "z"`: {"z": 1}, "must be from 0": {"n": -1},
	} {
		refuse(t, g, want, func() error { return errorOf(g.Resize(sizes)) })
	}
}

func chain(length int) *Graph {
	g, _, in := vectors("x")
	y := in[0]
	for range length {
		y = g.must(Add, y, y)
	}
	if err := g.AddOutput("y", y); err != nil {
		panic(err)
	}
	return g
}

func TestLongestChainWorksAndOneMoreOperationIsRefused(t *testing.T) {
	g := chain(MaxOperations)
	accept(t, g.Validate())
	if len(g.Ops()) != MaxOperations || errorOf(g.Apply(Neg, g.Inputs()[0])) == nil {
		t.Errorf("%d operations, and room for more", len(g.Ops()))
	}
}

func BenchmarkBuildValidateCopyAndHash(b *testing.B) {
	for _, length := range []int{100, 1000, 10000} {
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for b.Loop() {
				g, _ := chain(length).Copy()
				accept(b, g.Validate())
				g.Hash()
			}
		})
	}
}
