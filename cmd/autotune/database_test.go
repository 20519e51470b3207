package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"
)

// restoreFormat1 gives the user a database as the first release left it.
func (u *user) restoreFormat1(name string) {
	dump, err := os.ReadFile("../../store/testdata/format1.sql")
	must(u.t, err)
	must(u.t, os.MkdirAll(filepath.Dir(u.path(name)), 0o777))
	db, err := sqlx.Open("sqlite", u.path(name))
	must(u.t, err)
	defer db.Close()
	_, err = db.Exec(string(dump))
	must(u.t, err)
}

func TestReadingCommandsLeaveAnOlderDatabaseAsItIs(t *testing.T) {
	u := newUser(t)
	u.restoreFormat1("old/a.db")
	must(t, os.Chmod(u.path("old/a.db"), 0o444))
	before := u.read("old/a.db")
	for line, want := range map[string]string{
		"best": "saxpy", "report --out page": "index.html", "export --out kernels": "kernels", "prune --dry-run": "", "status": "example",
		"tune saxpy --set n=64 --dry-run": "saxpy", "tune sum --slurm --dry-run": "sbatch",
	} {
		u.run(line+" --db old/a.db", want)
	}
	for _, line := range []string{"history", "compare example example"} {
		if stdout, stderr, _ := u.try(line + " --db old/a.db"); !strings.Contains(stdout+stderr, "track") {
			t.Errorf("%s does not say that nothing was tracked: %s%s", line, stdout, stderr)
		}
	}
	u.run("merge old/a.db", "old/a.db")
	if files, _ := os.ReadDir(u.path("old")); u.read("old/a.db") != before || len(files) != 1 {
		t.Errorf("the database or its folder changed: %v", files)
	}
}

func TestMergeAndPruneKeepTheWinnersAndTheirExports(t *testing.T) {
	u := newUser(t)
	u.restoreFormat1("theirs.db")
	want := u.run("best --json --db theirs.db")
	u.run("export --db theirs.db --out before")
	u.run("merge theirs.db theirs.db")

	cache := u.path("cache/autotune/runtime-0")
	must(t, os.MkdirAll(filepath.Dir(cache), 0o777))
	u.write("cache/autotune/runtime-0", "built")
	u.env = append(u.env, "XDG_CACHE_HOME="+u.path("cache"), "HOME="+u.dir, "TMPDIR="+t.TempDir())
	u.run("prune", "no samples or cached builds")
	u.run("prune --older-than 0 --dry-run", "Would free", cache)
	u.run("prune --older-than 0d", "Freed", cache)
	if _, err := os.Stat(cache); err == nil {
		t.Error("the cached build is still there")
	}
	u.run("export --out after")
	if got := u.run("best --json"); got != want || u.read("after/schedules.json") != u.read("before/schedules.json") {
		t.Errorf("the winners went from\n%s\nto\n%s", want, got)
	}
}

func TestASlurmDryRunShowsBothJobsAndWritesNothing(t *testing.T) {
	u := newUser(t)
	u.run("tune sum saxpy --set n=64 --budget=1h --slurm --shards 8 --partition gpu --gpus h100:2 --time 2h --sbatch --mem=4G --dry-run",
		"--array=0-1", "--partition=gpu", "--gres=gpu:h100:2", "--time=120", "--mem=4G", "--dependency=afterany:",
		"tune --set=n=64 --budget=1h0m0s \\\n", `--shard "$SLURM_ARRAY_TASK_ID"/2`, "-- sum saxpy\n", "autotune merge --db")
	if files, _ := os.ReadDir(u.dir); len(files) > 0 {
		t.Errorf("it wrote %v", files)
	}
}

func TestAPlansEndTimeIsSettledWhenItIsSubmitted(t *testing.T) {
	u := newUser(t)
	u.write("night.toml", "until = '07:00'\nthreads = 3\n[[workload]]\nname = 'sum'\nsizes = { n = [64, 128, 256] }\n")
	u.run("tune --plan night.toml --slurm --dry-run", "--array=0-2", "--cpus-per-task=3", "--plan=night.toml --until=2", "T07:00:00")
}

func TestMistakesWithDatabasesAndSlurmAreExplained(t *testing.T) {
	u := newUser(t)
	u.write("notes.txt", "my thesis\n")
	u.env = append(u.env, "PATH="+t.TempDir())
	for line, want := range map[string]string{
		"merge":                         "merge other.db",
		"merge missing.db":              "no such file",
		"merge notes.txt":               "not an autotune database",
		"merge --slurm .":               "not a folder that",
		"prune --db notes.txt":          "not an autotune database",
		"prune --older-than 7":          "with its unit",
		"prune --older-than -1d":        "with its unit",
		"tune sum --partition gpu":      "add --slurm",
		"tune sum --slurm --shard 0/2":  "--shards",
		"tune sum --slurm --sbatch mem": "not an option of sbatch",
		"tune sum --slurm":              "needs sbatch",
	} {
		if _, stderr, status := u.try(line); status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: status %d, %q; want %q", line, status, stderr, want)
		}
	}
	if files, _ := os.ReadDir(u.dir); len(files) != 1 || u.read("notes.txt") != "my thesis\n" {
		t.Errorf("the folder has %v", files)
	}
}
