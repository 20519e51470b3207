package compiler_test

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

// These make a kernel ask the core for its extension, and give it the answer no.
const (
	asksTheCore     = "#undef __AVX512BF16__\n#undef __AVX512VNNI__\n"
	lacksExtensions = asksTheCore + "#define __builtin_cpu_supports(name) 0\n"
)

func TestProductsOfWordsRunWithAndWithoutTheirInstructions(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	device := check(measure.Open(t.Context(), measure.Options{Device: "cpu"}))
	defer device.Close()
	sets := []string{"sse2", "avx2", "avx512"}
	for _, arch := range sets[:slices.Index(sets, device.Info().Target.Arch)+1] {
		toolchain := check(measure.NewToolchain(t.Context(), check(compiler.ParseTarget("cpu:"+arch)), measure.ToolchainOptions{}))
		defer toolchain.Close()
		for number := range compiler.Setting("AUTOTUNE_NATIVE_CASES", 12) / 2 {
			if arch != "avx512" && number%4 != 2 {
				continue
			}
			source := compiler.ProductOfWords(number, 7, 35, 72+number%2)
			g := check(workloads.Parse(t.Context(), "words.star", []byte(source), nil))
			c := compiler.CompilerFor(t, g, "cpu:"+arch)
			terms := compiler.LaneTerms(c)
			if terms == nil {
				continue
			}
			session := check(device.NewSession(t.Context(), g, measure.SessionOptions{Special: true}))
			s := space.Schedule{"lane_k": space.Int(slices.Max(terms)), "tile_y": space.Int(2), "unroll": space.Int(1)}
			if number%3 == 1 {
				s["vector"], s["thread_x"] = space.Int([]int64{1, 2, 8}[number/3%3]), space.Int(8)
			}
			for _, start := range []string{asksTheCore, lacksExtensions} {
				program := *check(c.Lower(s))
				program.Source = start + program.Source
				if result := check(session.Verify(t.Context(), check(toolchain.Build(t.Context(), &program)))); result.Status != measure.StatusOK {
					t.Errorf("%s with %s: %s: %s\n%s%s", arch, s, result.Status, result.Detail, start, source)
				}
			}
			session.Close()
		}
	}
}
