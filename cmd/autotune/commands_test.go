package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/tuner"
)

const scaledSums = `
rows, cols = size("rows", 2), size("cols", 3)
output("y", scalar("scale", f32, 1) * input("x", f32, [rows, cols]).sum(axis=-1))`

func (u *user) saveMatrix() {
	must(u.t, tensor.Of(graph.F32, []int64{3, 2}, 1, 2, 3, 4, 5, 6).Save(u.path("x.npy")))
}

func (u *user) expectSums(want ...float64) {
	u.t.Helper()
	y, err := tensor.Load(u.path("y.npy"))
	must(u.t, err)
	if !slices.Equal(y.Floats(), want) {
		u.t.Errorf("y is %v, want %v", y.Floats(), want)
	}
}

func TestFromAWorkloadFileToAnExport(t *testing.T) {
	u := newUser(t)
	u.write("mine.star", scaledSums)
	u.saveMatrix()
	u.run("run mine.star --in x=x.npy --out y=y.npy", "default schedule")
	u.expectSums(3, 7, 11)
	if _, err := os.Stat(u.path("results")); err == nil {
		t.Error("run made a database")
	}

	const tune = "tune mine.star sum --set rows=3,cols=2,n=1000 --trials 4"
	var first, second tuner.Summary
	u.decode(tune, &first)
	u.decode(tune, &second)
	if a := first.Accounts; first.Outcomes[1].New != 4 || a.Compiling == 0 || a.Measuring == 0 || a.OwnShare == 0 || a.PeakBytes < 1<<20 {
		t.Errorf("the first run: %+v", first)
	}
	if a := second.Accounts; a.Compiling+a.Measuring+a.Reference != 0 || u.ask("SELECT count(*) FROM trials WHERE status = 'ok'") != "8" {
		t.Errorf("the second run: %+v", second)
	}
	u.run(tune, "over default", "GB/s", "registerization", "New trials: 0")

	var best []report.Winner
	u.decode("best mine.star", &best)
	if len(best) != 1 || best[0].Sizes["rows"] != 3 || best[0].Median != first.Outcomes[0].Winner.Median || best[0].Device == "" || !best[0].Fresh {
		t.Fatalf("best gave %+v", best)
	}
	u.run("run mine.star --in x=x.npy --set scale=0.5 --out y=y.npy", "best schedule: "+best[0].Schedule.String())
	u.expectSums(1.5, 3.5, 5.5)

	u.run("report", "results/report/index.html")
	u.run("export mine --out kernels")
	var config report.Config
	must(t, json.Unmarshal([]byte(u.read("kernels/schedules.json")), &config))
	source := u.run("compile mine.star --set rows=3,cols=2 --target cpu --schedule " + best[0].Schedule.String())
	if len(config.Kernels) != 1 || u.read("kernels/"+config.Kernels[0].Source) != source {
		t.Errorf("the export does not hold the winner's source: %+v", config)
	}
}

func TestARunRecordsTheCommitOfItsFolder(t *testing.T) {
	u, git := newUser(t), testenv.Tool(t, "git")
	u.write("mine.star", scaledSums)
	var head []byte
	for _, line := range []string{"init -q", "add .", "-c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm first", "rev-parse HEAD"} {
		var err error
		head, err = exec.Command(git, append([]string{"-C", u.dir}, strings.Fields(line)...)...).Output()
		must(t, err)
	}
	u.write("mine.star", scaledSums+"\n# edited")
	u.run("tune mine.star --trials 1 --name night")
	got := u.ask("SELECT format('%s %s %d', run_name, git_commit, git_dirty) FROM trial_details")
	if want := "night " + strings.TrimSpace(string(head)) + " 1"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadInputGetsOneMessageAndStatus2AndLosesNothing(t *testing.T) {
	u := newUser(t)
	u.write("shapes.star", "a = input(\"a\", f32, [2, 3])\noutput(\"y\", a + input(\"b\", f32, [4, 5]))")
	u.write("thesis.txt", "chapter one")
	u.write("y.npy", "precious")
	u.saveMatrix()
	for line, wants := range map[string][]string{
		"tune sum sofmax":                                    {`did you mean "softmax"`},
		"tune softmax --set rowz=4":                          {`did you mean "rows"`},
		"tune --set colls=4":                                 {`did you mean "cols"`},
		"tune sum --set n=-4":                                {"n", "-4"},
		"tune sum --set n":                                   {"rows=512"},
		"tune shapes.star":                                   {"shapes.star:2:", "[2, 3]", "[4, 5]"},
		"tune sum --device cuda":                             {"no CUDA driver", "--device cpu"},
		"tune sum --device tpu":                              {"auto, cpu, cuda"},
		"tune sum --db thesis.txt/a.db":                      {"thesis.txt", "--db"},
		"tune sum --db thesis.txt":                           {"not an autotune database"},
		"tune sum --trials 0":                                {"1 or more"},
		"tune sum --budget 8":                                {"8h"},
		"tune sum --strategy randon":                         {"random"},
		"tune sum --cache tepid":                             {"cold or warm"},
		"tune sum --knob unrol=2":                            {`did you mean "unroll"`},
		"tune sum --knob vector=3":                           {"vector"},
		"tune sum --in x=absent.npy":                         {"absent.npy"},
		"tune sum --trails 3":                                {"--trails", "--help"},
		"compile sum --schedule vector=3":                    {"illegal schedule", "vector=3"},
		"compile sum --schedule unrol=2":                     {"unroll"},
		"compile sum --emit sorce":                           {`did you mean "source"`},
		"compile sum --target cpu --emit cubin":              {"cuda:sm_90"},
		"space sum --target cuda:sm_1":                       {"sm_NN"},
		"space":                                              {"one workload"},
		"run rowsum --out y=y.npy":                           {"--in x=x.npy"},
		"run rowsum --in x=x.npy":                            {"--out y=y.npy"},
		"run rowsum --in x=x.npy --out z=y.npy":              {`no output "z"`},
		"run rowsum --in x=x.npy --out y=absent/y.npy":       {"absent/y.npy"},
		"run rowsum --in x=x.npy --set rows=9 --out y=y.npy": {"[9, 2]", "[3, 2]"},
		"run rowsum --in x=thesis.txt --out y=y.npy":         {"thesis.txt"},
		"best sum": {"autotune tune"},
		"report":   {"autotune tune"},
		"export":   {"--out"},
	} {
		u.expectRefusal(line, wants...)
	}
	u.env = []string{"PATH=" + t.TempDir(), "CC=", "AUTOTUNE_CC="}
	u.expectRefusal("tune sum", "no C compiler", "install")
	u.run("compile sum --emit source", "void")
	if entries, _ := os.ReadDir(u.dir); len(entries) != 4 || u.read("thesis.txt") != "chapter one" || u.read("y.npy") != "precious" {
		t.Errorf("the folder changed: %v", entries)
	}
}

func (u *user) expectRefusal(line string, wants ...string) {
	u.t.Helper()
	stdout, stderr, status := u.try(line)
	lacking := slices.ContainsFunc(wants, func(want string) bool { return !strings.Contains(stderr, want) })
	if status != 2 || stdout != "" || lacking || strings.Count(stderr, "\n") != 1 {
		u.t.Errorf("%s: status %d, want 2 and one line with %q\n%s%s", line, status, wants, stdout, stderr)
	}
}

func TestAWorkloadThatVerifiesNothingIsRefusedWhileTheOthersAreTuned(t *testing.T) {
	u := newUser(t)
	u.write("nan.star", `output("y", sqrt(input("x", f32, [64], range=(-2, -1))))`)
	_, stderr, status := u.try("tune nan.star sum --set n=64 --trials 1")
	if status != 2 || !strings.Contains(stderr, "all NaN") || u.ask("SELECT group_concat(workload) FROM trial_details") != "sum" {
		t.Errorf("status %d\n%s", status, stderr)
	}
}

func TestKernelsThatAreAllWrongGiveStatus1(t *testing.T) {
	u := newUser(t)
	u.write("mine.star", `output("y", input("x", f32, [64]) + 1.5)`)
	u.write("cc", "#!/bin/sh\nfor f in *.c; do [ -f $f ] && sed -i.bak 's/1\\.5f/2.5f/' $f; done\nexec "+testenv.CC(t)+" \"$@\"\n")
	must(t, os.Chmod(u.path("cc"), 0o777))
	u.env = []string{"AUTOTUNE_CC=" + u.path("cc")}
	for _, line := range []string{"tune mine.star --trials 2", "check mine.star --samples 1"} {
		if stdout, stderr, status := u.try(line); status != 1 || !strings.Contains(stdout, "wrong") {
			t.Errorf("%s: status %d\n%s%s", line, status, stdout, stderr)
		}
	}
}

func TestASignalPrintsTheResultsSoFarAndBlamesNoSchedule(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		u := newUser(t)
		var stdout bytes.Buffer
		cmd := u.command("tune softmax --set rows=8,cols=200 --budget 1h")
		cmd.Stdout, cmd.SysProcAttr = &stdout, &syscall.SysProcAttr{Setpgid: true}
		stderr, err := cmd.StderrPipe()
		must(t, err)
		must(t, cmd.Start())
		for lines := bufio.NewScanner(stderr); lines.Scan() && !strings.Contains(lines.Text(), "best so far"); {
		}
		must(t, syscall.Kill(-cmd.Process.Pid, signal)) // the whole group, as a terminal does
		_, _ = io.Copy(io.Discard, stderr)
		_ = cmd.Wait()
		state := u.ask("SELECT state || (SELECT count(*) FROM trials WHERE status != 'ok') FROM runs")
		if cmd.ProcessState.ExitCode() != 128+int(signal) || !strings.Contains(stdout.String(), "GB/s") || state != "interrupted0" {
			t.Errorf("%v: %v, state and failures %s\n%s", signal, cmd.ProcessState, state, &stdout)
		}
	}
}

func TestCommandsThatOnlyDescribe(t *testing.T) {
	u := newUser(t)
	u.run("--version", "autotune version")
	u.run("list", "softmax", "cols=1024,rows=4096")
	u.run("doctor", "C compiler", "fix: ")
	u.run("best --json", "[]")
	for _, cmd := range newRoot().Commands() {
		u.run(cmd.Name()+" --help", "Examples:\n  autotune "+cmd.Name())
	}
	var whole, half spaceDescription
	u.decode("space softmax --target cuda:sm_90", &whole)
	u.decode("space softmax --target cuda:sm_90 --knob registerize=on", &half)
	if !whole.Exact || half.Valid.Int64() < 10 || whole.Valid.Int64() != 2*half.Valid.Int64() {
		t.Errorf("%v valid schedules, and %v with registerization on", whole.Valid, half.Valid)
	}
	for stage, want := range map[string]string{"math": "exp", "transforms": "thread", "loops": "block", "passes": "registerize", "source": "__global__"} {
		u.run("compile softmax --target cuda:sm_90 --emit "+stage, want)
	}
	t1 := filepath.Join(t.TempDir(), "t1.json")
	must(t, os.WriteFile(t1, []byte(`{"ConfigurationSpace": {"TuningParameters": [{"Name": "a", "Type": "int", "Values": "[1, 2, 3, 4]"}],
		"Conditions": [{"Expression": "a != 2", "Parameters": ["a"]}]}}`), 0o666))
	u.run("space "+t1, "3 valid schedules")
	u.run("compile sum --target cpu --emit resources", "code size", "tasks")
	if fixed, open := u.run("compile saxpy"), u.run("compile saxpy --symbolic"); strings.Contains(fixed, "i64 n,") || !strings.Contains(open, "i64 n,") {
		t.Errorf("--symbolic gave\n%s", open)
	}
	if entries, _ := os.ReadDir(u.dir); len(entries) > 0 {
		t.Errorf("these commands left %v", entries)
	}
}

func TestCompileGivesRealCUDACodeWithoutAGPU(t *testing.T) {
	testenv.NVRTC(t)
	u := newUser(t)
	u.run("compile softmax --target cuda:sm_90 --emit ptx", ".target sm_90")
	u.run("compile softmax --target cuda:sm_90 --emit resources", "registers", "spills", "shared memory")
	if u.run("compile softmax --target cuda:sm_90 --emit cubin -o k.cubin") != "" || !strings.HasPrefix(u.read("k.cubin"), "\x7fELF") {
		t.Error("-o did not get the cubin")
	}
}

func TestEachLaunchHasTheOccupancyOfItsOwnKernel(t *testing.T) {
	testenv.NVRTC(t)
	// The copies would have 12% and 3% with the product's registers and shared memory.
	newUser(t).run("compile matmul --set m=4093,n=1000,k=1021,dtype=bf16 --target cuda:sm_90 --emit resources --schedule repack=on",
		"occupancy       12%", "block [128 2 1], occupancy 100%", "block [4 16 1], occupancy 100%", "block [16 16 1], occupancy 12%")
}

func TestCheck(t *testing.T) {
	for target, want := range map[string]string{
		"cpu":        "cpu run, cpu run",
		"cuda:sm_90": "thread by thread, cuda text on the cpu, nvrtc sm_90, nvrtc sm_90, disassembly sm_90, nvrtc sm_80, nvrtc sm_100",
	} {
		t.Run(target, func(t *testing.T) {
			if target != "cpu" {
				testenv.NVRTC(t)
				testenv.Nvdisasm(t)
				testenv.Sanitizer(t, "address,undefined")
			}
			var result checkResult
			newUser(t).decode("check rowsum --set rows=5 --samples 1 --target "+target, &result)
			var names []string
			for _, c := range result.Checks {
				if names = append(names, c.Name); c.Passed != 1 || c.Sizes["rows"] != 5 {
					t.Errorf("%+v", c)
				}
			}
			if got := strings.Join(names, ", "); got != want || result.Checks[0].Sizes["cols"]%2 == 0 {
				t.Errorf("got %s, first at %v", got, result.Checks[0].Sizes)
			}
		})
	}
}

func TestTuningOnCUDAThroughTheStandInDriver(t *testing.T) {
	u := newUser(t)
	testenv.NVRTC(t)
	testenv.StandInDriver(t)
	u.saveMatrix()
	u.run("tune rowsum --in x=x.npy --device cuda --trials 2", "cold cache")
	if got := u.ask("SELECT count(*) FROM trial_details WHERE status = 'ok' AND registers > 0 AND target LIKE 'cuda:%'"); got != "2" {
		t.Errorf("%s trials passed with registers", got)
	}
	u.run("run rowsum --device cuda --in x=x.npy --out y=y.npy", "best schedule")
	u.expectSums(3, 7, 11)
	u.run("export --out kernels", ".cu\n")
}
