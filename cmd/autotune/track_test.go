package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/report/change"
)

// The slow-downs here are many times over, and the threshold wide, so that no load on the machine changes a verdict.
const (
	quickly  = " --threads 1 --threshold 100%"
	trackNow = "track --samples 6" + quickly
)

// committer is a user with a repository.
type committer struct{ *user }

func newCommitter(t *testing.T) committer {
	testenv.Tool(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	u := committer{newUser(t)}
	u.git("init", "-q", "-b", "main")
	u.write(".gitignore", "results\n")
	return u
}

func (u committer) git(args ...string) string {
	u.t.Helper()
	output, err := exec.Command("git", append([]string{"-C", u.dir, "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...).CombinedOutput()
	if err != nil {
		u.t.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (u committer) commit(subject string) string {
	u.git("add", "-A")
	u.git("commit", "-q", "--allow-empty", "-m", subject)
	return u.git("rev-parse", "HEAD")
}

func (u committer) writeLayers(layers int) {
	u.write("w.star", fmt.Sprintf(`x = input("x", f32, [size("n", 4096)])`+"\nfor i in range(%d):\n    x = tanh(x)\n"+`output("y", x)`, layers))
}

// ends expects an exit status, and each of wants in the output or the errors.
func (u committer) ends(status int, line string, wants ...string) string {
	u.t.Helper()
	stdout, stderr, got := u.try(line)
	for _, want := range append(wants, "") {
		if got != status || !strings.Contains(stdout+stderr, want) {
			u.t.Fatalf("%s: status %d, want %d and %q:\n%s%s", line, got, status, want, stdout, stderr)
		}
	}
	return stdout
}

func TestTrackingAWorkloadFile(t *testing.T) {
	u := newCommitter(t)
	u.writeLayers(1)
	first := u.commit("first")
	u.run("tune w.star --trials 1 --threads 1 --set n=2048")
	u.run(trackNow, "pinned the best", "n=2048")
	second := u.commit("--help $(touch x) | `y`")
	u.run(trackNow, "unchanged")
	if got, want := u.ask(`SELECT concat_ws(' ', git_commit, git_parents, git_branch, git_dirty, git_subject) FROM runs ORDER BY id DESC`),
		second+" "+first+" main 0 --help $(touch x) | `y`"; got != want {
		t.Errorf("recorded %q, want %q", got, want)
	}
	u.commit("untracked")
	u.writeLayers(12)
	culprit := u.commit("slow")
	u.run(trackNow+" --name slow", "slower")
	u.git("rm", "-q", "w.star")
	u.commit("gone")
	u.ends(1, trackNow, "vanished")

	u.env = []string{"AUTOTUNE_CC=/no/compiler"}
	u.ends(0, "compare HEAD~4 HEAD~3", "unchanged")
	u.ends(1, "compare HEAD~3 slow", "stored samples were used")
	u.env = nil
	var c change.Comparison
	must(t, json.Unmarshal([]byte(u.ends(1, "compare HEAD~4 slow --json"+quickly)), &c))
	if row := c.Rows[0]; row.Verdict != change.Slower || row.Basis != change.Interleaved || row.Cause.Changed()[0] != "workload" ||
		!strings.Contains(row.Cause.WorkloadDiff, "+for i in range(12)") || !strings.Contains(row.Cause.SourceDiff, "tanh") {
		t.Errorf("an edited graph gave %+v", row)
	}
	u.ends(1, "compare slow HEAD --format markdown", "| vanished |")
	u.ends(0, "history --out results/plots"+quickly, "change point at "+culprit[:10]+" slow: +", "`autotune bisect "+second[:10]+" "+culprit[:10], "gone: broken", "-history.svg")

	u.write("staged", "")
	u.git("add", "staged")
	u.write("w.star", "not committed")
	scratch := t.TempDir()
	state := func() string {
		return u.git("status", "--porcelain") + u.git("worktree", "list") + u.git("reflog", "--all") + u.read("w.star")
	}
	before := state()
	u.env = []string{"TMPDIR=" + scratch}
	u.ends(0, "bisect HEAD~4 HEAD~1"+quickly, "The first bad commit is "+culprit)
	u.interruptBisect(scratch)
	if left, _ := filepath.Glob(filepath.Join(scratch, "autotune-bisect*")); state() != before || len(left) > 0 {
		t.Errorf("bisect left %v, and the checkout as\n%s", left, state())
	}

	u.git("tag", "slow", "HEAD~4")
	u.git("tag", "twice")
	u.git("branch", "twice", "HEAD~1")
	u.git("commit", "-q", "--amend", "--no-edit")
	for line, want := range map[string]string{
		"compare nope HEAD":                              "unknown revision",
		"compare -- --help HEAD":                         `unknown revision "--help"`,
		"compare slow HEAD~1":                            "write run:slow or git:slow",
		"compare twice HEAD~1":                           "tags/twice",
		"compare HEAD~2 HEAD~1":                          "was never tracked: run `git switch --detach",
		"compare HEAD~1 HEAD":                            "rebased",
		"compare HEAD~4 HEAD~1 x":                        "there are: w",
		"compare HEAD~4 HEAD --json --format md":         "leave one out",
		"compare HEAD~4 HEAD~1 --budget 1ms --format md": "longer --budget",
		"bisect HEAD~1 HEAD~4":                           "older, good commit first",
		"bisect HEAD~4 HEAD~3":                           "no regression was found",
	} {
		u.ends(2, line, want)
	}
	clone := committer{&user{t: t, dir: t.TempDir()}}
	clone.git("clone", "-q", "--depth=1", "file://"+u.dir, ".")
	clone.ends(2, "compare HEAD~1 HEAD --db "+u.path("results/autotune.db"), "git fetch --unshallow")
	clone.ends(0, "compare "+first+" "+second+" --db "+u.path("results/autotune.db"), "unchanged")
}

func (u committer) interruptBisect(scratch string) {
	cmd := u.command("bisect HEAD~4 HEAD~1" + quickly)
	must(u.t, cmd.Start())
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(time.Millisecond) {
		if trees, _ := filepath.Glob(filepath.Join(scratch, "*", "tree")); len(trees) > 0 {
			break
		}
	}
	must(u.t, cmd.Process.Signal(syscall.SIGINT))
	if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != 130 {
		u.t.Errorf("an interrupted bisect ended with %v", cmd.ProcessState)
	}
}

func TestTrackingFromSeveralFolders(t *testing.T) {
	u := newCommitter(t)
	must(t, os.Mkdir(u.path("sub"), 0o777))
	below := committer{&user{t: t, dir: u.path("sub")}}
	u.commit("empty")
	below.writeLayers(1)
	below.run("tune w.star --trials 1 --threads 1 --db ../results/autotune.db")
	u.run(trackNow, "-dirty empty", "pinned the best")
	below.write("v.star", below.read("w.star"))
	u.commit("added")
	below.ends(0, trackNow, "unchanged")
	below.ends(0, "compare HEAD~1 HEAD", "only with uncommitted changes")
	below.ends(2, "compare HEAD~1 HEAD --db results/autotune.db", "nothing has been tracked")

	below.write("v.star", "no workload")
	culprit := u.commit("broken")
	below.ends(0, "bisect HEAD~1 HEAD v.star w.star"+quickly, "The first bad commit is "+culprit, "w n=4096: unchanged")
}

func TestTrackingAHandwrittenKernelWithoutGit(t *testing.T) {
	u := committer{newUser(t)}
	t.Setenv("GIT_CEILING_DIRECTORIES", filepath.Dir(u.dir))
	describe := func(rule string) {
		u.write("twice.star", `x = input("x", f32, [4096])`+"\n"+`output("y", 2 * x)`+"\n"+
			`kernel("twice.c", "twice", ["y", x], {"STYLE": [1, 2]}, constraints = ["`+rule+`"])`)
	}
	body := func(repeats string, factor int) {
		u.write("repeats.h", "#define REPEATS "+repeats)
		u.write("twice.c", fmt.Sprintf("#include \"repeats.h\"\nvoid twice(volatile float *y, const float *x) {\n"+
			"for (int r = 0; r < REPEATS; r++) for (int i = 0; i < 4096; i++) y[i] = %d * x[i];\n}", factor))
	}
	describe("STYLE > 0")
	body("(STYLE == 1 ? 1 : 30)", 2)
	u.write("pins.json", `{"format": 1, "kernels": [{"workload": "twice", "target": "cpu", "schedule": {"STYLE": 1}}]}`)
	u.run(trackNow+" --name first --config pins.json", "not in a git repository")

	body("(STYLE == 1 ? 30 : 1)", 2)
	u.run(trackNow+" --name swapped --retune --trials 2", "slower", "only the pinned schedule regressed")
	body("1", 3)
	u.ends(1, trackNow+" --name wrong", "results are wrong")
	body("1", 2)
	describe("STYLE > 1")
	u.ends(1, trackNow+" --name illegal", "no longer legal")
	u.run("track --samples 6 --threads 2 --repin --name wider")

	for _, name := range []string{"twice.star", "twice.c", "repeats.h"} {
		must(t, os.Remove(u.path(name)))
	}
	u.ends(1, "compare first swapped --threshold 100%", "interleaved, ", "+#define REPEATS (STYLE == 1 ? 30 : 1)", "--repin")
	u.ends(1, "compare first wrong", "failing")
	u.ends(2, "compare first wider", "different devices")
	u.ends(2, "compare first HEAD", "track --name")
	u.ends(2, "bisect first swapped", "needs git")
}

func TestTrackingOnCUDAThroughTheStandInDriver(t *testing.T) {
	u := committer{newUser(t)}
	testenv.NVRTC(t)
	testenv.StandInDriver(t)
	u.saveMatrix()
	u.run("track rowsum --in x=x.npy --device cuda --samples 6 --name old", "cuda:sm_")
	u.write("rowsum.star", `x = input("x", dtype("dtype", f32), [size("rows", 1), size("cols", 1)])`+"\n"+`output("y", (x * x).sum(axis = 1))`)
	stdout, stderr, _ := u.try("track rowsum.star --device cuda --samples 6 --budget 1ms --json")
	var c change.Comparison
	if err := json.Unmarshal([]byte(stdout), &c); err != nil || c.Rows[0].Basis != change.Interleaved || c.Rows[0].Verdict != change.TooFew {
		t.Errorf("a duel of one round gave %v:\n%s%s", err, stdout, stderr)
	}
}
