package irtext_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/irtest"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

// everything has each statement and operation, as the printer spells it.
const everything = `module "all of it"(X: f32[n, 4], H: f16[n*4], I: i32[8], S: f64[], a: f32, n, key: i64)
global T: i32[n] zeroed volatile
global Whole: f32[n] dense
block.y b<(n + 63) // 64 {
  alloc A: u8[4]
  shared B: f32[8] at 128
  thread.x t<64 {
    private P: f32[]
    collective t, b { add P[] = a; max P[] = -inf }
    lane l<32 {
      collective l { P[] = 1.0 }
    }
  }
  free A
}
launch k0 grid(n, 2) block(32) shared 1024 narrow {
  register y: f32x4
  y = X[bx, 0:+4] * splat(2.0, 4)
  let m = ramp(tx, 1, 4) < splat(n, 4)
  exclusive streaming H[0:+4] = m ? H[tx:+4 if m] : permute(funnel(y, y, tx), pack(a, 1.0, nan, -0.0), 0, 7, 1, 6)
  H[ramp(0, 2, 4)] = pick(random(key, 3, tx, 4), i32(y))
  for i in 2:+n - 2 {
    unroll j<2 {
      vector v<4 {
        prefetch X[i + 8, j*v]
        prefetch far X[i + 64, j*v]
      }
    }
  }
  if tx < 1 && !(a == 0.0 || a != a) {
    atomic I[0] += 1
    let old = atomic I[1] += ~(I[2] & 3 | 4) % -5
  } else {
    let s = shuffle(fold_add(y) - (fold_min(y) - fold_max(y)), 16)
    S[] = f64(lane(y, 3) / -s) + 0.1
  }
  barrier
  fence
  produce Y {
    {
      let c = 3'i8
      let d = 1.0'f64 < 2.0'f64 ? neg(1e+20) : f32(7)
      let e = quot(n, 2) <= rem(n, 3) ? true : false
      let f = pow(min(gap(a, a), abs(pin(a))), max(floor(a), exp(decay(weight(log(sqrt(rsqrt(tanh(erf(sigmoid(gate(sin(cos(a))))))))))))))
      let g = round_f16(round_bf16(random(key, key, 0)))
      private bytes: u8[4]
      let h = dot_bf16(dot_i16(pair_bf16(g, 2.0), 3), dot_bytes(words(bytes[0:+4]), 5))
    }
  }
}
call f(&X, &T, n + 1)
`

func TestEveryConstructPrintsAsItParsed(t *testing.T) {
	m := irtest.Parse(t, everything)
	if got := irtext.Print(m); got != everything {
		t.Errorf("got:\n%s", got)
	}
	seen := map[ir.Op]bool{}
	ir.WalkExprs(m.Body, func(e *ir.Expr) bool { seen[e.Op] = true; return true })
	for op := ir.Const; op <= ir.FoldMax; op++ {
		if !seen[op] {
			t.Errorf("the example lacks operation %d", op)
		}
	}
}

func TestShorthand(t *testing.T) {
	const header = "module(X Y: f32[n], D: f64[2], n m)\n"
	for short, full := range map[string]string{
		"Y[0] += 1; Y[1] *= X[1] - 2 # note":   "Y[0] = Y[0] + 1.0\nY[1] = Y[1] * (X[1] - 2.0)",
		"Y[0:+4] = X[0] * X[0:+4] +\n 1":       "Y[0:+4] = splat(X[0], 4) * X[0:+4] + splat(1.0, 4)",
		"D[0] = n >= m ? 1 : 1/3":              "D[0] = m <= n ? 1.0 : 1.0 / 3.0",
		"let v: i8x2 = 0":                      "let v = splat(0'i8, 2)",
		"let n = n+1; let k = n":               "let n_2 = n + 1\nlet k = n_2",
		"register for: f32; for = 1":           "register for: f32\nfor = 1.0",
		"launch {}":                            "launch grid(1) block(1) {\n}",
		"for k<2 {} for k<3 {}":                "for k<2 {\n}\nfor k<3 {\n}",
		"if n>0 {fence} else if m>0 {barrier}": "if 0 < n {\n  fence\n} else {\n  if 0 < m {\n    barrier\n  }\n}",
	} {
		_, got, _ := strings.Cut(irtext.Print(irtest.Parse(t, header+short)), "\n")
		if got != full+"\n" {
			t.Errorf("%s\nprints as:\n%swant:\n%s", short, got, full)
		}
	}
}

func TestHintsBecomeDistinctLegalNames(t *testing.T) {
	m := &ir.Module{}
	sum := ir.ThreadX.Var().Ref()
	for _, hint := range []string{"i", "i", "i_2", "tx", "nan", "", "2 é\n"} {
		v := ir.NewVar(hint, ir.IndexType)
		m.Params, sum = append(m.Params, ir.Param{Var: v}), ir.Apply(ir.Add, sum, v.Ref())
	}
	const want = "tx + i + i_2 + i_2_2 + tx_2 + nan_2 + _ + _2____"
	if got := irtext.PrintExpr(sum); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	m.Body = []ir.Stmt{&ir.Let{Var: ir.NewVar("i", ir.IndexType), Value: sum}}
	checkRoundTrip(t, m)
}

func TestConstantsKeepTheirBits(t *testing.T) {
	constants := []*ir.Expr{ir.Int(math.MinInt64), ir.Number(graph.I64, math.MaxInt64), ir.Number(graph.U8, 255)}
	for _, x := range []float64{0.1, 1.0 / 3, math.Copysign(0, -1), math.Inf(-1), math.MaxFloat32, 1e-45, 5e-324, 1 << 24} {
		constants = append(constants, ir.Float(graph.F32, x), ir.Float(graph.F64, x))
	}
	for _, c := range constants {
		text := "let c = " + irtext.PrintExpr(c)
		if got := irtest.Parse(t, text).Body[0].(*ir.Let).Value; !ir.Equal(got, c) {
			t.Errorf("%s reads back as %+v, want %+v", text, got, c)
		}
	}
}

var faults = map[string]string{
	"for k<4 {\n  Y[k] = 1\n}":             "2:3: Y is not defined here",
	"for k<4 {}\nlet j = k":                "2:9: k is not defined here",
	"for k<4 {":                            `1:10: expected "}", found the end of the text`,
	"}":                                    `1:1: expected a statement, found "}"`,
	"whlie k<4 {}":                         `1:1: expected a statement, found "whlie"`,
	"barrier fence":                        "1:9: expected the end of the statement",
	"thread.w t<4 {}":                      "1:1: the axis of a loop is x, y or z",
	"let tx = 1":                           "1:5: tx is built in",
	"let a = 1 $ 2":                        "1:11: unexpected character '$'",
	"let a = exp(1, 2)":                    "1:9: exp cannot take 2 arguments",
	"let a = expo(1)":                      "1:9: there is no function expo",
	"let a = f16(1.0)":                     "1:9: f16 is for buffers only",
	"let a = splat(1, 0)":                  "1:9: a vector has 1 to 1024 lanes",
	"let a = splat(1, tx)":                 "1:9: the last argument of splat must be a whole number",
	"module(n); let a = n + 1.5":           "1:24: 1.5 is not a number of type index",
	"module(n); n = 1":                     "1:12: n is a variable, not a buffer",
	"module(n, n)":                         "1:11: there is already a parameter n",
	"module(X: f33[4])":                    "1:11: expected a type",
	"module(X: f32[4":                      `1:16: expected "]"`,
	`module "x(`:                           "1:8: this string is malformed",
	"launch grid(1, 2, 3, 4) {}":           "1:22: a grid has at most three extents",
	"let a = " + strings.Repeat("(", 9999): "1:5009: nested more than",
}

func TestFaultsHavePositions(t *testing.T) {
	for text, want := range faults {
		var fault *irtext.Error
		if _, err := irtext.Parse(text); !errors.As(err, &fault) || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

// checkRoundTrip compares the trees as well as the texts, as a lost type could print the same.
func checkRoundTrip(t *testing.T, m *ir.Module) {
	t.Helper()
	text := irtext.Print(m)
	again := irtest.Parse(t, text)
	if got := irtext.Print(again); got != text {
		t.Fatalf("%s\nreads back as:\n%s", text, got)
	}
	before, after := nodes(m), nodes(again)
	if len(before) != len(after) {
		t.Fatalf("%d nodes read back as %d in:\n%s", len(before), len(after), text)
	}
	for i, a := range before {
		if b := after[i]; a.Op != b.Op || a.Type != b.Type || a.Int != b.Int || math.Float64bits(a.Float) != math.Float64bits(b.Float) {
			t.Fatalf("%+v reads back as %+v in:\n%s", a, b, text)
		}
	}
}

func nodes(m *ir.Module) (all []*ir.Expr) {
	ir.WalkExprs(m.Body, func(e *ir.Expr) bool { all = append(all, e); return true })
	return all
}

func FuzzParse(f *testing.F) {
	f.Add(everything)
	f.Add("module(Y: i8[4]); for k<4 { Y[k] += k < 2 ? -1 : abs(2 * 3) }")
	for text := range faults {
		f.Add(text[:min(len(text), 60)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, err := irtext.Parse(text)
		if err != nil {
			return
		}
		if irtext.Print(m); ircheck.Check(m) == nil {
			checkRoundTrip(t, m)
		}
	})
}
