package cuda_test

import (
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/measure/internal/cuda"
)

func TestTheCompilerKeepsTheReferenceKernelsLoop(t *testing.T) {
	testenv.NVRTC(t)
	target, err := compiler.ParseTarget("cuda:sm_90")
	if err != nil {
		t.Fatal(err)
	}
	toolchain, err := measure.NewToolchain(t.Context(), target, measure.ToolchainOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer toolchain.Close()
	binary, err := toolchain.Build(t.Context(), &compiler.Program{Target: target, Source: cuda.TimerSource})
	if err != nil {
		t.Fatal(err)
	}
	if n := strings.Count(binary.PTX, "fma.rn.f32"); n < 32 {
		t.Errorf("%d multiply-adds are left in\n%s", n, binary.PTX)
	}
}
