package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// Workloads over the sizes m, n and k and the type t.
var (
	productShapes = []string{
		`output("c", matmul(input("a", t, [m, k]), input("b", t, [k, n])))`,
		`output("c", einsum("km,nk->mn", input("a", t, [k, m]), input("b", t, [n, k])))`,
		`output("c", einsum("bmk,bnk->bmn", input("a", t, [2, m, k]), input("b", t, [2, n, k])))`,
		`output("c", maximum(matmul(input("a", t, [m, k]), input("b", t, [k, n])) + input("bias", t, [n]), 0))`,
		`output("c", matmul(maximum(input("a", t, [m, k]), 0), input("b", t, [k, n])))`,
		`output("c", matmul(input("a", f32, [m, k]).astype(t), input("b", t, [k, n])))`,
		`a, b = input("a", t, [m, k + 1]), input("b", t, [k, n + 8])
output("c", compute([m, n], lambda i, j: reduce_sum([k], lambda r: a[i, r + 1] * b[r, j + 8])))`,
		`a, b = input("a", t, [7, k]), input("b", t, [k, n])
rows = input("rows", i32, [m], range=(0, 7))
output("c", compute([m, n], lambda i, j: reduce_sum([k], lambda r: a[rows[i], r] * b[r, j])))`,
		`x, w = pad(input("x", t, [k // 4 + 1, 2, n]), [(0, 0), (1, 1), (1, 1)]), input("w", t, [m, k // 4 + 1, 3, 3])
output("y", compute([m, 2, n], lambda f, i, j: reduce_sum([k // 4 + 1, 3, 3], lambda c, r, s: x[c, i + r, j + s] * w[f, c, r, s])))`,
		`a, b = input("a", t, [2, m, k + 64]), input("b", t, [2, k + 64, n])
output("c", compute([m, n], lambda i, j: reduce_sum([2, k + 64], lambda h, r: a[h, i, r] * b[h, r, j])))`,
	}
	attentionShapes = []string{
		`s = einsum("id,jd->ij", input("q", t, [m, k]), input("keys", t, [n, k])) * 0.25
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), input("v", t, [n, 40])))`,
		`s = matmul(input("q", t, [2, m, 16]), input("keys", t, [2, 16, n + k]))
s = compute(s.shape, lambda h, i, j: where(j <= i, s[h, i, j], -1e4))
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), input("v", t, [2, n + k, 16])))`,
	}
	stencilShapes = []string{
		`x = input("x", t, [m + 2, n + 2])
output("y", compute([m, n], lambda i, j: x[i, j + 1] + 2 * x[i + 1, j] + 3 * x[i + 1, j + 2] - x[i + 2, j + 1]))`,
		`x, w = pad(input("x", t, [2, m, n]), [(0, 0), (1, 1), (2, 2)]), input("w", t, [3, 5])
output("y", compute([2, m, n], lambda b, i, j: reduce_sum([3, 5], lambda r, s: x[b, i + r, j + 4 - s] * w[r, s])))`,
		`x = pad(input("x", t, [m * n]), [(3, 3)])
output("y", compute([m * n], lambda i: x[i] - 2 * x[i + 2] + x[i + 6]))`,
	}
	transposeShapes = []string{
		`x = input("x", t, [m * 3 + 1, n])
output("y", compute([n, m * 3 + 1], lambda i, j: x[j, i]))`,
		`x, r = input("x", t, [2, m + k, n]), input("r", t, [2, n, m + k])
output("y", compute([2, n, m + k], lambda b, i, j: x[b, j, i] + r[b, i, j]))`,
	}
	streamShapes = []string{
		`output("y", input("x", t, [m * n * 3]) * 2)`,
		`output("y", input("x", t, [3, n * k]) + input("bias", t, [n * k]))`,
		`x = input("x", t, [m * n * 3])
output("y", reduce_sum([m * n * 3], lambda i: x[i]))`,
		`x = input("x", t, [m * k, 12])
output("y", compute([12], lambda j: reduce_sum([m * k], lambda i: x[i, j])))`,
	}
)

func shaped(shape, dtype string, m, n, k int) string {
	return fmt.Sprintf("m, n, k = size(\"m\", %d), size(\"n\", %d), size(\"k\", %d)\nt = %s\n%s\n", m, n, k, dtype, shape)
}

// scheduleWith looks for a schedule in which knob is not at its plain value.
func scheduleWith(c *Compiler, rng *rand.Rand, knob string, plain space.Value) (s space.Schedule, found bool) {
	for try := 0; try < 10 && !found; try++ {
		s = oddSchedule(c, rng)
		value, offered := s[knob]
		found = offered && value != plain
	}
	return s, found
}

func TestKnobsAgreeWithTheReference(t *testing.T) {
	families := []struct {
		knob, target   string
		plain          space.Value
		shapes, dtypes []string
	}{
		{"tensor_cores", "cuda:sm_90", space.Bool(false), productShapes, []string{"f16", "bf16"}},
		{"pipeline", "cuda:sm_90", space.Int(1), productShapes, []string{"f32", "bf16", "f32", "f64"}},
		{"matrix_scores", "cuda:sm_90", space.Bool(false), attentionShapes, []string{"f16", "bf16"}},
		{"halo", "cuda:sm_90", space.Bool(false), stencilShapes, []string{"f32", "f16"}},
		{"grid_stride", "cuda:sm_90", space.Bool(false), streamShapes, []string{"f32", "bf16"}},
		{"stream", "cpu:avx2", space.Bool(false), transposeShapes, []string{"f32", "bf16", "f64"}},
		{"prefetch", "cpu:avx512", space.Int(0), productShapes[:4], []string{"f32", "bf16", "f64"}},
		{"stage_y", "cpu:avx2", space.Bool(false), productShapes[1:2], []string{"f32", "bf16", "f64", "i32"}},
		{"streams", "cpu:avx2", space.Bool(false), []string{streamShapes[0], streamShapes[2]}, []string{"f32", "bf16"}},
	}
	sizes := []int{5, 16, 18, 24, 33, 40, 64, 72}
	for _, family := range families {
		t.Run(family.knob, func(t *testing.T) {
			t.Parallel()
			first, count, exercised := setting("AUTOTUNE_FIRST_CASE", 0), setting("AUTOTUNE_CASES", 80)/10, 0
			for seed := first; seed < first+count; seed++ {
				rng := rand.New(rand.NewPCG(uint64(seed), 2))
				size := func() int { return sizes[rng.IntN(len(sizes))] }
				source := shaped(family.shapes[seed%len(family.shapes)], family.dtypes[rng.IntN(len(family.dtypes))], size(), size(), size())
				g, o := parse(t, source), options(family.target)
				o.Symbolic = rng.IntN(6) == 0
				c := must(New(g, o))
				s, found := scheduleWith(c, rng, family.knob, family.plain)
				if found {
					exercised++
				}
				if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
					t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
				}
			}
			if t.Logf("%d of %d cases used the knob", exercised, count); exercised < count/2 {
				t.Fail()
			}
		})
	}
}

func TestTensorCoresAreTheDefaultJustWhereTheyAreExact(t *testing.T) {
	uses := func(source, target string) bool {
		c := compilerFor(t, parse(t, source), target)
		return strings.Contains(must(c.Lower(nil)).Source, "mma.sync")
	}
	for _, shape := range productShapes {
		if source := shaped(shape, "bf16", 100, 72, 40); !uses(source, "cuda:sm_80") || uses(source, "cuda:sm_75") {
			t.Errorf("sm_80, and not sm_75, should use tensor cores for\n%s", source)
		}
	}
	for _, inexact := range []string{
		`output("c", matmul(input("a", f32, [m, k]), input("b", t, [k, n])))`,
		`output("c", matmul(input("a", f16, [m, k]), input("b", t, [k, n])))`,
		`output("c", matmul(input("a", t, [m, k]) * 0.3, input("b", t, [k, n])))`,
	} {
		if uses(shaped(inexact, "bf16", 64, 64, 64), "cuda:sm_90") {
			t.Errorf("tensor cores would round an operand of %s", inexact)
		}
	}
}

// Groups of warps need tiles too large for the schedules of the other tests to come upon.
func TestWarpGroupsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	tiles := []string{
		"thread_x=16,thread_y=8,vector=4,tile_x=1,tile_y=8,warp_x=64", "thread_x=16,thread_y=8,vector=8,tile_x=1,tile_y=16,warp_x=128",
		"thread_x=32,thread_y=8,vector=4,tile_x=1,tile_y=8,warp_x=64", "thread_x=32,thread_y=8,vector=2,tile_x=2,tile_y=16,warp_x=128",
	}
	for seed := range setting("AUTOTUNE_CASES", 80) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 3))
		size := func(sizes ...int) int { return sizes[rng.IntN(len(sizes))] }
		source := shaped(productShapes[seed%len(productShapes)], []string{"f16", "bf16"}[rng.IntN(2)], size(24, 66), size(18, 72, 136), size(33, 64, 328))
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		s := parseSchedule(fmt.Sprintf("warp_groups=on,split_k=%d,%s", size(8, 64, 128), tiles[rng.IntN(len(tiles))]))
		if _, offered := c.Default()["pipeline"]; offered {
			s["pipeline"] = space.Int(int64(size(1, 2, 3, 4, 4, 5)))
		}
		if _, err := c.Complete(s); err != nil {
			s["split_k"] = space.Int(8)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestSimulatorCatchesBrokenWarpGroups(t *testing.T) {
	g := parse(t, shaped(productShapes[0], "bf16", 64, 64, 384))
	c, cases := compilerFor(t, g, "cuda:sm_90"), probes(t, g, verify.Options{})[:1]
	m := must(c.lowerChecked(parseSchedule("warp_groups=on,warp_x=64,pipeline=4,block_k=512")))
	if err := moduleAgrees(c, m, g, cases); err != nil {
		t.Fatal(err)
	}
	for _, fault := range []struct {
		old, spoiled ir.Intrinsic
		want         string
	}{
		{ir.Intrinsic{Instruction: ir.AwaitProducts, Pending: 1}, ir.Intrinsic{Instruction: ir.AwaitProducts, Pending: 2}, "has not been awaited"},
		{ir.Intrinsic{Instruction: ir.AwaitProducts}, ir.Intrinsic{Instruction: ir.AwaitProducts, Pending: 1}, "has not been awaited"},
		{ir.Intrinsic{Instruction: ir.PublishTiles}, ir.Intrinsic{Instruction: ir.AwaitProducts, Pending: 9}, "not been published"},
	} {
		broken := ir.Rewrite(m.Body, func(s ir.Stmt) []ir.Stmt {
			if i, ok := s.(*ir.Intrinsic); ok && i.Instruction == fault.old.Instruction && i.Pending == fault.old.Pending {
				s = &fault.spoiled
			}
			return []ir.Stmt{s}
		})
		err := moduleAgrees(c, &ir.Module{Params: m.Params, Body: broken}, g, cases)
		if err == nil || !strings.Contains(err.Error(), fault.want) && !strings.Contains(err.Error(), "no barrier") {
			t.Errorf("%+v gave %v", fault, err)
		}
	}
}

func TestSimulatorCatchesABrokenPipeline(t *testing.T) {
	g := parse(t, shaped(productShapes[0], "bf16", 64, 64, 256))
	c, cases := compilerFor(t, g, "cuda:sm_90"), probes(t, g, verify.Options{})[:1]
	m := must(c.lowerChecked(parseSchedule("pipeline=3,block_k=256,warp_groups=off")))
	if err := moduleAgrees(c, m, g, cases); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(ir.Stmt) []ir.Stmt{
		"has not been awaited": func(s ir.Stmt) []ir.Stmt {
			if wait, ok := s.(*ir.Intrinsic); ok && wait.Instruction == ir.AwaitCopies {
				s = &ir.Intrinsic{Instruction: ir.AwaitCopies, Pending: wait.Pending + 1}
			}
			return []ir.Stmt{s}
		},
		// The barrier is still there, but ahead of the wait.
		"with no barrier between": func(s ir.Stmt) []ir.Stmt {
			if loop, ok := s.(*ir.For); ok && strings.HasSuffix(loop.Var.Name, "_chunk") {
				loop.Body[0], loop.Body[1] = loop.Body[1], loop.Body[0]
			}
			return []ir.Stmt{s}
		},
	} {
		broken := &ir.Module{Params: m.Params, Body: ir.Rewrite(m.Body, spoil)}
		if err := moduleAgrees(c, broken, g, cases); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a fault that says %q", err, want)
		}
	}
}

func TestNoScheduleOnOfferAddsUpALongSumInTurn(t *testing.T) {
	c := compilerFor(t, builtin(t, "sum", nil), "cpu:avx2")
	if err := c.Space().Check(c.Default()); err != nil {
		t.Error(err)
	}
	for s := range c.Space().All() {
		if terms := s["block_x"].Int() / s["thread_x"].Int(); terms > 1024 {
			t.Fatalf("%s gives one accumulator %d terms", s, terms)
		}
	}
}

func TestShortLiteralRowsKeepTheirFusions(t *testing.T) {
	norm := `x = input("x", f32, [4, 32, 24])
c = x - x.mean(axis=2, keepdims=True)
output("y", c * rsqrt((c * c).mean(axis=2, keepdims=True) + 1e-5))`
	for _, source := range []string{norm, shaped(attentionShapes[1], "f32", 64, 32, 32)} {
		if kernels := must(compilerFor(t, parse(t, source), "cuda:sm_90").Lower(nil)).Kernels; len(kernels) != 1 {
			t.Errorf("%d kernels for\n%s", len(kernels), source)
		}
	}
}
