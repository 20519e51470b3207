package measure_test

import (
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/probes"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
)

func TestTheCPUsLimitsAreThoseThatAProblemNeeds(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	device := must(measure.Open(t.Context(), measure.Options{Device: "cpu", Threads: 1}))
	defer device.Close()
	for arithmetic, demand := range map[string]measure.Demand{
		"":    {Bytes: 12, Written: 4, Products: graph.I32},
		"f32": {Bytes: 1 << 20, Products: graph.BF16},
		"f64": {Bytes: 1 << 20, Written: 1 << 20, Products: graph.F64},
	} {
		got := must(device.Limits(t.Context(), demand))
		t.Logf("%+v: %+v", demand, got)
		if got.Arithmetic != arithmetic || got.BytesPerSecond <= 0 || (got.FlopsPerSecond > 0) != (arithmetic != "") {
			t.Errorf("%+v has the limits %+v", demand, got)
		}
	}
	if got := must(device.Limits(t.Context(), measure.Demand{Pairs: true})); got.Arithmetic != "bf16 pairs" || got.FlopsPerSecond <= 0 {
		t.Errorf("pairs have the limits %+v", got)
	}
}

func TestAGPUsLimitsAreWorkOverTime(t *testing.T) {
	testenv.StandInDriver(t)
	t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "2")
	device := must(measure.Open(t.Context(), measure.Options{Device: "cuda"}))
	defer device.Close()
	got := must(device.Limits(t.Context(), measure.Demand{Bytes: 32 << 10, Written: 8 << 10, Products: graph.F16}))
	_, operations := probes.Arithmetic(device.Info().Target, probes.WGMMA, graph.F32)
	if got != (measure.Limits{BytesPerSecond: (32 << 10) / 2e-3, FlopsPerSecond: operations / 2e-3, Arithmetic: "16-bit wgmma"}) {
		t.Errorf("got %+v", got)
	}
	got = must(device.Limits(t.Context(), measure.Demand{Products: graph.F32, TF32x3: true}))
	if _, operations = probes.Arithmetic(device.Info().Target, probes.WGMMATF32, graph.F32); got.FlopsPerSecond != operations/3/2e-3 || got.Arithmetic != "tf32x3 wgmma" {
		t.Errorf("in halves, got %+v", got)
	}
}

func TestCUDAProbesKeepTheirInstructions(t *testing.T) {
	testenv.NVRTC(t)
	testenv.Nvdisasm(t)
	target := must(compiler.ParseTarget("cuda:sm_90"))
	toolchain := must(measure.NewToolchain(t.Context(), target, measure.ToolchainOptions{}))
	defer toolchain.Close()
	program, _ := probes.Arithmetic(target, probes.WGMMA, graph.F32)
	binary := must(toolchain.Build(t.Context(), program))
	text := must(measure.Disassemble(t.Context(), binary))
	for instruction, least := range map[string]int{"HGMMA.64x64x16.F32": 8, "HGMMA.64x64x8.F32.TF32": 8, "HMMA.16816.F32": 32, "HMMA.1688.F32.TF32": 32, "FFMA": 256, "LDG.E.128": 5} {
		if found := strings.Count(text, instruction); found < least {
			t.Errorf("%d of %s, want at least %d", found, instruction, least)
		}
	}
	if strings.Contains(binary.Log, "serialized") || binary.Resources.StackBytes > 0 {
		t.Errorf("the probes cannot reach a peak:\n%s", binary.Log)
	}
}
