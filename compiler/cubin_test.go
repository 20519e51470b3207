package compiler_test

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

func check[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// settings reads "a=1,b=2".
func settings(text string) map[string]string {
	set := map[string]string{}
	for name, value := range check(space.ParseSchedule(text)) {
		set[name] = value.String()
	}
	return set
}

// machineCode builds the default schedule of a built-in for an H100, refuses spills, and disassembles it.
func machineCode(t *testing.T, name, set string) string {
	t.Helper()
	return machineCodeOf(t, name, set, nil)
}

func machineCodeOf(t *testing.T, name, set string, s space.Schedule) string {
	t.Helper()
	testenv.NVRTC(t)
	testenv.Nvdisasm(t)
	hopper := cudaTarget(t)
	c := check(compiler.New(check(workloads.Load(t.Context(), name, settings(set))), compiler.Options{Target: hopper}))
	toolchain := check(measure.NewToolchain(t.Context(), hopper, measure.ToolchainOptions{}))
	defer toolchain.Close()
	binary := check(toolchain.Build(t.Context(), check(c.Lower(s))))
	if r := binary.Resources; r.SpillBytes != 0 || r.StackBytes != 0 {
		t.Errorf("%s %s spills %d bytes and has a stack of %d", name, set, r.SpillBytes, r.StackBytes)
	}
	if strings.Contains(binary.Log, "serialized") {
		t.Errorf("%s %s waits after each of its matrix instructions:\n%s", name, set, binary.Log)
	}
	return check(measure.Disassemble(t.Context(), binary))
}

func TestDefaultCubinsHaveNoSpillsAndTheirWidestInstructions(t *testing.T) {
	const wideLoad, wideCopy = "LDG.E.128", "LDGSTS.E.BYPASS.128"
	type build struct{ name, set, want string }
	builds := []build{
		{"matmul", "m=4096,n=4096,k=4096", wideCopy + " LDS.128 FFMA STG.E.128"},
		{"matmul", "m=4096,n=4096,k=4096,dtype=bf16", wideCopy + " HGMMA.64x256x16.F32.BF16"},
		{"matmul", "dtype=bf16", wideCopy + " HGMMA.64x128x16.F32.BF16"},
		{"matmul", "m=48,n=48,dtype=bf16", wideCopy + " LDSM.16.M88.4 LDSM.16.MT88.4 HMMA.16816.F32.BF16"},
		{"matmul", "dtype=f64", wideCopy + " DMMA"},
		{"linear_relu", "m=1000,n=1000,k=1000,dtype=f16", wideCopy + " HGMMA"},
		{"linear_relu", "m=1000,n=1000,k=32,dtype=f16", wideCopy + " LDSM HMMA.16816.F32"},
		{"conv2d", "dtype=bf16", wideCopy + " LDSM HMMA"},
		{"softmax", "dtype=bf16", wideLoad + " STG.E.128"},
	}
	// A stencil's shifted rows are not aligned.
	exceptions := map[string]string{"matmul": wideCopy, "linear_relu": wideCopy, "conv2d": wideCopy, "jacobi2d": "LDG.E.64", "blur": "LDG.E"}
	for _, name := range workloads.Names() {
		b := build{name, "", wideLoad}
		if want, ok := exceptions[name]; ok {
			b.want = want
		}
		builds = append(builds, b)
	}
	for _, b := range builds {
		t.Run(b.name+" "+b.set, func(t *testing.T) {
			t.Parallel()
			code := machineCode(t, b.name, b.set)
			for want := range strings.FieldsSeq(b.want) {
				if !strings.Contains(code, want) {
					t.Errorf("the machine code has no %s", want)
				}
			}
		})
	}
}

func TestCubinsOfHalvesHaveNoSpillsAndTheirMatrixInstructions(t *testing.T) {
	const halves, groups = "HMMA.1688.F32.TF32", "tf32x3=on,warp_groups=on"
	for _, b := range []struct{ name, set, schedule, want string }{
		{"matmul", "m=4096,n=4096,k=4096", "tf32x3=on", halves},
		{"conv2d", "n=32", "tf32x3=on", halves},
		{"attention", "heads=16,n=1024", "tf32x3=on", halves},
		{"matmul", "m=4096,n=4096,k=4096", groups, "HGMMA.64x128x8.F32.TF32"},
		{"matmul", "m=4096,n=4096,k=4096", groups + ",stagger=on", "HGMMA.64x128x8.F32.TF32"},
		{"conv2d", "n=32", groups, "HGMMA.64x64x8.F32.TF32"},
		{"attention", "heads=16,n=1024", groups, "HGMMA.64x64x8.F32.TF32"},
		{"attention", "heads=16,n=1024,d=128,dtype=bf16", "tensor_cores=on", "HMMA.16816.F32.BF16"},
	} {
		t.Run(b.name+" "+b.set+" "+b.schedule, func(t *testing.T) {
			t.Parallel()
			code := machineCodeOf(t, b.name, b.set, check(space.ParseSchedule(b.schedule)))
			if !strings.Contains(code, b.want) || !strings.Contains(code, "LDGSTS.E.BYPASS.128") {
				t.Errorf("the machine code has no %s, or no wide copy", b.want)
			}
		})
	}
}

func TestOnePhiloxBlockServesFourLanes(t *testing.T) {
	const rounds, productsInARound = 10, 2
	products := regexp.MustCompile(`IMAD\.(WIDE|HI)\.U32 [^;]*(-0x2daee0ad|-0x326172a9)`).FindAllString(machineCode(t, "dropout_residual", ""), -1)
	if n := len(products); n < rounds || n > rounds*productsInARound {
		t.Errorf("a thread multiplies by Philox's constants %d times", n)
	}
}

func TestPointwiseLoadsAreAllInFlightBeforeTheArithmetic(t *testing.T) {
	before, after, _ := strings.Cut(machineCode(t, "adam", ""), "MUFU.RSQ")
	if n := strings.Count(before, "LDG.E.128"); n != 4 || strings.Contains(after, "LDG") {
		t.Errorf("%d of 4 loads come before the first square root", n)
	}
}

// bankClashes is the share of multiply-adds that read two operands from one bank of registers. One that an earlier one kept is not read.
func bankClashes(code string) float64 {
	type place struct{ slot, bank int }
	kept, clashes := map[place]int{}, 0
	all := regexp.MustCompile(`FFMA R\d+, R(\d+)(\.reuse)?, R(\d+)(\.reuse)?, R(\d+)(\.reuse)?`).FindAllStringSubmatch(code, -1)
	for _, operands := range all {
		var reads [2]int
		for slot := range 3 {
			register := check(strconv.Atoi(operands[1+2*slot]))
			at := place{slot, register % 2}
			if held, ok := kept[at]; !ok || held != register {
				reads[at.bank]++
			}
			if delete(kept, at); operands[2+2*slot] != "" {
				kept[at] = register
			}
		}
		if max(reads[0], reads[1]) > 1 {
			clashes++
		}
	}
	return float64(clashes) / float64(len(all))
}

func TestATurnedTileSpreadsItsOperandsOverTheRegisterBanks(t *testing.T) {
	t.Parallel()
	for _, set := range []string{"m=4096,n=4096,k=4096", "m=2048,n=2048,k=2048"} {
		turned := bankClashes(machineCodeOf(t, "matmul", set, space.Schedule{"turn_y": space.Bool(true)}))
		t.Logf("%s: %.2f turned, and %.2f by default", set, turned, bankClashes(machineCode(t, "matmul", set)))
		if !(turned < 0.2) {
			t.Errorf("%s: %.2f of the multiply-adds clash", set, turned)
		}
	}
}
