package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/report"
)

const unclosedCache = `{"device_name": "Some GPU", "kernel_name": "=cmd()", "problem_size": [64, 8], "tune_params_keys": ["row", "kind"], "cache": {
"1,a": {"row": 1, "kind": "@a", "time": 2.5, "times": [2.4, 2.5, 2.6], "compile_time": 300, "energy": 0.25, "+GB/s": -7},
"2,a": {"row": 2, "kind": "1,5", "time": 1.5},
"-4,a": {"row": -4, "kind": "on", "time": "CompilationFailedConfig"},`

func (u *user) refuses(line string, status int, want string) {
	u.t.Helper()
	if _, stderr, got := u.try(line); got != status || !strings.Contains(stderr, want) {
		u.t.Errorf("%s: status %d, want %d and %q:\n%s", line, got, status, want, stderr)
	}
}

func TestImportIsWholeIdempotentAndMarked(t *testing.T) {
	u := newUser(t)
	u.write("cache.json", unclosedCache)
	u.write("cut.json", unclosedCache[:len(unclosedCache)-9])
	u.refuses("import cache.json cut.json", 2, "cut.json")
	if _, err := os.Stat(u.path("results")); err == nil {
		t.Error("a refused import left something behind")
	}
	u.run("import cache.json")
	u.run("import cache.json cache.json")
	if got := u.ask(`SELECT count(*) || ' ' || count(energy_j) || ' ' || (SELECT count(*) FROM runs) FROM trials`); got != "3 1 1" {
		t.Errorf("trials, energies and runs: %s", got)
	}
	u.run("best", "Some GPU (imported)", "1.50 ms", "size_x=64,size_y=8")
	u.run("report")
	if page := u.read("results/report/index.html"); !strings.Contains(page, "Another tuner measured") || !strings.Contains(page, `"m":[0.0025`) {
		t.Errorf("the page lacks the imported results:\n%s", page)
	}
	u.refuses("export --out kernels", 2, "--format csv")
}

func TestExportedTrialsReadBackTheSame(t *testing.T) {
	const everything = `SELECT group_concat(concat_ws('|', workload, sizes, device, schedule, status, time_us, compile_ms, energy_j, metrics), char(10)) FROM trial_details`
	u := newUser(t)
	u.write("cache.json", unclosedCache)
	u.run("import cache.json")
	for _, format := range []string{"csv", "t4"} {
		var exported struct{ Files []string }
		u.decode("export --out out --format "+format, &exported)
		other := &user{t: t, dir: t.TempDir()}
		other.write("again", u.read(exported.Files[0]))
		other.run("import again")
		if got, want := other.ask(everything), u.ask(everything); got != want {
			t.Errorf("through %s:\n%s\nwant\n%s", format, got, want)
		}
		if text := other.read("again"); format == "csv" && (!strings.Contains(text, ",'=cmd(),") || !strings.Contains(text, ",'+gb/s,") || strings.Contains(text, ",@")) {
			t.Errorf("a spreadsheet would evaluate some of this:\n%s", text)
		}
	}
}

func TestReplayStartsFromOtherResultsInTheDatabaseButNotItsOwn(t *testing.T) {
	u := newUser(t)
	for name, scale := range map[string]int{"old.csv": 3, "new.csv": 2} {
		table := "a,b,time_ms\n"
		for i := range 400 {
			table += fmt.Sprintf("%d,%d,%d\n", i/20, i%20, scale*(1+(i+1)*7919%401))
		}
		u.write(name, table)
	}
	replay := func(flags string) (r replayReport) {
		u.decode("replay new.csv --trials 5 --seeds 3"+flags, &r)
		return r
	}
	u.run("import new.csv")
	cold := replay("")
	u.run("import old.csv")
	if warm := replay(""); cold.WarmStart != nil || cold.Mean > 0.5 || warm.Mean != 1 || len(warm.WarmStart) != 1 || *warm.ColdMean != cold.Mean {
		t.Errorf("cold %+v, warm %+v", cold, warm)
	}
	if off := replay(" --no-warm-start"); off.Mean != cold.Mean {
		t.Errorf("got %+v, want %+v", off, cold)
	}
}

func TestOurOwnResultsImportedAreNotReused(t *testing.T) {
	u := newUser(t)
	const tune = "tune saxpy --set n=64 --trials 2 --threads 1"
	u.run(tune + " --db first.db")
	var exported struct{ Files []string }
	u.decode("export --format t4 --out out --db first.db", &exported)
	u.run("import " + exported.Files[0])
	u.run(tune+" --json", `"new_trials": 2`, "(imported)")
	var winners []report.Winner
	if u.decode("best", &winners); len(winners) != 2 || winners[0].Imported == winners[1].Imported || !maps.Equal(winners[0].Sizes, winners[1].Sizes) {
		t.Errorf("got %+v", winners)
	}
}

func TestGoalsThatCannotBeMetSayWhy(t *testing.T) {
	u := newUser(t)
	const tune = "tune saxpy --set n=64 --trials 2 "
	u.refuses(tune+"--objective time,energy", 2, "energy cannot be measured on the CPU")
	u.refuses(tune+"--limit registers<=64", 2, "only CUDA kernels")
	u.refuses(tune+"--objective scratchy", 2, `did you mean "scratch"`)
	u.refuses(tune+"--limit code>=1", 2, "cannot read the limit")
	u.refuses(tune+"--limit code<=1", 1, "code_bytes<=1")
	u.refuses("export --out kernels", 2, "code_bytes<=1")
	u.run("export --out kernels --limit none", "schedules.json")
}

func TestAnEmptyProblemGetsNoTime(t *testing.T) {
	u := newUser(t)
	u.run("tune rowsum --set rows=0", "nothing to compute")
	if got := u.ask(`SELECT count(*) FROM trials`); got != "0" {
		t.Errorf("%s trials were stored", got)
	}
}

func TestEnergyIsTunedForOnAGPUThatHasACounter(t *testing.T) {
	u := newUser(t)
	testenv.StandInDriver(t).WithNVML(t)
	u.run("tune saxpy --set n=8 --trials 1 --device cuda --objective time,registers,energy --limit registers<=255", "Pareto front", "7.00 mJ")
	u.run("report")
	if page := u.read(filepath.Join("results", "report", "index.html")); !strings.Contains(page, "7.00 mJ") || !strings.Contains(page, "registers&lt;=255") {
		t.Errorf("the page lacks the goal or its front:\n%s", page)
	}
}

func TestASpreadsheetImportsAsTheCleanTableDoes(t *testing.T) {
	u := newUser(t)
	u.write("clean.csv", "block,tile,time_ms\n32,1,0.5\n64,2,\n")
	u.write("sheet.csv", "\ufeffMy results;;\r\n\r\nblock;TILE;Time_ms\r\n32;1;0,5\r\n;;\r\n64;2;\r\n")
	u.run("import clean.csv --workload w --device-name d")
	u.run("import sheet.csv --workload w --device-name d --json", `"results": 2`, `"new": 0`, `"conflicting": 0`)
}
