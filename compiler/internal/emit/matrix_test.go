package emit_test

import (
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
)

var everyCase = flag.Bool("every-case", false, "run each operation, type and width with each compiler, not a sample (minutes)")

const (
	floats   = "f32 f64"
	integers = "i8 u8 i32 i64"
	numbers  = floats + " " + integers + " index"
	values   = numbers + " boolean"
	storable = values + " f16 bf16"

	edgeCount = 24
	length    = edgeCount * edgeCount
)

// form is a statement for each of some types. In it a and b are loaded operands, c is a
// loaded condition, and Y is the result; $T is the type, $L the lanes, and $S the slice at i.
type form struct {
	name, types, result, text string
}

func elementwise(types, result string, expressions ...string) (forms []form) {
	for _, e := range expressions {
		forms = append(forms, form{e, types, result, "Y[$S] = " + e})
	}
	return forms
}

func near(forms []form) []form {
	for i := range forms {
		forms[i].name += " near"
	}
	return forms
}

// laneForms hold for scalars and for CPU vectors.
func laneForms() []form {
	forms := slices.Concat(
		elementwise(numbers, "$T", "a + b", "a - b", "a * b", "a // b", "a % b", "a // 4", "a % 8", "a // 7", "a % 100", "-a", "abs(a)", "max(a, 3)", "min(3, a)", "a < b ? a : b"),
		elementwise(values, "$T", "min(a, b)", "max(a, b)", "c ? a : b"),
		elementwise(values, "boolean", "a == b", "a != b", "a < b", "!(a <= b) | c"),
		elementwise(integers+" boolean", "$T", "a & b", "a | b", "~a"),
		elementwise(integers, "$T", "pow(a, b)"),
		elementwise("index", "$T", "quot(abs(a), 3) + rem(abs(b), 5) + quot(abs(a), 2) * rem(abs(b), 4)"),
		elementwise(floats, "$T", "a / b", "floor(a)", "sqrt(a)", "a - (b - a)"),
		elementwise("f32", "$T", "round_f16(a)", "round_bf16(a)"),
		elementwise("f32", "f16", "a * b"),
		elementwise("f32", "bf16", "a * b"),
		near(elementwise(floats, "$T", "exp(a)", "log(a)", "rsqrt(a)", "tanh(a)", "erf(a)", "sigmoid(a)", "pin(a)",
			"sin(min(a, 1e6) * $T(a > -1e6))", "cos(min(a, 1e6) * $T(a > -1e6))", "pow(min(abs(a), 9), max(min(b, 3), -2))")),
	)
	for _, to := range strings.Fields(floats + " " + integers + " boolean") {
		forms = append(forms, elementwise(values, to, to+"(a)")...)
	}
	return append(forms,
		form{"masked load", storable, "$T", "Y[$S] = A[$S if c]"},
		form{"masked store", storable, "$T", "Y[$S if c] = a"},
	)
}

// moveForms hold for vectors on both devices.
var moveForms = []form{
	{"copy", storable, "$T", "Y[$S] = a"},
	{"splat", storable, "$T", "Y[$S] = splat(lane(a, 1), $L)"},
	{"pack", storable, "$T", "Y[$S] = pack($<lane(b, #)>)"},
	{"choice", storable, "$T", "Y[$S] = lane(c, 0) ? a : b"},
	{"register", storable, "$T", "register r: $Tx$L; r = a; Y[$S] = r"},
	{"private", storable, "$T", "private P: $T[2, $L]; P[0, 0:+$L] = a; P[1, 0:+$L] = b; Y[$S] = P[index(lane(c, 1)), 0:+$L]"},
	{"random", "f32", "$T", "Y[$S] = random(-7000000000123, 5000000000, i + o, $L)"},
}

var cpuForms = []form{
	{"stream", storable, "$T", "streaming Y[$S] = a"},
	{"unaligned", storable, "$T", "if i > 0 { Y[i - 1:+$L] = A[i - 1:+$L] }"},
	{"tail", storable, "$T", "Y[i + 1:+$L if ramp(i + 1, 1, $L) < 576] = A[i + 1:+$L if ramp(i + 1, 1, $L) < 576]"},
	{"gather", storable, "$T", "Y[$S] = A[ramp(i, 7, $L) % 576]"},
	{"masked gather", storable, "$T", "Y[$S] = A[ramp(i, 7, $L) if ramp(i, 7, $L) < 576]"},
	{"strided", storable, "$T", "if i < 64 { Y[$S] = A[ramp(i, 3, $L)] }"},
	{"scatter by index", storable, "$T", "Y[ramp(i * 7, 7, $L) % 576] = a"},
	{"scatter", storable, "$T", "Y[ramp(i + $L - 1, -1, $L)] = a"},
	{"masked scatter", storable, "$T", "Y[ramp(i + $L - 1, -1, $L) if c] = a"},
	{"permute", values, "$T", "Y[$S] = permute(a, b, $<#>)"},
	{"pick", values, "$T", "Y[i:+2] = permute(a, b, $L, 1)"},
	{"fold min", values, "$T", "Y[i] = fold_min(a)"},
	{"fold max", values, "$T", "Y[i] = fold_max(b)"},
	{"fold add", integers + " index", "$T", "Y[i] = fold_add(a)"},
	{"fold add", floats, "$T", "Y[i] = fold_add(floor(min(abs(b), 999)))"},
	{"kept mask", numbers, "f32", "let m = a < b; Y[$S if m] = f32(m & c)"},
	{"chosen mask", numbers, "boolean", "Y[$S] = lane(a < b, 1) ? a == b : (c ? a != b : splat(lane(c, 0), $L))"},
}

// scatteredForms have lanes that lie near each other for some steps and not for others, or in the short tables T5 to T256.
var scatteredForms = []form{
	{"repeats", storable, "$T", "Y[$S] = A[ramp(i, 1, $L) * 2 // 3]"},
	{"a window and more", storable, "$T", "Y[$S] = A[min(ramp(i, 1, $L) * 17 // 8, 575)]"},
	{"reflected", storable, "$T", "Y[$S] = A[splat(7, $L) + abs(ramp(i - 21, 1, $L))]"},
	{"out of order", storable, "$T", "Y[$S] = A[ramp(i, 1, $L) // 5 * 5 + 4 - ramp(i, 1, $L) % 5 - ramp(i, 1, $L) // 575 * 4]"},
	{"masked", storable, "$T", "Y[$S] = A[ramp(i, 1, $L) * 3 // 2 if ramp(i, 1, $L) < 384]"},
	{"rows", storable, "$T", "Y[ramp(i, 1, $L) % 36 + (15 - ramp(i, 1, $L) // 36) * 36] = a"},
	{"table of 5", storable, "$T", "Y[$S] = T5_$T[ramp(i, 3, $L) % 5]"},
	{"table of 16", storable, "$T", "Y[$S] = T16_$T[ramp(i, 3, $L) % 16]"},
	{"table of 29", storable, "$T", "Y[$S] = T29_$T[ramp(i, 3, $L) % 29]"},
	{"table of 256", storable, "$T", "Y[$S] = T256_$T[ramp(i, 7, $L) % 256]"},
}

// kernel is a form at one type and width.
type kernel struct {
	form
	elem   string
	lanes  int
	narrow bool
}

func kernels(forms []form, lanes ...int) (all []kernel) {
	for _, f := range forms {
		for _, elem := range strings.Fields(f.types) {
			for _, n := range lanes {
				all = append(all, kernel{f, elem, n, true})
				if elem == "index" || strings.Contains(f.text, "ramp") && elem == "f32" {
					all = append(all, kernel{f, elem, n, false})
				}
			}
		}
	}
	return all
}

func cpuKernels() []kernel {
	return slices.Concat(kernels(laneForms(), 1, 2, 4, 8, 16), kernels(slices.Concat(moveForms, cpuForms, scatteredForms), 2, 4, 8, 16))
}

func cudaKernels() []kernel {
	return slices.DeleteFunc(append(kernels(laneForms(), 1), kernels(moveForms, 2, 4, 8, 16)...), func(k kernel) bool {
		elem, _ := graph.ParseDType(k.elem)
		return k.lanes*elem.Bytes() > 16
	})
}

// sample picks count kernels, or all of them if the flag says so.
func sample(all []kernel, count int, seed uint64) []kernel {
	if *everyCase {
		return all
	}
	rand.New(rand.NewPCG(seed, 0)).Shuffle(len(all), func(i, j int) { all[i], all[j] = all[j], all[i] })
	return all[:count]
}

// matrix is a module with a launch and a result for each kernel, and operands that pair all the edge values.
func matrix(t *testing.T, list []kernel) (*ir.Module, []*tensor.Tensor) {
	var params, body strings.Builder
	for _, elem := range strings.Fields(storable) {
		fmt.Fprintf(&params, "A_%s B_%[1]s: %[1]s[%d], ", elem, length)
		for _, n := range []int{5, 16, 29, 256} {
			fmt.Fprintf(&params, "T%d_%s: %[2]s[%[1]d], ", n, elem)
		}
	}
	for i, k := range list {
		text := "let a = A[$S]; let b = B_$T[$S]; let c = C[$S]; " + k.text
		if before, rest, found := strings.Cut(text, "$<"); found {
			each, after, _ := strings.Cut(rest, ">")
			lanes := make([]string, k.lanes)
			for lane := range lanes {
				from := (lane*3 + 1) % k.lanes
				if each == "#" {
					from += lane % 2 * k.lanes
				}
				lanes[lane] = strings.ReplaceAll(each, "#", fmt.Sprint(from))
			}
			text = before + strings.Join(lanes, ", ") + after
		}
		slice := map[bool]string{true: "i", false: fmt.Sprint("i:+", k.lanes)}[k.lanes == 1]
		fill := strings.NewReplacer("$T", k.elem, "$L", fmt.Sprint(k.lanes), "$S", slice, "A[", "A_"+k.elem+"[", "Y[", fmt.Sprintf("Y%d[", i))
		fmt.Fprintf(&params, "Y%d: %s[%d], ", i, fill.Replace(k.result), length)
		fmt.Fprintf(&body, "launch k%d %s { for o<%d { let i = o * %d; %s } }\n",
			i, map[bool]string{true: "narrow"}[k.narrow], length/k.lanes, k.lanes, fill.Replace(text))
	}
	m := parse(t, fmt.Sprintf("module matrix(%sC: boolean[%d])\n%s", &params, length, &body))
	args := arguments(m, edge)
	for i, k := range list {
		m.Params[len(m.Params)-1-len(list)+i].Buffer.Name = fmt.Sprintf("result of %s with %d of %s in k%d", k.name, k.lanes, k.elem, i)
	}
	return m, args
}

func edge(name string, t graph.DType, i int64) float64 {
	inf := math.Inf(1)
	edges := [edgeCount]float64{0, 1, -1, 2, -2, 3, 7, -7, 127, -128, 255, 256, 0.5, -2.75, 0.1, 65520, 1e-7, 1e-40, 0x1p31, -0x1p31, 3e38, inf, -inf, math.NaN()}
	switch name[0] {
	case 'B':
		i = (i + i/edgeCount) % edgeCount
	case 'C':
		return float64(i * i / 5 % 2)
	case 'Y':
		return 1
	}
	x := edges[i%edgeCount]
	switch t {
	case graph.Index: // it must not overflow
		return float64(tensor.Truncate(graph.I8, x))
	case graph.Bool:
		return float64(i / 2 % 2)
	}
	return x
}

func TestOperationsAgreeWithTheSimulator(t *testing.T) {
	check := func(t *testing.T, run backend, list []kernel) {
		for part := range slices.Chunk(list, 400) {
			m, args := matrix(t, part)
			agree(t, run, m, args)
		}
	}
	t.Run("host", func(t *testing.T) { check(t, host(t).run, sample(cpuKernels(), 90, 1)) })
	t.Run("scattered", func(t *testing.T) {
		list := slices.DeleteFunc(kernels(scatteredForms, 8, 16), func(k kernel) bool { return !slices.Contains([]string{"f32", "bf16", "f64"}, k.elem) })
		if check(t, host(t).run, list); host(t).arch == "avx512" {
			check(t, cpu{cc: testenv.CC(t), arch: "avx2"}.run, slices.DeleteFunc(list, func(k kernel) bool { return k.elem != "f32" }))
		}
	})
	t.Run("avx2", func(t *testing.T) {
		if host(t).arch != "avx512" {
			t.Skip("the host has no AVX2, or has run it already")
		}
		check(t, cpu{cc: testenv.CC(t), arch: "avx2"}.run, sample(cpuKernels(), 30, 8))
	})
	t.Run("sanitized", func(t *testing.T) {
		c := cpu{testenv.Sanitizer(t, "address,undefined"), host(t).arch, "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all"}
		check(t, c.run, sample(cpuKernels(), 15, 2))
	})
	t.Run("clang", func(t *testing.T) {
		check(t, cpu{cc: testenv.Tool(t, "clang"), arch: host(t).arch}.run, sample(cpuKernels(), 30, 3))
	})
	t.Run("sse2", func(t *testing.T) {
		onX86(t)
		check(t, cpu{cc: testenv.CC(t), arch: "sse2"}.run, sample(cpuKernels(), 30, 4))
	})
	t.Run("neon", func(t *testing.T) {
		onX86(t)
		picks := slices.DeleteFunc(cpuKernels(), func(k kernel) bool { return k.name != "pick" || k.lanes != 16 })
		check(t, cpu{testenv.Tool(t, "aarch64-linux-gnu-gcc"), "neon", "-static"}.run, append(picks, sample(cpuKernels(), 30, 5)...))
	})
	t.Run("avx512 compiles", func(t *testing.T) {
		onX86(t)
		m, _ := matrix(t, sample(cpuKernels(), 30, 6))
		for _, cc := range []string{"cc", "clang"} {
			cpu{cc: testenv.Tool(t, cc), arch: "avx512"}.compile(t, must(emit.C(m, "avx512"))(t), "-c")
		}
	})
	t.Run("CUDA", func(t *testing.T) { check(t, shim, sample(cudaKernels(), 100, 7)) })
}

func TestEveryOperationHasItsHelpersOnEveryTarget(t *testing.T) {
	for part := range slices.Chunk(cpuKernels(), 100) {
		m, _ := matrix(t, part)
		for arch := range archFlags {
			must(emit.C(m, arch))(t)
		}
	}
}

func onX86(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("this is no x86 machine")
	}
}
