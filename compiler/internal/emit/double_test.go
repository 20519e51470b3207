package emit_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/testenv"
)

// holdToScalars checks each vector form against the scalar one, which calls the C library or is exact.
func holdToScalars(t *testing.T, elem graph.DType, bounds map[string]float64, value func(name string, i int64) float64) {
	const count = 1 << 16
	var names, body strings.Builder
	var forms []string
	for form := range bounds {
		fmt.Fprintf(&names, " V%d S%[1]d", len(forms))
		fmt.Fprintf(&body, "V%d[i*8:+8] = %s\n", len(forms), strings.ReplaceAll(form, "#", "i*8:+8"))
		fmt.Fprintf(&body, "for j in i*8:+8 { S%d[j] = %s }\n", len(forms), strings.ReplaceAll(form, "#", "j"))
		forms = append(forms, form)
	}
	m := parse(t, fmt.Sprintf("module m(A B%s: %s[%d])\nlaunch k { for i<%d { %s } }", &names, elem, count, count/8, &body))
	args := arguments(m, func(name string, _ graph.DType, i int64) float64 {
		if i < edgeCount*edgeCount {
			return edge(name, elem, i)
		}
		return value(name, i)
	})
	check := func(t *testing.T, machine cpu) {
		results := machine.run(t, m, args)
		for i, form := range forms {
			worst := 0.0
			for j := range int64(count) {
				got, want := results[2+2*i].Float(j), results[3+2*i].Float(j)
				e := ulps(map[bool]graph.DType{true: elem, false: graph.F64}[elem.IsFloat()], got, want)
				if worst = max(worst, e); e > bounds[form] || want == 0 && math.Signbit(got) != math.Signbit(want) {
					t.Fatalf("%s on %s is %g at %g and %g, want %g", form, machine.arch, got, args[0].Float(j), args[1].Float(j), want)
				}
			}
			t.Logf("%s on %s: %.2f ulp", form, machine.arch, worst)
		}
	}
	for _, machine := range machines(t) {
		check(t, machine)
	}
	t.Run("neon", func(t *testing.T) { check(t, cpu{testenv.Tool(t, "aarch64-linux-gnu-gcc"), "neon", "-static"}) })
}

func TestDoubleFunctionsAreAccurate(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	bounds := map[string]float64{"exp(A[#])": 1, "log(A[#])": 1, "tanh(A[#])": 4, "erf(A[#])": 2, "sigmoid(A[#])": 4, "sin(A[#])": 3, "cos(A[#])": 3}
	holdToScalars(t, graph.F64, bounds, func(_ string, i int64) float64 {
		switch part := i >> 8 % 9; part {
		case 0:
			return math.Float64frombits(rng.Uint64())
		case 1:
			return math.Float64frombits(rng.Uint64() >> 11 >> rng.IntN(54)) // subnormal, and zero
		case 2:
			return float64(rng.IntN(600000)) * math.Pi / 2
		default:
			return (2*rng.Float64() - 1) * []float64{0.01, 1, 2, 7, 25, 750}[part-3]
		}
	})
}

func TestPowersAndRemaindersAreAccurate(t *testing.T) {
	rng := rand.New(rand.NewPCG(7, 8))
	holdToScalars(t, graph.F32, map[string]float64{"pow(A[#], B[#])": 1, "A[#] % B[#]": 0, "A[#] // B[#]": 0}, func(_ string, i int64) float64 {
		switch i >> 8 % 4 {
		case 0:
			return float64(math.Float32frombits(rng.Uint32()))
		case 1:
			return math.Copysign(float64(rng.IntN(20))/2, rng.NormFloat64())
		case 2:
			return float64(rng.IntN(200)-100) * 0.1 // quotients that are all but whole
		default:
			return rng.NormFloat64() * math.Exp2(float64(rng.IntN(20)-10))
		}
	})
	holdToScalars(t, graph.F64, map[string]float64{"A[#] % B[#]": 0, "A[#] // B[#]": 0}, func(_ string, i int64) float64 {
		switch i >> 8 % 4 {
		case 0:
			return math.Float64frombits(rng.Uint64())
		case 1:
			return math.Copysign(math.Float64frombits(rng.Uint64()>>(10+rng.IntN(8))), rng.NormFloat64()) // about subnormal
		case 2:
			return float64(rng.IntN(200)-100) * 0.1
		default:
			return rng.NormFloat64() * math.Exp2(float64(rng.IntN(56)))
		}
	})
	bases := make([]float64, 1<<16)
	holdToScalars(t, graph.F64, map[string]float64{"pow(A[#], B[#])": 1}, func(name string, i int64) float64 {
		switch part := i >> 8 % 6; {
		case part == 0:
			return math.Float64frombits(rng.Uint64())
		case part == 1:
			return math.Copysign(float64(rng.IntN(20))/2, rng.NormFloat64())
		case name != "A": // results of any size, as the largest need the most of the logarithm
			return (rng.Float64()*1460 - 748) / math.Log(bases[i])
		case part == 2:
			bases[i] = math.Float64frombits(rng.Uint64() >> 1 >> (11 * rng.IntN(2)))
		default:
			bases[i] = 1 + (2*rng.Float64()-1)*[]float64{1e-9, 0.5, 0.9}[part-3]
		}
		return bases[i]
	})
	holdToScalars(t, graph.I32, map[string]float64{"A[#] % B[#]": 0, "A[#] // B[#]": 0}, func(string, int64) float64 {
		return float64(int32(rng.Uint32()) >> rng.IntN(32))
	})
}
