// Package slurm spreads a tuning run over a Slurm job array, and gathers its results.
//
// A submission is a folder beside the database, on a file system that all nodes
// see. SQLite never opens a file in it. Each shard tunes into a database on its
// node's own disk, and now and then replaces its checkpoint in the folder with a
// whole copy, from which it goes on after a requeue. A dependent job merges them.
package slurm

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/internal/plaintext"
	"github.com/autotune/autotune/report"
)

// Request is a run of tune, and what to ask of Slurm for it.
type Request struct {
	// Flags and Workloads are tune's, without --db and those that concern Slurm.
	Flags, Workloads []string
	Database         string
	Shards           int
	// Partition, GPUs, Time and CPUs are left to Slurm where they are empty or 0.
	Partition, GPUs, Time string
	CPUs                  int
	// Options are further arguments of sbatch for both jobs, and MergeOptions for the merge alone.
	Options, MergeOptions []string
}

// Submission is a request, made ready for sbatch.
type Submission struct {
	Folder   Folder `json:"folder"`
	Database string `json:"database"`
	Shards   int    `json:"shards"`
	Array    Job    `json:"array"`
	Merge    Job    `json:"merge"`
}

// Job is one call of sbatch.
type Job struct {
	// ID is empty until the job is submitted.
	ID      string   `json:"id,omitempty"`
	Options []string `json:"options"`
	Path    string   `json:"path"`
	Script  string   `json:"script"`
}

// Command is the call of sbatch.
func (j Job) Command() []string { return append(append([]string{"sbatch"}, j.Options...), j.Path) }

// Folder holds the files of one submission.
type Folder string

func (f Folder) path(name string) string     { return filepath.Join(string(f), name) }
func (f Folder) program() string             { return f.path("autotune") }
func (f Folder) seed() string                { return f.path("start.db") }
func (f Folder) count() string               { return f.path("shards") }
func (f Folder) merged() string              { return f.path("merged") }
func (f Folder) checkpoint(shard int) string { return f.path(fmt.Sprintf("shard-%d.db", shard)) }
func (f Folder) log(shard int) string        { return f.path(fmt.Sprintf("shard-%d.log", shard)) }

// output spells a log's path for sbatch, which would read a % in the folder's name as a pattern.
func (f Folder) output(pattern string) string {
	return "--output=" + filepath.Join(strings.ReplaceAll(string(f), "%", "%%"), pattern)
}

// home is where the submissions for a database lie.
func home(database string) string { return filepath.Join(filepath.Dir(database), "slurm") }

// Prepare works out the scripts, and touches nothing.
func Prepare(r Request) (*Submission, error) {
	workingDir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	database, err := filepath.Abs(r.Database)
	if err != nil {
		return nil, err
	}
	if strings.ContainsAny(filepath.Dir(database), "\\\n") {
		return nil, fmt.Errorf("sbatch cannot write logs in %q, for its backslash or line break: name a database elsewhere with --db", filepath.Dir(database))
	}
	name := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:4])
	f := Folder(filepath.Join(home(database), name))
	s := &Submission{Folder: f, Database: database, Shards: r.Shards}
	s.Array = Job{Options: r.arrayOptions(f), Path: f.path("shard.sh"), Script: script(workingDir, r.shardCommand(f))}
	s.Merge = Job{
		Options: r.mergeOptions(f), Path: f.path("merge.sh"),
		Script: script(workingDir, report.ShellCommand(f.program(), "merge", "--db", database, "--slurm", string(f))),
	}
	s.follow("ARRAY_JOB")
	return s, nil
}

// follow makes the merge wait until every shard has ended, however it ends.
func (s *Submission) follow(array string) { s.Merge.Options[0] = "--dependency=afterany:" + array }

// script has no #SBATCH lines, since those have no quoting that holds for any text.
func script(workingDir, command string) string {
	return "#!/bin/sh\n" + report.ShellCommand("cd", workingDir) + " || exit\nexec " + command + "\n"
}

func (r Request) shardCommand(f Folder) string {
	const index = `"$SLURM_ARRAY_TASK_ID"`
	lines := []string{
		report.ShellCommand(append([]string{f.program(), "tune"}, r.Flags...)...),
		fmt.Sprintf("--shard %s/%d %s", index, r.Shards, report.ShellCommand("--db", f.seed())),
		report.ShellCommand("--checkpoint", f.path("shard-")) + index + ".db",
	}
	if len(r.Workloads) > 0 {
		lines = append(lines, "-- "+report.ShellCommand(r.Workloads...))
	}
	return strings.Join(lines, " \\\n  ")
}

func (r Request) arrayOptions(f Folder) []string {
	options := append([]string{"--job-name=autotune", fmt.Sprintf("--array=0-%d", r.Shards-1), f.output("shard-%a.log")}, r.sharedOptions()...)
	if r.GPUs != "" && r.GPUs != "0" {
		options = append(options, "--gres=gpu:"+r.GPUs)
	}
	if r.CPUs > 0 {
		options = append(options, "--cpus-per-task="+strconv.Itoa(r.CPUs))
	}
	return append(options, r.Options...)
}

// mergeOptions leaves its first place for the dependency.
func (r Request) mergeOptions(f Folder) []string {
	options := append([]string{"", "--job-name=autotune-merge", f.output("merge.log")}, r.sharedOptions()...)
	return append(append(options, r.Options...), r.MergeOptions...)
}

func (r Request) sharedOptions() []string {
	options := []string{"--parsable", "--requeue", "--open-mode=append", "--ignore-pbs", "--nodes=1", "--ntasks=1"}
	if r.Partition != "" {
		options = append(options, "--partition="+r.Partition)
	}
	if r.Time != "" {
		options = append(options, "--time="+cmp.Or(inMinutes(r.Time), r.Time))
	}
	return options
}

// inMinutes translates a time such as 8h, and is empty for one in Slurm's own forms.
func inMinutes(limit string) string {
	span, ok := plaintext.Duration(limit)
	if !ok || span <= 0 {
		return ""
	}
	return strconv.Itoa(int((span + time.Minute - 1) / time.Minute))
}
