package emit_test

import (
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

func x86Assembly(t *testing.T, arch, source string) string {
	if runtime.GOARCH != "amd64" {
		t.Skip("this is no x86 machine")
	}
	path := cpu{cc: testenv.Tool(t, "gcc"), arch: arch}.compile(t, source, "-S")
	return string(must(os.ReadFile(path))(t))
}

// firstLoop is the AVX2 assembly of the first loop of a module that has no other inside it.
func firstLoop(t *testing.T, text string) string {
	assembly := x86Assembly(t, "avx2", must(emit.C(parse(t, text), "avx2"))(t))
	for _, jump := range regexp.MustCompile(`\tj\w+\t(\.L\d+)\n`).FindAllStringSubmatchIndex(assembly, -1) {
		if start := strings.Index(assembly[:jump[0]], assembly[jump[2]:jump[3]]+":"); start >= 0 {
			return assembly[start:jump[0]]
		}
	}
	t.Fatalf("no loop in\n%s", assembly)
	return ""
}

func wantCounts(t *testing.T, listing string, counts map[string]int) {
	t.Helper()
	for pattern, want := range counts {
		if got := len(regexp.MustCompile(pattern).FindAllString(listing, -1)); got != want {
			t.Errorf("%s occurs %d times, want %d, in\n%s", pattern, got, want, listing)
		}
	}
}

func TestATileOfRegistersNeitherSpillsNorShuffles(t *testing.T) {
	var before, inside, after strings.Builder
	for i := range 12 {
		fmt.Fprintf(&before, "register c%d: f32x8; c%[1]d = 0\n", i)
		fmt.Fprintf(&inside, "c%d += A[%d, k] * B[k, %d:+8]\n", i, i/2, i%2*8)
		fmt.Fprintf(&after, "C[%d:+8] = c%d\n", i*8, i)
	}
	loop := firstLoop(t, fmt.Sprintf("module m(A: f32[6, 256], B: f32[256, 16], C: f32[96])\nlaunch k narrow { %s for k<256 { %s }\n%s }", &before, &inside, &after))
	wantCounts(t, loop, map[string]int{`vfmadd`: 12, `vbroadcastss\t[^%]*\(`: 6, `\tv`: 20, `%rsp|%rbp`: 0})
}

func TestElementwiseLoopsAreStraightVectorCode(t *testing.T) {
	for statement, most := range map[string]int{
		"Y[$] = 0.5 * x * (1 + tanh(0.7978846 * (x + 0.044715 * x * x * x)))": 40,
		"Y[$] = exp(x - a) * a":        22,
		"Y[$] = log(x)":                48,
		"Y[$] = x < a ? x * x : x + a": 6,
		"Y[$] = max(x, 0)":             3,
		"Y[$] = max(x, Y[$])":          6,
		"H[$] = H[$] + x":              6,
		"B[$] = B[$] + x":              20,
		"U[$] = u8(f32(U[$]) * x)":     18,
		"U[$] = U[$] * U[$] * u8(3)":   18,
		"U[$] = U[$] // 16":            8,
		"U[$] = U[$] % 10":             30,
		"Y[$] = M[$] ? x : a":          8,
		"Y[$] = random(1, 2, i*8, 8)":  75,
	} {
		loop := firstLoop(t, "module m(X Y: f32[4096], H: f16[4096], B: bf16[4096], U: u8[4096], M: boolean[4096], a: f32)\n"+
			strings.ReplaceAll("launch k narrow { for i<512 { let x = X[$]; "+statement+" } }", "$", "i*8:+8"))
		wantCounts(t, loop, map[string]int{`\t(call|j\w+|v(add|mul|div|f\w+)ss|vp(extr|insr)\w)\t`: 0})
		if count := strings.Count(loop, "\tv"); count > most {
			t.Errorf("%s takes %d vector instructions, want at most %d", statement, count, most)
		}
	}
}

func TestARegisterWiderThanTheMachinesStaysOffTheStack(t *testing.T) {
	loop := firstLoop(t, `module m(X: f32[4096], Y: f64[8])
		launch k { register r: f64x8; r = 0; for i<512 { r += f64(X[i*8:+8]) }; Y[0:+8] = r }`)
	wantCounts(t, loop, map[string]int{`vaddpd`: 2, `%rsp|%rbp`: 0})
}

func TestRestrictLetsALoopKeepItsSumInARegister(t *testing.T) {
	loop := firstLoop(t, "module m(X Y: f32[4096])\nlaunch k { for i<512 { Y[0:+8] += X[i*8:+8] } }")
	wantCounts(t, loop, map[string]int{`\(%`: 1})
}

// Left to itself, gcc 12.2 takes this task to write nothing, and never calls it.
func TestATaskIsCalledHoweverItsAddressesAreRewritten(t *testing.T) {
	const source = `a, b, c = input("a", f32, [128, 16]), input("b", f32, [128, 32]), input("c", f32, [128, 16])
u, v, w = input("u", f32, [32]), input("v", f32, [32]), input("w", f32, [32])
output("y", compute([128, 64], lambda i, j: where(j < 16, a[i, j] + u[i % 32], where(j < 48, b[i, j - 16] + v[i % 32], c[i, j - 48] + w[i % 32]))))`
	g := must(workloads.Parse(t.Context(), "joined.star", []byte(source), nil))(t)
	c := must(compiler.New(g, compiler.Options{Target: must(compiler.ParseTarget("cpu:avx512"))(t)}))(t)
	program := must(c.Lower(space.Schedule{"block_y": space.Int(128), "prefetch": space.Int(8192), "weave": space.Bool(true)}))(t)
	wantCounts(t, x86Assembly(t, "avx512", program.Source), map[string]int{`\t(call|jmp)\ttask_of_`: 1})
}

func buildCUDA(t *testing.T, nvrtc, arch string, m *ir.Module) *measure.Binary {
	t.Helper()
	p := cudaProgram(t, m)
	p.Target = must(compiler.ParseTarget("cuda:" + arch))(t)
	toolchain := must(measure.NewToolchain(t.Context(), p.Target, measure.ToolchainOptions{NVRTC: nvrtc}))(t)
	defer toolchain.Close()
	return must(toolchain.Build(t.Context(), p))(t)
}

func TestNVRTCAcceptsTheText(t *testing.T) {
	for arch, nvrtc := range map[string]func(testing.TB) string{"sm_90": testenv.NVRTC, "sm_75": testenv.NVRTC12} {
		t.Run(arch, func(t *testing.T) {
			operations, _ := matrix(t, sample(cudaKernels(), 20, 8))
			for _, m := range []*ir.Module{operations, awkward(t), load(t, "rowsum"), parse(t, statements), shuffles(t)} {
				buildCUDA(t, nvrtc(t), arch, m)
			}
		})
	}
}

func TestCUDAVectorsMoveInOneInstruction(t *testing.T) {
	testenv.Nvdisasm(t)
	var params, body strings.Builder
	types := map[string]int{"f32": 4, "f64": 2, "f16": 8, "bf16": 8, "i8": 16, "boolean": 16, "i64": 2}
	for elem, lanes := range types {
		reversed := make([]string, lanes)
		for i := range reversed {
			reversed[i] = fmt.Sprintf("lane(v, %d)", lanes-1-i)
		}
		fill := strings.NewReplacer("$T", elem, "$L", fmt.Sprint(lanes), "$R", strings.Join(reversed, ", "))
		params.WriteString(fill.Replace("X_$T Y_$T: $T[1024], "))
		body.WriteString(fill.Replace(`launch k_$T_copy block(64) shared 1024 narrow {
			shared T: $T[64, $L] at 0
			private P: $T[$L]
			P[0:+$L] = X_$T[tx*$L:+$L]
			T[tx, 0:+$L] = P[0:+$L]
			barrier
			let v = T[63 - tx, 0:+$L]
			Y_$T[tx*$L:+$L] = pack($R)
		}
		`))
	}
	binary := buildCUDA(t, testenv.NVRTC(t), "sm_90", parse(t, "module m("+params.String()+"n)\n"+body.String()))
	n := len(types)
	wantCounts(t, strings.Join(regexp.MustCompile(`\b(LD|ST)[GSL]\S*`).FindAllString(must(measure.Disassemble(t.Context(), binary))(t), -1), " "),
		map[string]int{`LDG\.E\.128\.CONSTANT`: n, `STG\.E\.128`: n, `LDS\.128`: n, `STS\.128`: n, `\S+`: 4 * n})
}

func TestLargeSharedMemoryIsDynamicAndEachKernelPaysForItsOwn(t *testing.T) {
	const kernel = "launch k%d block(32) shared %d { shared T: f32[32] at %d; T[tx] = Y[tx]; barrier; Y[tx] = T[31 - tx] + 1 }\n"
	m := parse(t, "module m(Y: f32[32])\n"+fmt.Sprintf(kernel, 0, 49152, 0)+fmt.Sprintf(kernel, 1, 40000, 0)+fmt.Sprintf(kernel, 2, 65536, 65408))
	wantText(t, must(emit.CUDA(m))(t), "u8 arena_k0[49152];", "extern __shared__ __align__(16) u8 arena_k2[];")
	agree(t, shim, m, arguments(m, counting))
	buildCUDA(t, testenv.NVRTC(t), "sm_80", m)
}

func TestLongCUDALoopsStayRolled(t *testing.T) {
	heavy := strings.Repeat("Y[i] += Y[i + 1] * 2\n", 20)
	for loop, want := range map[string]string{
		"for i<4 { Y[i] = 1 }":                                     "no #pragma",
		"for i<n { Y[i] = 1 }":                                     "#pragma unroll 4",
		"for i<64 { " + heavy + " }":                               "#pragma unroll 1",
		"private P: f32[64]; for i<64 { P[i] = 1; " + heavy + " }": "no #pragma",
	} {
		wantText(t, must(emit.CUDA(parse(t, "module m(Y: f32[n], n)\nlaunch k { "+loop+" }")))(t), want)
	}
}
