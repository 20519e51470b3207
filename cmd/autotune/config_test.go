package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/tuner"
)

// firstConfig is as the first release of export wrote it: rowsum at 2 x 3, and saxpy.
func firstConfig(t *testing.T) string {
	text, err := os.ReadFile("../../tuner/kernels/testdata/schedules.json")
	must(t, err)
	return string(text)
}

func (u *user) warned(line, warning string) {
	u.t.Helper()
	if _, stderr, status := u.try(line); status != 0 || !strings.Contains(stderr, warning) {
		u.t.Errorf("%s: status %d, want 0 and %q in:\n%s", line, status, warning, stderr)
	}
}

func TestAConfigGivesItsScheduleSizesAndTarget(t *testing.T) {
	u := newUser(t)
	edited := strings.Replace(firstConfig(t), `"registerize": true`, `"registerize": false`, 1)
	for name, text := range map[string]string{
		"plain":   edited,
		"windows": "\ufeff" + strings.NewReplacer("\n", "\r\n", "  ", "\t").Replace(edited),
		"capital": regexp.MustCompile(`"[^"]*"`).ReplaceAllStringFunc(edited, strings.ToUpper),
		"typed":   `{"format": 1, "kernels": [{"workload": "rowsum", "sizes": {"rows": 2, "cols": 3}, "types": {"dtype": "f32"}, "target": "cpu:avx2", "schedule": {"registerize": "off"}}]}`,
	} {
		u.write("c.json", text)
		var c tuner.Compiled
		if u.decode("compile rowsum --config c.json", &c); c.Settings() != "cols=3,rows=2,dtype=f32" || c.Target != "cpu:avx2" || c.Schedule["registerize"].Bool() {
			t.Errorf("%s: got %s for %s with %s", name, c.Settings(), c.Target, c.Schedule)
		}
	}
}

func TestAConfigFromAnotherGeneratorOrSizeWarnsAndStaysRight(t *testing.T) {
	u := newUser(t)
	old := regexp.MustCompile(`"source_hash": "..`).ReplaceAllString(firstConfig(t), `"source_hash": "xx`)
	u.write("schedules.json", strings.Replace(old, `"registerize": true`, `"registerize": true, "retired": 4`, 1))
	u.warned("compile rowsum --config .", "the code differs")
	u.warned("compile rowsum --config .", "no longer exist, and are ignored: retired")
	u.write("misfit.json", regexp.MustCompile(`"vector": \d+`).ReplaceAllString(old, `"vector": 3, "k2.vector": 8`))
	u.warned("compile rowsum --config misfit.json", "so it gets the default")
	u.saveMatrix()
	u.warned("run rowsum --config . --in x=x.npy --out y=y.npy", "cols=2,rows=3,dtype=f32 was not tuned")
	u.expectSums(3, 7, 11)
}

func TestAScheduleForKernelsThatCouldFuseStillCompiles(t *testing.T) {
	u := newUser(t)
	u.write("late.star", `q, k, v = [input(name, f32, [32, 16]) for name in ["q", "k", "v"]]
s = matmul(q, k.T)
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e, v) / e.sum(axis=-1, keepdims=True))`)
	u.run("compile late.star --emit transforms --schedule k2.block_y=4", "kernel 3")
}

func TestBadConfigsAreRefused(t *testing.T) {
	u, good := newUser(t), firstConfig(t)
	entry := func(size, schedule string) string {
		return `{"workload": "rowsum", "sizes": {"rows": ` + size + `, "cols": 3}, "types": {"dtype": "f32"}, "target": "cpu", "schedule": {` + schedule + `}}`
	}
	config := func(entries ...string) string {
		return `{"format": 1, "kernels": [` + strings.Join(entries, ",") + `]}`
	}
	for text, complaint := range map[string]string{
		good[:900]:                                        "ends early",
		`{"format": 2, "kernels": "new"}`:                 "install a newer one",
		`[{"workload": "rowsum"}]`:                        "line 1",
		`{"kernels": []}`:                                 "autotune export",
		config("null"):                                    `kernel 1 has no "workload"`,
		config(entry("-2", "")):                           "negative size",
		config(entry("2", `"vectr": 8`)):                  "vectr",
		config(entry("2", `"vector": 7`)):                 "does not fit",
		config(entry("2", ""), entry("2", `"vector": 1`)): "two schedules",
		config(entry("2", ""), entry("4", "")):            "--set cols=3,rows=4,dtype=f32",
		strings.ReplaceAll(good, "rowsum", "rowsums"):     `did you mean "rowsums"`,
	} {
		u.write("c.json", text)
		u.refused("compile rowsum --config c.json", complaint)
	}
	u.write("c.json", good)
	u.refused("compile rowsum --config c.json --target cuda:sm_90", "only for cpu:avx2")
	u.refused("compile rowsum --config c.json --schedule vector=1", "leave one out")
	u.refused("compile rowsum --config absent.json", "absent.json")
}

func TestRunSaysWhenTheStoredWinnerGivesOtherCode(t *testing.T) {
	u := newUser(t)
	const source, run = `output("y", input("x", f32, [3, 2]).sum(axis=1)`, "run mine.star --in x=x.npy --out y=y.npy"
	u.write("mine.star", source+" * 2)")
	u.saveMatrix()
	u.run("tune mine.star --trials 1")
	if _, stderr, status := u.try(run); status != 0 || stderr != "" {
		t.Errorf("with the same code: status %d\n%s", status, stderr)
	}
	u.write("mine.star", source+" * 3)")
	u.warned(run, "other code than was measured")
	u.expectSums(9, 21, 33)
}

func TestAScheduleForDotProductsIsNotLentToAContraction(t *testing.T) {
	u := newUser(t)
	u.write("few.star", `m, n, k = size("m", 3), size("n", 256), size("k", 1024)
output("y", matmul(input("a", f32, [m, k]), input("b", f32, [n, k]).T))`)
	u.write("c.json", `{"format": 1, "kernels": [{"workload": "few", "sizes": {"m": 3, "n": 256, "k": 1024}, "types": {}, "target": "cpu:avx2",
"schedule": {"stage_x": false, "unroll": 4}}]}`)
	for set, lent := range map[string]bool{"m=2": true, "m=64": false} {
		var c tuner.Compiled
		if u.decode("compile few.star --config c.json --set "+set, &c); (c.Schedule["unroll"].Int() == 4 && !c.Schedule["stage_x"].Bool()) != lent {
			t.Errorf("%s has %s", set, c.Schedule)
		}
	}
}

// On AVX-512, six rows take dot products only if their number is literal.
func TestAGeneralKernelPacksItsMatrixWhateverTheTunedRowsDid(t *testing.T) {
	u := newUser(t)
	u.write("few.star", `m, k = size("m", 6), size("k", 256)
output("y", matmul(input("a", f32, [m, k]), input("b", f32, [64, k]).T))`)
	u.run("tune few.star --device cpu --trials 1")
	u.run("export --out kernels")
	config, err := report.ReadConfig(u.path("kernels/schedules.json"))
	must(t, err)
	if len(config.General) == 0 || slices.ContainsFunc(config.General, func(g report.General) bool { return !g.Schedule["stage_x"].Bool() }) {
		t.Errorf("the general kernels are %+v", config.General)
	}
}
