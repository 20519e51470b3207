package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/autotune/autotune/internal/slurm"
	"github.com/autotune/autotune/store"
)

// clusterUser works in a folder whose name means something to a shell and to sbatch.
func clusterUser(t *testing.T) *user {
	if os.Getenv("AUTOTUNE_TEST_CLUSTER") == "" {
		t.Skip("`make slurm-check` starts a cluster for this test")
	}
	u := newUser(t)
	u.dir = u.path(`it's 100%j "$HOME"`)
	must(t, os.Mkdir(u.dir, 0o777))
	t.Setenv("TMPDIR", t.TempDir())
	return u
}

func (u *user) slurm(words ...string) string {
	u.t.Helper()
	output, err := exec.Command(words[0], words[1:]...).CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", words, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (u *user) submit(line string) (s slurm.Submission) {
	u.t.Helper()
	u.decode(line+" --slurm --device cpu --threads 1", &s)
	u.t.Cleanup(func() {
		logs, _ := filepath.Glob(u.path("results/slurm/*/*.log"))
		for _, log := range logs {
			if text, _ := os.ReadFile(log); u.t.Failed() {
				u.t.Logf("%s:\n%s", log, text)
			}
		}
	})
	return s
}

func (u *user) onCluster(what string, happened func() bool) {
	u.t.Helper()
	for start := time.Now(); !happened(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > 4*time.Minute {
			u.t.Fatalf("waited in vain until %s\n%s", what, u.slurm("squeue"))
		}
	}
}

// finish returns the state that the merge job ended in.
func (u *user) finish(s slurm.Submission) string {
	u.t.Helper()
	u.onCluster("the queue is empty", func() bool { return u.slurm("squeue", "--noheader") == "" })
	return u.slurm("squeue", "--noheader", "--states=all", "--format=%T", "--job="+s.Merge.ID)
}

func (u *user) expectRows(query, want string) {
	u.t.Helper()
	if got := u.ask(`WITH found (text) AS (` + query + `) SELECT coalesce(group_concat(text, '; ' ORDER BY text), '') FROM found`); got != want {
		u.t.Errorf("%s\ngives %q, want %q", query, got, want)
	}
}

const trialsAndRuns = `SELECT format('%s %d in %d', workload, count(*), count(DISTINCT run_id)) FROM trial_details GROUP BY study_id`

func TestOnSlurmShardsGoOnFromTheDatabaseAndAreMerged(t *testing.T) {
	u := clusterUser(t)
	u.run("tune sum --set n=4096 --trials 2 --device cpu --threads 1")
	s := u.submit("tune sum saxpy adam --set n=4096 --trials 3 --shards 2 --partition gpu --gpus 1 --time 1h --name $(touch${IFS}oops)")
	shard, merge := u.slurm("scontrol", "show", "job", s.Array.ID), u.slurm("scontrol", "show", "job", s.Merge.ID)
	for _, want := range []string{"Partition=gpu", "TimeLimit=01:00:00", "gres:gpu:1"} {
		if !strings.Contains(shard, want) {
			t.Errorf("the array lacks %s:\n%s", want, shard)
		}
	}
	if state := u.finish(s); state != "COMPLETED" || strings.Contains(merge, "gres:gpu") {
		t.Errorf("the merge is %s:\n%s", state, merge)
	}
	u.expectRows(trialsAndRuns, "adam 3 in 1; saxpy 3 in 1; sum 3 in 2")
	u.expectRows(`SELECT state FROM runs WHERE name = '$(touch${IFS}oops)'`, "finished; finished")
	u.expectRows(`SELECT workload FROM finalists WHERE place = 1`, "adam; saxpy; sum")

	// Had two shards tuned one problem, merging their files would find its trials twice.
	var again []store.Merged
	u.decode("merge --db apart.db results/slurm/"+filepath.Base(string(s.Folder))+"/shard-0.db results/slurm/"+filepath.Base(string(s.Folder))+"/shard-1.db", &again)
	if again[0].Trials+again[1].Trials != 9 || again[1].Known != 2 {
		t.Errorf("the shards share more than the two trials that they started with: %+v", again)
	}
	if left, _ := filepath.Glob(filepath.Join(os.TempDir(), "autotune-*")); len(left) > 0 {
		t.Errorf("the node still has %v", left)
	}
}

func TestOnSlurmARequeuedShardGoesOn(t *testing.T) {
	u := clusterUser(t)
	s := u.submit("tune rowsum --set rows=64,cols=64 --budget 20s")
	var before int
	u.onCluster("the shard has made trials", func() bool {
		before = localTrials()
		return before >= 3
	})
	u.slurm("scontrol", "requeue", s.Array.ID)
	if state := u.finish(s); state != "COMPLETED" {
		t.Errorf("the merge is %s", state)
	}
	u.expectRows(`SELECT id || ' ' || state FROM runs`, "1 interrupted; 2 finished")
	u.expectRows(`SELECT DISTINCT status FROM trials`, "ok")
	u.expectRows(`SELECT count(*) >= `+strconv.Itoa(before)+` FROM trials WHERE run_id = 1`, "1")
	u.expectRows(`SELECT b.budget_s < 20 AND count(*) > 0 FROM runs b JOIN trials ON run_id = b.id WHERE b.id = 2`, "1")
	u.expectRows(`SELECT count(*) = count(DISTINCT schedule) FROM trials`, "1")
	if log, _ := os.ReadFile(filepath.Join(string(s.Folder), "shard-0.log")); !strings.Contains(string(log), "of its budget left") {
		t.Error("the second attempt began the budget anew")
	}
}

// localTrials counts in the database that a running shard has on the node.
func localTrials() int {
	files, _ := filepath.Glob(filepath.Join(os.TempDir(), "autotune-shard-*", "autotune.db"))
	if len(files) != 1 {
		return 0
	}
	db, err := store.OpenReadOnly(files[0])
	if err != nil {
		return 0
	}
	defer db.Close()
	count, _, _ := db.Tally(1)
	return count
}

func TestOnSlurmTheOthersAreMergedWhenAShardFails(t *testing.T) {
	u := clusterUser(t)
	s := u.submit("tune saxpy sum --set n=4096 --trials 2 --sbatch=--hold")
	u.slurm("scancel", s.Array.ID+"_1")
	u.slurm("scontrol", "release", s.Array.ID+"_0,"+s.Merge.ID)
	state := u.finish(s)
	if log, _ := os.ReadFile(filepath.Join(string(s.Folder), "merge.log")); state != "FAILED" || !strings.Contains(string(log), "shard 1 has not finished") {
		t.Errorf("the merge is %s, and says\n%s", state, log)
	}
	u.expectRows(trialsAndRuns, "saxpy 2 in 1")
}

func TestOnSlurmARefusedJobLeavesNothing(t *testing.T) {
	u := clusterUser(t)
	for _, flag := range []string{"--partition=nowhere", "--merge-sbatch=--partition=nowhere"} {
		if _, stderr, status := u.try("tune sum --set n=64 --device cpu --slurm --sbatch=--hold " + flag); status != 2 || !strings.Contains(stderr, "nowhere") {
			t.Errorf("%s: status %d, %s", flag, status, stderr)
		}
		if _, err := os.Stat(u.path("results/slurm")); err == nil || u.slurm("squeue", "--noheader") != "" {
			t.Errorf("%s left a folder or a job", flag)
		}
	}
}
