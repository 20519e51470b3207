package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"text/tabwriter"
	"time"

	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// mostGrowth is how many times the cost may grow with ten times the trials.
const mostGrowth = 10

// cost is in seconds and megabytes.
type cost struct{ wall, cpu, memory float64 }

// A command's limit leaves at 0 what has no target.
type command struct {
	name  string
	limit cost
	run   func(b *bench, db string) (cost, error)
}

var commands = []command{
	{"best", cost{wall: 1}, func(b *bench, db string) (cost, error) {
		var winners []json.RawMessage
		c, err := b.start(&winners, "best", "--db", db)
		if err == nil && len(winners) == 0 {
			err = errors.New("best found no winner")
		}
		return c, err
	}},
	{"resume, nothing left", cost{wall: 1}, func(b *bench, db string) (cost, error) { return b.resume(db, 0) }},
	{"resume, 3 more trials", cost{wall: 1}, func(b *bench, db string) (cost, error) { return b.resume(db, 3) }},
	{"report", cost{wall: 10, memory: 500}, func(b *bench, db string) (cost, error) {
		out := filepath.Join(b.dir, "report")
		defer os.RemoveAll(out)
		return b.start(new(any), "report", "--db", db, "--out", out)
	}},
}

// start runs autotune, and reads what it prints into result.
func (b *bench) start(result any, args ...string) (cost, error) {
	cmd := exec.Command(b.autotune, append(args, "--json")...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	started := time.Now()
	output, err := cmd.Output()
	if err != nil {
		return cost{}, fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	state := cmd.ProcessState
	c := cost{wall: time.Since(started).Seconds(), cpu: (state.UserTime() + state.SystemTime()).Seconds()}
	if c.memory = float64(state.SysUsage().(*syscall.Rusage).Maxrss) / 1e6; runtime.GOOS == "linux" {
		c.memory *= 1024
	}
	return c, json.Unmarshal(output, result)
}

func (b *bench) tune(db string, trials int) (c cost, summary tuner.Summary, err error) {
	c, err = b.start(&summary, "tune", workload, "--set", problemAt(0).Settings(), "--device", "cpu", "--threads", "1",
		"--trials", strconv.Itoa(trials), "--db", db)
	return c, summary, err
}

// resume leaves out of the time what the new trials themselves take, which the database has no part in.
func (b *bench) resume(db string, more int) (cost, error) {
	stored, err := storedTrials(db)
	if err != nil {
		return cost{}, err
	}
	c, summary, err := b.tune(db, stored+more)
	if err != nil {
		return c, err
	}
	if o := summary.Outcomes[0]; o.New != more || o.Trials != stored+more {
		return c, fmt.Errorf("tune did not resume %s: it made %d trials and has %d, not %d and %d", db, o.New, o.Trials, more, stored+more)
	}
	if a := summary.Accounts; more > 0 {
		c.wall -= a.Waiting + a.Reference + a.Compiling + a.Measuring
	}
	return c, nil
}

func storedTrials(path string) (int, error) {
	db, err := store.OpenReadOnly(path)
	if err != nil {
		return 0, err
	}
	defer db.Close()
	count, _, err := db.Tally(seedStudy)
	return count, err
}

func (b *bench) median(c command, db string) (cost, error) {
	fmt.Fprintf(os.Stderr, "%s: %s\n", filepath.Base(db), c.name)
	costs := make([]cost, b.repeats)
	for i := range costs {
		var err error
		if costs[i], err = c.run(b, db); err != nil {
			return cost{}, err
		}
	}
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.wall, b.wall) })
	return costs[len(costs)/2], nil
}

// row is one command on the small and the large database of one shape.
type row struct {
	shape
	command
	costs [2]cost
}

func (r row) misses() (misses []string) {
	small, large := r.costs[0], r.costs[1]
	if large.wall > r.limit.wall {
		misses = append(misses, fmt.Sprintf("over %g s", r.limit.wall))
	}
	if r.limit.memory > 0 && large.memory > r.limit.memory {
		misses = append(misses, fmt.Sprintf("over %g MB", r.limit.memory))
	}
	if max(large.wall/small.wall, large.memory/small.memory) > mostGrowth {
		misses = append(misses, fmt.Sprintf("grows more than %d times", mostGrowth))
	}
	return misses
}

func printRows(rows []row, sizes [2]int) (err error) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "studies\tcommand\t%d: s\tCPU s\tMB\t%d: s\tCPU s\tMB\tgrowth\tverdict\n", sizes[0], sizes[1])
	for _, r := range rows {
		fmt.Fprintf(table, "%s\t%s", r.shape.name, r.command.name)
		for _, c := range r.costs {
			fmt.Fprintf(table, "\t%.2f\t%.2f\t%.0f", c.wall, c.cpu, c.memory)
		}
		verdict := "ok"
		if misses := r.misses(); len(misses) > 0 {
			verdict, err = strings.Join(misses, ", "), errors.New("a target was missed")
		}
		fmt.Fprintf(table, "\t%.1fx\t%s\n", r.costs[1].wall/r.costs[0].wall, verdict)
	}
	return errors.Join(table.Flush(), err)
}
