package emit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
)

// machines is this one, and on x86 one without fused multiply-adds.
func machines(t *testing.T) []cpu {
	if runtime.GOARCH == "amd64" {
		return []cpu{host(t), {cc: testenv.CC(t), arch: "sse2"}}
	}
	return []cpu{host(t)}
}

// inBothWidths runs a test on vectors of 8 and of 16 lanes, for which AVX-512 has functions of its own.
// Its parse takes $ for the number of lanes.
func inBothWidths(t *testing.T, test func(t *testing.T, parse func(text string) *ir.Module)) {
	for _, lanes := range []string{"8", "16"} {
		t.Run(lanes, func(t *testing.T) {
			test(t, func(text string) *ir.Module { return parse(t, strings.ReplaceAll(text, "$", lanes)) })
		})
	}
}

func TestVectorMathIsAccurate(t *testing.T) { inBothWidths(t, vectorMathIsAccurate) }

func vectorMathIsAccurate(t *testing.T, parse func(string) *ir.Module) {
	const count = 1 << 17
	functions := []struct {
		name  string
		exact func(float64) float64
		ulps  float64
	}{
		{"exp", math.Exp, 3}, {"log", math.Log, 2}, {"tanh", math.Tanh, 5}, {"erf", math.Erf, 6},
		{"sin", math.Sin, 3}, {"cos", math.Cos, 3}, {"sqrt", math.Sqrt, 0.5},
		{"sigmoid", func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }, 4},
		{"rsqrt", func(x float64) float64 { return 1 / math.Sqrt(x) }, 2},
	}
	var names, body strings.Builder
	for _, f := range functions {
		fmt.Fprintf(&names, " Y%s", f.name)
		fmt.Fprintf(&body, "Y%s[i*$:+$] = %[1]s(X[i*$:+$])\n", f.name)
	}
	m := parse(fmt.Sprintf("module m(X%s: f32[%d])\nlaunch k { for i<%[2]d//$ { %s } }", &names, count, &body))
	rng := rand.New(rand.NewPCG(1, 2))
	args := arguments(m, func(_ string, _ graph.DType, i int64) float64 {
		switch part := i * 8 / count; {
		case i < edgeCount:
			return edge("A", graph.F32, i)
		case part < 2:
			return float64(math.Float32frombits(rng.Uint32()))
		case part == 2: // where sine and cosine cancel
			return float64(rng.IntN(6000)) * math.Pi / 2
		default:
			return (2*rng.Float64() - 1) * []float64{1, 2, 5, 12, 110}[part-3]
		}
	})
	for _, machine := range machines(t) {
		results := machine.run(t, m, args)
		for i, f := range functions {
			worst, at := 0.0, 0.0
			for j, x := range args[0].Floats() {
				got, want := results[i+1].Float(int64(j)), f.exact(x)
				if math.IsInf(float64(float32(want)), 0) {
					want = float64(float32(want))
				}
				flushed := got == 0 && want > 0 && want < 0x1p-125 && (f.name == "exp" || f.name == "sigmoid")
				if e := ulps(graph.F32, got, want); e > worst && !flushed {
					worst, at = e, x
				}
			}
			t.Logf("%s on %s: %.2f ulp at %g", f.name, machine.arch, worst, at)
			if worst > f.ulps {
				t.Errorf("%s on %s is off by more than %g ulp", f.name, machine.arch, f.ulps)
			}
		}
	}
}

func TestVectorMathIsExactAtItsLimits(t *testing.T) {
	inBothWidths(t, func(t *testing.T, parse func(string) *ir.Module) {
		m := parse(`module m(X: f32[$], Y: f32[6, $])
			launch k {
				let x = X[0:+$]
				Y[0, 0:+$] = tanh(x); Y[1, 0:+$] = erf(x); Y[2, 0:+$] = sigmoid(x * 1e3); Y[3, 0:+$] = exp(min(x * 1e3, 0))
				Y[4, 0:+$] = x * sigmoid(x * 1e3); Y[5, 0:+$] = gate(x * 1e3) * x
			}`)
		inputs := []float64{0, 12, -12, 1e4, -1e4, math.Inf(1), math.Inf(-1), math.NaN()}
		agree(t, host(t).run, m, arguments(m, func(_ string, _ graph.DType, i int64) float64 { return inputs[i%8] }))
	})
}

func TestC18_HalvesWidenExactlyAndRoundToNearestEven(t *testing.T) {
	for _, half := range []graph.DType{graph.F16, graph.BF16} {
		// Each value is widened; then the midpoint to the next, and what lies just to either side of it, are stored.
		m := parse(t, fmt.Sprintf(`module m(H: %s[65540], unused: %[1]s[0], W: f32[65536], Y: %[1]s[3, 65536], R: f32[65536])
			launch k narrow { for i<16384 {
				let a = H[i*4:+4]
				W[i*4:+4] = a
				for j in i*4:+4 {
					let middle = H[j] + (H[j + 1] - H[j]) / 2
					Y[0, j] = middle; Y[1, j] = middle * 1.0000001; Y[2, j] = middle * 0.9999999
					register r: %[1]s
					r = middle
					R[j] = r
				}
			} }`, half))
		args := arguments(m, func(string, graph.DType, int64) float64 { return 0 })
		for i := range tensor.View[uint16](args[0].Data) {
			tensor.View[uint16](args[0].Data)[i] = uint16(i)
		}
		onBoth(t, m, args)
	}
}

func withBothCompilers(t *testing.T, m *ir.Module, args []*tensor.Tensor) {
	t.Helper()
	agree(t, host(t).run, m, args)
	agree(t, cpu{cc: testenv.Tool(t, "clang"), arch: host(t).arch}.run, m, args)
}

func TestATailOfNarrowElementsMovesJustItsOwnLanes(t *testing.T) {
	for _, elem := range []string{"u8", "bf16"} {
		m := parse(t, fmt.Sprintf(`module m(X Y Z: %s[80])
			launch k narrow { for n<9 {
				Y[n*8:+8] = X[n + 1:+8 if ramp(0, 1, 8) < n]
				Z[n*8 + 1:+8 if ramp(0, 1, 8) < n] = X[n:+8]
			} }`, elem))
		args := arguments(m, func(_ string, _ graph.DType, i int64) float64 { return float64(3*i + 1) })
		withBothCompilers(t, m, args)
	}
}

func TestWholeVectorsOfBF16WidenExactly(t *testing.T) {
	inBothWidths(t, func(t *testing.T, parse func(string) *ir.Module) {
		m := parse("module m(X: bf16[65536], Y: f32[65536])\nlaunch k { for i<65536//$ { Y[i*$:+$] = X[i*$:+$] } }")
		args := arguments(m, func(string, graph.DType, int64) float64 { return 0 })
		for i := range tensor.View[uint16](args[0].Data) {
			tensor.View[uint16](args[0].Data)[i] = uint16(i)
		}
		withBothCompilers(t, m, args)
	})
}

func TestWholeVectorsRoundToBF16AsTheReferenceDoes(t *testing.T) {
	inBothWidths(t, func(t *testing.T, parse func(string) *ir.Module) {
		m := parse("module m(X: f32[262144], Y: bf16[262144])\nlaunch k { for i<262144//$ { Y[i*$:+$] = X[i*$:+$] } }")
		args := arguments(m, func(string, graph.DType, int64) float64 { return 0 })
		for i := range tensor.View[int32](args[0].Data) {
			tensor.View[int32](args[0].Data)[i] = int32(i/4)<<16 | []int32{1, 0x7fff, 0x8000, 0x8001}[i%4]
		}
		withBothCompilers(t, m, args)
	})
}

func TestC19_ConstantsReadBackBitForBit(t *testing.T) {
	m := parse(t, "module m(S: f32[40], D: f64[40], I: i32[40], L: i64[40])\nlaunch k {}")
	l := m.Launches()[0]
	floats := []float64{0, math.Copysign(0, -1), 1, 0.1, 1e21, -1e-7, 1 << 24, math.MaxFloat32, 0x1p-149, 5e-324, math.Pi, math.Inf(1), math.Inf(-1), math.NaN()}
	store := func(param, i int, value *ir.Expr) {
		l.Body = append(l.Body, &ir.Store{To: m.Params[param].Buffer.At(ir.Int(int64(i))), Value: value})
	}
	for i, x := range floats {
		for param, elem := range []graph.DType{graph.F32, graph.F64} {
			store(param, i, ir.Float(elem, x))
			store(param, 20+i, ir.Apply(ir.Div, ir.Float(elem, 1), ir.Apply(ir.Neg, ir.Float(elem, x)))) // shows the sign of a zero
		}
	}
	for i, n := range []int64{math.MinInt32, math.MaxInt32, -1} {
		store(2, i, ir.Number(graph.I32, n))
	}
	for i, n := range []int64{math.MinInt64, math.MaxInt64, math.MinInt32, 1 << 31} {
		store(3, i, ir.Number(graph.I64, n))
	}
	onBoth(t, m, arguments(m, func(string, graph.DType, int64) float64 { return 7 }))
}

func TestC22_RandomNumbersDependOnPositionAlone(t *testing.T) {
	m := parse(t, `module m(S V: f32[2, 64], key offset: i64)
		launch k { for far<2 {
			let base = far * 17179869150 + 3
			for i<64 { S[far, i] = random(key, offset, base + i) }
			for i<16 { V[far, i*4:+4] = random(key, offset, base + i*4, 4) }
		} }`)
	args := arguments(m, func(name string, _ graph.DType, _ int64) float64 { return -0x1p45*float64(len(name)) - 12345 })
	onBoth(t, m, args)
}

func TestC22_NumbersDrawnAtScatteredPositionsAreTheSame(t *testing.T) {
	var results, launches strings.Builder
	for _, lanes := range []int{4, 8, 16} {
		for _, launch := range []struct{ kind, base string }{{"narrow", "-30"}, {"", "17179869000"}} {
			var fromVector, fromScalars []string
			for lane := range lanes {
				fromVector = append(fromVector, fmt.Sprintf("random(key, offset, lane(at, %d))", lane))
				fromScalars = append(fromScalars, fmt.Sprintf("random(key, offset, %s + i * %d)", launch.base, lane*lane))
			}
			name := fmt.Sprint("Y", lanes, launch.kind)
			results.WriteString(" " + name)
			fmt.Fprintf(&launches, "launch k%s %s { for i<8 { let at = ramp(%s + i * 41, 7, %d); %[1]s[0, i, 0:+%[4]d] = pack(%s); %[1]s[1, i, 0:+%[4]d] = pack(%[6]s) } }\n",
				name, launch.kind, launch.base, lanes, strings.Join(fromVector, ", "), strings.Join(fromScalars, ", "))
		}
	}
	m := parse(t, "module m("+results.String()+": f32[2, 8, 16], key offset: i64)\n"+launches.String())
	args := arguments(m, func(name string, _ graph.DType, _ int64) float64 { return -0x1p45*float64(len(name)) - 12345 })
	for _, machine := range machines(t) {
		agree(t, machine.run, m, args)
	}
	if strings.Contains(must(emit.C(m, "avx512"))(t), "random_f32(") {
		t.Error("some numbers are drawn one by one")
	}
}

func TestSoftmaxAndGELUFormsAreAccurate(t *testing.T) {
	inBothWidths(t, softmaxAndGELUFormsAreAccurate)
}

func softmaxAndGELUFormsAreAccurate(t *testing.T, parse func(string) *ir.Module) {
	const count = 1 << 15
	m := parse(fmt.Sprintf(`module m(X D G T: f32[%d])
		launch k { for i<%[1]d/$ { let x = X[i*$:+$]; D[i*$:+$] = decay(neg(abs(x))); G[i*$:+$] = gate(x); T[i*$:+$] = 3 * gate(x) } }`, count))
	rng := rand.New(rand.NewPCG(3, 4))
	args := arguments(m, func(_ string, _ graph.DType, i int64) float64 {
		if i < edgeCount {
			return edge("A", graph.F32, i)
		}
		return (2*rng.Float64() - 1) * []float64{1, 5, 20, 110}[i%4]
	})
	for _, machine := range machines(t) {
		results := machine.run(t, m, args)
		for j, x := range args[0].Floats() {
			// Rounding x itself, as the caller has, costs up to |x| ulp. These forms add a small part of that, or without fused multiply-adds as much again.
			slope := map[bool]float64{false: 1.0 / 16, true: 1}[machine.arch == "sse2"]
			for i, want := range []float64{math.Exp(-math.Abs(x)), 1 / (1 + math.Exp(-x)), 3 / (1 + math.Exp(-x))} {
				got := results[i+1].Float(int64(j))
				if e := ulps(graph.F32, got, want); e > 3+slope*min(math.Abs(x), 88) && (got != 0 || want >= []float64{1, 1, 3}[i]*0x1p-125 || math.IsNaN(want)) || math.IsNaN(got) != math.IsNaN(x) {
					t.Fatalf("%s(%g) on %s is %g, want %g", []string{"decay", "gate", "3 * gate"}[i], x, machine.arch, got, want)
				}
			}
		}
	}
}

func TestAProductIsRoundedBeforeItsMaximumIsTakenOff(t *testing.T) {
	scalar := parse(t, "module m(X T Y: f32[8])\nlaunch k { for i<8 { Y[i] = decay(gap(X[i] * 0.3, T[i])) } }")
	args := arguments(scalar, func(name string, _ graph.DType, i int64) float64 {
		x := -1e30 * float32(i+1)
		return float64(map[string]float32{"X": x, "T": x * 0.3}[name])
	})
	onBoth(t, scalar, args)
	agree(t, host(t).run, parse(t, "module m(X T Y: f32[8])\nlaunch k { Y[0:+8] = exp(gap(X[0:+8] * 0.3, T[0:+8])) }"), args)
}

func TestC22_NumbersDrawnInBulkAreTheSame(t *testing.T) {
	// The positions have every alignment, and cross the point where the counter's lower word wraps.
	drawing := func(arch string) *ir.Module {
		four := map[string]int{"avx512": 64, "avx2": 32, "sse2": 16, "neon": 16}[arch]
		return parse(t, fmt.Sprintf(`module m(A B: i32[40, 128], key offset: i64)
			launch k { for i<40 {
				let base = i < 4 ? i : 17179868884 + i * 9
				A[i, 0:+%d] = i32(random(key, offset, base, %[1]d) * 16777216)
				B[i, 0:+%d] = i32(random(key, offset, base, %[2]d) * 16777216)
			} }`, four, 2*four))
	}
	check := func(t *testing.T, machine cpu) {
		m := drawing(machine.arch)
		agree(t, machine.run, m, arguments(m, func(name string, _ graph.DType, _ int64) float64 { return -0x1p45*float64(len(name)) - 12345 }))
	}
	for _, machine := range machines(t) {
		check(t, machine)
	}
	t.Run("clang", func(t *testing.T) { check(t, cpu{cc: testenv.Tool(t, "clang"), arch: host(t).arch}) })
	t.Run("neon", func(t *testing.T) { check(t, cpu{testenv.Tool(t, "aarch64-linux-gnu-gcc"), "neon", "-static"}) })
	t.Run("avx512 compiles", func(t *testing.T) {
		onX86(t)
		cpu{cc: testenv.CC(t), arch: "avx512"}.compile(t, must(emit.C(drawing("avx512"), "avx512"))(t), "-c")
	})
}

func TestDivisionByAConstantFloors(t *testing.T) {
	inBothWidths(t, func(t *testing.T, parse func(string) *ir.Module) {
		m := parse(`module m(X: i32[$], Y: i32[4, $])
			launch k { let x = X[0:+$]; Y[0, 0:+$] = x // 7; Y[1, 0:+$] = x % 7; Y[2, 0:+$] = x // 2147483647; Y[3, 0:+$] = x % 2147483647 }`)
		inputs := []float64{math.MinInt32, math.MaxInt32, -1, 0, -7, -8, 6, 7}
		for _, machine := range machines(t) {
			agree(t, machine.run, m, arguments(m, func(_ string, _ graph.DType, i int64) float64 { return inputs[i%8] }))
		}
	})
}

func TestACountedConditionIsAboveTheLeastInteger(t *testing.T) {
	m := parse(t, `module(X: f32[4], Y: i32[4])
		launch k grid(1) block(1) { Y[0:+4] = max(splat(i32(-2147483648), 4), i32(splat(3.0, 4) < X[0:+4])) }`)
	for _, machine := range machines(t) {
		agree(t, machine.run, m, arguments(m, counting))
	}
}
