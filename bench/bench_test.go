package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/probes"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/workloads"
)

func raceOnCPU(t *testing.T) *race {
	t.Helper()
	testenv.CC(t)
	testenv.Isolate(t)
	machine, err := measure.Open(t.Context(), measure.Options{Device: "cpu", Threads: 1})
	if err != nil {
		t.Fatal(err)
	}
	r := &race{machine: machine}
	t.Cleanup(func() {
		r.close()
		machine.Close()
	})
	return r
}

func TestTheDefaultAndEachPlainAlternativeEnterTheRace(t *testing.T) {
	r := raceOnCPU(t)
	tasks, err := plan(t.Context(), &options{suite: "cpu", workloads: []string{"softmax"}, set: "rows=70,cols=10"})
	if err != nil {
		t.Fatal(err)
	}
	w, err := (&bench{machine: r.machine}).newWinner(tasks[0].main)
	if err != nil {
		t.Fatal(err)
	}
	on, err := r.lay(t.Context(), w.graph)
	if err != nil {
		t.Fatal(err)
	}
	sides, err := r.enterUnsplit(t.Context(), on.session, w.compiler)
	if want := 1 + len(w.compiler.Alternatives()); err != nil || want == 1 || len(sides) != want || !slices.Equal(sides, r.sides) {
		t.Errorf("%d of %d schedules entered: %v", len(sides), want, err)
	}
}

func TestPlainLoopsAndProbesComputeWhatTheyClaim(t *testing.T) {
	ctx, r := t.Context(), raceOnCPU(t)
	tasks, err := plan(ctx, &options{suite: "cpu", set: "n=37,m=5,k=11,rows=7,cols=19"})
	if err != nil {
		t.Fatal(err)
	}
	for _, task := range tasks {
		if len(plainFilesOf(task.main.Name())) == 0 {
			continue
		}
		session, err := r.open(ctx, task.main, randomInputs(task.main))
		if err == nil {
			_, err = r.enterPlain(ctx, session, task.main)
		}
		if err != nil {
			t.Errorf("%s: %v", task.main.Name(), err)
		}
	}
	for _, w := range []work{{Bytes: 3 << 20, Written: 1 << 20}, {ComputeBound: true}} {
		if _, err := r.enterLimits(ctx, w, "bf16"); err != nil {
			t.Error(err)
		}
	}
	if _, err := r.enterLimits(ctx, work{ComputeBound: true}, "f64"); err != nil {
		t.Error(err)
	}
	files, _ := plainFiles.ReadDir("plain")
	if want := len(files) + len(probeLines) + 2; len(r.sides) != want { // the probes of pairs and of f64 have no line
		t.Errorf("%d kernels were verified, want %d", len(r.sides), want)
	}
}

func TestCUDAProbeCopiesWithWideAccesses(t *testing.T) {
	testenv.StandInDriver(t)
	machine, err := measure.Open(t.Context(), measure.Options{Device: "cuda"})
	if err != nil {
		t.Fatal(err)
	}
	defer machine.Close()
	r := &race{machine: machine}
	defer r.close()
	if _, err := r.enterCopy(t.Context(), 1); err != nil {
		t.Fatal(err)
	}
	testenv.Nvdisasm(t)
	binary, err := machine.Build(t.Context(), probes.Program(machine.Info().Target, probes.Copy, graph.F32, 1, piece))
	if err != nil {
		t.Fatal(err)
	}
	text, err := measure.Disassemble(t.Context(), binary)
	if err != nil || !strings.Contains(text, "LDG.E.128") || !strings.Contains(text, "STG.E.128") {
		t.Errorf("the copy has no 128-bit load and store (%v):\n%s", err, text)
	}
}

func TestGPUSuiteIsTooLargeForTheCache(t *testing.T) {
	tasks, err := plan(t.Context(), &options{suite: "gpu"})
	if err != nil {
		t.Fatal(err)
	}
	for _, task := range tasks {
		g, bytes := task.main, int64(0)
		for _, v := range slices.Concat(g.Inputs(), g.Outputs()) {
			bytes += elementsOf(g, v) * int64(v.Type().Bytes())
		}
		if bytes < 256<<20 && !slices.Contains([]string{"matmul", "linear_relu", "conv2d", "attention"}, g.Name()) {
			t.Errorf("%s has only %d bytes of tensors", g.Name(), bytes)
		}
	}
}

func TestTargetIsMetOnlyIfEveryRowMeetsIt(t *testing.T) {
	faster := func(speedup float64) *row {
		return &row{Ours: &winner{Time: &side{Median: 1}}, Plain: []*side{{Median: 10 * speedup}, {Median: speedup}}}
	}
	for _, c := range []struct {
		rows             []*row
		mean             bool
		measured, result string
	}{
		{[]*row{faster(8), faster(2)}, false, "2.00x", "met"},
		{[]*row{faster(18), faster(0.5)}, false, "0.50x", "MISSED"},
		{[]*row{faster(18), faster(0.5)}, true, "3.00x", "met"},
		{[]*row{faster(8), faster(0)}, false, "8.00x", "incomplete"},
		{[]*row{faster(0)}, true, "-", "not measured"},
	} {
		v := target{applies: everyRow, figure: (*row).overPlain, spell: times, bound: 2, mean: c.mean}.judge(c.rows)
		if v.Measured != c.measured || !strings.HasPrefix(v.Result, c.result) {
			t.Errorf("got %s, %s; want %s, %s", v.Measured, v.Result, c.measured, c.result)
		}
	}
}

func TestAWinnerInHalvesIsAlsoShownWithout(t *testing.T) {
	taking := func(seconds float64) *side { return &side{Median: seconds} }
	split := &row{Workload: "matmul", Type: "f32", Ours: &winner{Time: taking(1)}, Eager: taking(2), Compiled: taking(3)}
	split.Unsplit = fastestOf(taking(5), taking(0), taking(4), taking(6))
	other := &row{Ours: &winner{Time: taking(1)}, Eager: taking(9), Compiled: taking(8)}
	var page strings.Builder
	(&record{page: &page}).printUnsplit([]*row{split, other})
	if !strings.Contains(page.String(), "matmul 0.50x over PyTorch, and with them the mean is 2.00x") || split.overTorch() != 2 {
		t.Errorf("the winner has %v, and the page says: %s", split.overTorch(), &page)
	}
}

func TestTheGraphsReachEveryShortcutOnAGPUAndHaveAFormula(t *testing.T) {
	tasks, err := plan(t.Context(), &options{suite: "gpu", graphs: "graphs"})
	if err != nil {
		t.Fatal(err)
	}
	formulas, _ := peerFiles.ReadFile("peer/graphs.py")
	target, _ := compiler.ParseTarget("cuda:sm_90")
	var reached []string
	for _, task := range tasks {
		want := map[string]int64{"triangular_product": 4 * 1024, "cumsum": 16 * 2048}[task.main.Name()]
		if got := task.main.Sizes()[0].Value; want != 0 && got != want {
			t.Errorf("the first size of %s is %d, want %d", task.main.Name(), got, want)
		}
		c, err := compiler.New(task.main, compiler.Options{Target: target})
		if err != nil {
			t.Fatal(err)
		}
		if reached = append(reached, c.Shortcuts()...); !strings.Contains(string(formulas), `"`+task.main.Name()+`": Workload(`) {
			t.Errorf("%s has no formula in PyTorch", task.main.Name())
		}
	}
	for _, shortcut := range []string{
		"columns", "demand", "flat", "interior", "mask factor", "nested", "parts", "scan", "scatter", "shared columns", "shared outputs", "shared totals", "steps",
		"summands", "table", "terms", "transpose", "triangle", "weights", "window",
	} {
		if !slices.Contains(reached, shortcut) {
			t.Errorf("no graph has the shortcut %q", shortcut)
		}
	}
}

func TestInputsWithoutARangeVaryOverTheirType(t *testing.T) {
	for elem, want := range map[string][2]float64{"u8": {0, 255}, "i8": {-128, 127}, "boolean": {0, 1}, "i32": {-128, 255}} {
		g, err := workloads.Parse(t.Context(), "test.star", []byte(`output("y", input("x", `+elem+`, [9999]))`), nil)
		if err != nil {
			t.Fatal(err)
		}
		if x := randomInputs(g)["x"].Floats(); slices.Min(x) != want[0] || slices.Max(x) != want[1] {
			t.Errorf("%s runs from %v to %v", elem, slices.Min(x), slices.Max(x))
		}
	}
}
