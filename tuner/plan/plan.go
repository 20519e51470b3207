// Package plan reads plan files: TOML that says what to tune, on which devices and
// for how long. docs/plans.md describes them. A sweep is spelt out as it is read, so
// each entry of a plan is one workload at one choice of sizes and types.
package plan

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/autotune/autotune/internal/plaintext"
)

const (
	mostBytes   = 1 << 20
	mostEntries = 10_000
)

// Plan is what a plan file says. What it leaves out is zero.
type Plan struct {
	Name   string
	Budget time.Duration
	// Until is an end time, as ParseEnd takes it.
	Until              string
	Trials, Threads    int
	Strategy, Cache    string
	Seed               int64
	Timeout            time.Duration
	Objectives, Limits []string
	Deterministic      bool
	Devices            []string
	Entries            []Entry
}

// Entry is one workload with its settings.
type Entry struct {
	// Workload is a built-in name or a path.
	Workload string
	// Set holds sizes, types and scalars, and In the files of inputs.
	Set, In map[string]string
	// Knobs holds texts such as "vector=4,8".
	Knobs  []string
	Weight float64
	// Devices, if there are any, replace those of the plan.
	Devices []string
}

// Read reads a plan file. The paths in it are taken from its own folder.
func Read(path string) (*Plan, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	defer file.Close()
	src, err := io.ReadAll(io.LimitReader(file, mostBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the plan: %w", err)
	}
	p, err := parse(src, filepath.Dir(path))
	if syntax := (*toml.DecodeError)(nil); errors.As(err, &syntax) {
		line, column := syntax.Position()
		return nil, fmt.Errorf(`%s:%d:%d: %w; a plan is TOML, with texts in straight quotes, as in budget = "8h", and / in paths`, path, line, column, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p, nil
}

func parse(src []byte, folder string) (*Plan, error) {
	if len(src) > mostBytes {
		return nil, fmt.Errorf("a plan may hold at most %d MiB", mostBytes>>20)
	}
	content, err := plaintext.Decode(src)
	if err != nil {
		return nil, err
	}
	content = strings.ReplaceAll(content, "\u00a0", " ") // as pasted from a web page
	var top map[string]any
	if err := toml.Unmarshal([]byte(content), &top); err != nil {
		return nil, err
	}
	p := &Plan{}
	err = readTable(top, []key{
		{"name", into(&p.Name, text)},
		{"budget", into(&p.Budget, duration)},
		{"until", into(&p.Until, endTime)},
		{"trials", into(&p.Trials, count)},
		{"devices", into(&p.Devices, listOf(device))},
		{"threads", into(&p.Threads, count)},
		{"cache", into(&p.Cache, cacheMode)},
		{"timeout", into(&p.Timeout, duration)},
		{"strategy", into(&p.Strategy, text)},
		{"seed", into(&p.Seed, integer)},
		{"objectives", into(&p.Objectives, listOf(text))},
		{"limits", into(&p.Limits, listOf(text))},
		{"deterministic", into(&p.Deterministic, boolean)},
		{"workloads", func(value any) error { return p.addWorkloads(value, folder) }},
	})
	if err == nil && len(p.Entries) == 0 {
		err = errors.New(`it lists no workload: add a line [[workload]], and under it name = "softmax"`)
	}
	return p, err
}
