package compiler_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/cudashim"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

// nativeCase is a graph under one schedule, for a real toolchain.
type nativeCase struct {
	label   string
	graph   *graph.Graph
	program *compiler.Program
	probes  []*verify.Case
}

const awkwardNames = `
int, float = input("int", f32, [size("for", 9), size("größe", 33)]), input("*/ #é\\", f32, [33])
output("threadIdx", (int * scalar("bx", f32, 2) + float).sum(axis=1))
`

// nativeCases is the random workloads, after one whose names C does not allow.
func nativeCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	first := compiler.Setting("AUTOTUNE_FIRST_CASE", 0)
	for seed := first; seed < first+compiler.Setting("AUTOTUNE_NATIVE_CASES", 12); seed++ {
		source, g, probes, rng := compiler.RandomCase(t, uint64(seed))
		symbolic := rng.IntN(4) == 0
		if seed == 0 {
			var err error
			if g, err = workloads.Parse(t.Context(), "static void.star", []byte(awkwardNames), nil); err == nil {
				probes, err = verify.Cases(t.Context(), g, verify.Options{})
			}
			if source, symbolic = awkwardNames, true; err != nil {
				t.Fatal(err)
			}
		}
		c, err := compiler.New(g, compiler.Options{Target: target, Symbolic: symbolic})
		if err != nil {
			t.Fatalf("case %d: %v", seed, err)
		}
		s := compiler.OddSchedule(c, rng)
		program, err := c.Lower(s)
		if err != nil {
			t.Fatalf("case %d: %v", seed, err)
		}
		if probes != nil {
			cases = append(cases, nativeCase{fmt.Sprintf("case %d, symbolic %v, --schedule %s\n%s", seed, symbolic, s, source), g, program, probes})
		}
	}
	return cases
}

// shuffleCases are the default schedules of loads that become permutations.
func shuffleCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	types := []string{"f32", "bf16", "u8", "f64", "i32", "f16"}
	for i := range compiler.Setting("AUTOTUNE_NATIVE_CASES", 12) * len(compiler.ShuffleShapes) / 12 {
		source := compiler.Shaped(compiler.ShuffleShapes[i%len(compiler.ShuffleShapes)], types[i%len(types)], 4, 40+i, 1)
		g, err := workloads.Parse(t.Context(), "shuffle.star", []byte(source), nil)
		if err != nil {
			t.Fatal(err)
		}
		program, err := compiler.CompilerFor(t, g, target.String()).Lower(nil)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, nativeCase{label: source, graph: g, program: program})
	}
	return cases
}

// sampledCases are some graphs of a family, each under its default and an odd schedule.
func sampledCases(t *testing.T, target compiler.Target, family func(*rand.Rand) string) (cases []nativeCase) {
	for seed := range compiler.Setting("AUTOTUNE_NATIVE_CASES", 12) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 31))
		source := family(rng)
		g := check(workloads.Parse(t.Context(), "test.star", []byte(source), nil))
		c := compiler.CompilerFor(t, g, target.String())
		for _, s := range []space.Schedule{c.Default(), compiler.OddSchedule(c, rng)} {
			cases = append(cases, nativeCase{label: fmt.Sprintf("--schedule %s\n%s", s, source), graph: g, program: check(c.Lower(s))})
		}
	}
	return cases
}

// wholeRowCases have each lane or thread take a row.
func wholeRowCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	for seed := range compiler.Setting("AUTOTUNE_NATIVE_CASES", 12) / 4 {
		rng := rand.New(rand.NewPCG(uint64(seed), 37))
		source := compiler.WholeRowCase(rng)
		g := check(workloads.Parse(t.Context(), "test.star", []byte(source), nil))
		c := compiler.CompilerFor(t, g, target.String())
		s := compiler.InWholeRows(c, rng)
		cases = append(cases, nativeCase{fmt.Sprintf("--schedule %s\n%s", s, source), g, check(c.Lower(s)), check(verify.Cases(t.Context(), g, verify.Options{}))})
	}
	return cases
}

// streamedCases store rows past the cache whose ends lie anywhere in a line.
func streamedCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	for _, elem := range []string{"f32", "bf16", "f64"} {
		g := compiler.Builtin(t, "softmax", map[string]string{"rows": "35", "cols": "301", "dtype": elem})
		c := compiler.CompilerFor(t, g, target.String())
		program, err := c.Lower(space.Schedule{"stream": space.Bool(true)})
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, nativeCase{label: "streamed rows of " + elem, graph: g, program: program})
		if target.Arch != "neon" {
			program = check(c.Lower(check(space.ParseSchedule("stream=on,mix=on"))))
			cases = append(cases, nativeCase{label: "mixed rows of " + elem, graph: g, program: program})
		}
		for name, cols := range map[string]string{"jacobi2d": "176", "softmax": "301"} {
			g = compiler.Builtin(t, name, map[string]string{"rows": "21", "cols": cols, "dtype": elem})
			c := compiler.CompilerFor(t, g, target.String())
			if _, offered := c.Default()["realign"]; offered {
				program = check(c.Lower(check(space.ParseSchedule("realign=on,stream=on,tile_y=2"))))
				cases = append(cases, nativeCase{label: "a realigned " + name + " of " + elem, graph: g, program: program})
			}
		}
	}
	return cases
}

// constantMaskCases gather under masks that are partly constant, which gcc 12 can crash on.
func constantMaskCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	for _, source := range []string{
		`x = input("x", f32, [130])
output("y", compute([9, 130], lambda r, i: reduce_sum([130], lambda j: where((j <= i) & (j > r), x[j], 0))))`,
		`x = input("x", f32, [3, 9])
output("y", compute([18], lambda i: reduce_min([3, 5], lambda k, r: where((i + r) % 7 == 1, x[k, i // 2], 0))))`,
	} {
		g := check(workloads.Parse(t.Context(), "test.star", []byte(source), nil))
		cases = append(cases, nativeCase{label: source, graph: g, program: check(compiler.CompilerFor(t, g, target.String()).Lower(nil))})
	}
	return cases
}

// scalarSumCases keep several sums of integers in scalars, which gcc 12 would vectorise wrongly.
func scalarSumCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	for _, elem := range []string{"u8", "i32"} {
		source := fmt.Sprintf(`output("y", input("x", %s, [7, 144], range=(0, 100)).sum(axis=1))`, elem)
		g := check(workloads.Parse(t.Context(), "sums.star", []byte(source), nil))
		program := check(compiler.CompilerFor(t, g, target.String()).Lower(check(space.ParseSchedule("vector=1,thread_x=2,tile_y=1,unroll=1"))))
		cases = append(cases, nativeCase{label: source, graph: g, program: program})
	}
	return cases
}

func TestRandomGraphsRunOnTheCPU(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	device, err := measure.Open(t.Context(), measure.Options{Device: "cpu"})
	if err != nil {
		t.Fatal(err)
	}
	defer device.Close()
	target := device.Info().Target
	cases := slices.Concat(nativeCases(t, target), shuffleCases(t, target), streamedCases(t, target), constantMaskCases(t, target), scalarSumCases(t, target),
		wholeRowCases(t, target), argmaxCases(t, target))
	for _, family := range []func(*rand.Rand) string{
		compiler.ImageCase, compiler.FilterCase, compiler.GroupCase, compiler.SharedSweepCase, compiler.ShortRowCase, compiler.PermutationCase, compiler.InteriorCase,
		compiler.ScanCase, compiler.ByteCase, compiler.TurnedCase, compiler.WrapCase, compiler.SeamCase,
		compiler.ShiftCase, compiler.RegionCase, compiler.PaddedImageCase, compiler.RaggedCase, compiler.PackedCase,
		compiler.DotWordsCase, compiler.FewAndMany, compiler.ShortDots, compiler.DecodingCase, compiler.BatchCase, compiler.ResizeCase,
	} {
		cases = append(cases, sampledCases(t, target, family)...)
	}
	for _, c := range cases {
		if err := c.runOn(t, device); err != nil {
			t.Errorf("%v\n%s", err, c.label)
		}
	}
}

func TestEqualRowsGiveEqualResultsWhereverTheyStart(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	device := check(measure.Open(t.Context(), measure.Options{Device: "cpu"}))
	defer device.Close()
	const rows, cols = 32, 131
	for _, name := range []string{"softmax", "layernorm"} {
		g := compiler.Builtin(t, name, map[string]string{"rows": fmt.Sprint(rows), "cols": fmt.Sprint(cols)})
		c := compiler.CompilerFor(t, g, device.Info().Target.String())
		if _, offered := c.Default()["realign"]; !offered {
			t.Skip("this CPU does not realign rows")
		}
		kernel := check(device.Load(t.Context(), g, check(device.Build(t.Context(), check(c.Lower(space.Schedule{"realign": space.Bool(true)}))))))
		defer kernel.Close()
		for wave := range 100 {
			var inputs []*tensor.Tensor
			for _, input := range g.Inputs() {
				values := tensor.For(g, input)
				for i := range values.Len() {
					values.SetFloat(i, math.Sin(float64(int64(wave+1)*(i%cols))))
				}
				inputs = append(inputs, values)
			}
			y := check(kernel.Run(t.Context(), inputs))[0].Floats()
			if !slices.Equal(y[cols:], y[:len(y)-cols]) {
				t.Fatalf("the rows of %s differ for wave %d", name, wave)
			}
		}
	}
}

func (c nativeCase) runOn(t *testing.T, device *measure.Device) error {
	binary, err := device.Build(t.Context(), c.program)
	if err != nil {
		return err
	}
	session, err := device.NewSession(t.Context(), c.graph, measure.SessionOptions{Special: true})
	if err != nil {
		return err
	}
	defer session.Close()
	result, err := session.Verify(t.Context(), binary)
	if err == nil && result.Status != measure.StatusOK {
		err = fmt.Errorf("%s: %s", result.Status, result.Detail)
	}
	return err
}

func cudaTarget(t *testing.T) compiler.Target {
	target, err := compiler.ParseTarget("cuda:sm_90")
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func cudaCases(t *testing.T) []nativeCase {
	scans := sampledCases(t, cudaTarget(t), compiler.ScanCase)
	for i := range scans {
		scans[i].probes = check(verify.Cases(t.Context(), scans[i].graph, verify.Options{}))
	}
	return slices.Concat(nativeCases(t, cudaTarget(t)), scans, wholeRowCases(t, cudaTarget(t)))
}

func TestRandomGraphsCompileWithNVRTC(t *testing.T) {
	testenv.NVRTC(t)
	toolchain, err := measure.NewToolchain(t.Context(), cudaTarget(t), measure.ToolchainOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer toolchain.Close()
	for _, c := range cudaCases(t) {
		if _, err := toolchain.Build(t.Context(), c.program); err != nil {
			t.Errorf("%.500v\n%s", err, c.label)
		}
	}
}

func TestRandomGraphsRunAsCUDATextUnderSanitizers(t *testing.T) {
	testenv.Sanitizer(t, "address,undefined")
	const batch = 16
	for cases := range slices.Chunk(cudaCases(t), batch) {
		var jobs []cudashim.Job
		for _, c := range cases {
			jobs = append(jobs, c.job())
		}
		results, err := cudashim.Run(t.Context(), jobs)
		if err != nil {
			t.Fatal(err)
		}
		for i, result := range results {
			if result.Err == nil {
				_, result.Err = cases[i].probes[0].Check(result.Outputs)
			}
			if result.Err != nil {
				t.Errorf("%.2000v\n%s", result.Err, cases[i].label)
			}
		}
	}
}

func (c nativeCase) job() cudashim.Job {
	probe := c.probes[0]
	return cudashim.NewJob(c.program, c.graph, probe.Inputs, probe.Key, probe.Offset)
}

func TestSampledSchedulesOfBuiltinsCompileWithNVRTC(t *testing.T) {
	testenv.NVRTC(t)
	toolchain, err := measure.NewToolchain(t.Context(), cudaTarget(t), measure.ToolchainOptions{})
	if err != nil {
		t.Fatal(err)
	}
	defer toolchain.Close()
	for _, name := range workloads.Names() {
		t.Run(name, func(t *testing.T) {
			c := compiler.CompilerFor(t, compiler.Builtin(t, name, nil), "cuda:sm_90")
			for _, s := range compiler.Samples(c, 0, compiler.Setting("AUTOTUNE_SCHEDULES", 1))[1:] {
				program, err := c.Lower(s)
				if err == nil {
					_, err = toolchain.Build(t.Context(), program)
				}
				if err != nil {
					t.Errorf("--schedule %s: %.500v", s, err)
				}
			}
		})
	}
}
