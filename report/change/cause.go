package change

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// Cause lists what is known of two kernels, and how they differ.
type Cause struct {
	// Factors are the workload, schedule, tuner, compiler and driver.
	Factors []Fact `json:"factors"`
	// Resources are what the kernels occupy, their options and their launches.
	Resources    []Fact `json:"resources"`
	WorkloadDiff string `json:"workload_diff,omitempty"`
	SourceDiff   string `json:"source_diff,omitempty"`
}

// Fact is one property of both kernels.
type Fact struct {
	Name    string `json:"name"`
	Old     string `json:"old"`
	New     string `json:"new"`
	Changed bool   `json:"changed"`
}

func fact(name, old, next string) Fact { return Fact{name, old, next, old != next} }

// Changed names the factors that differ.
func (c *Cause) Changed() (names []string) {
	for _, f := range c.Factors {
		if f.Changed {
			names = append(names, f.Name)
		}
	}
	return names
}

func explain(db *store.Store, old, next *store.Snapshot) (*Cause, error) {
	both := func(name string, of func(*store.Snapshot) string) Fact { return fact(name, of(old), of(next)) }
	c := &Cause{Resources: []Fact{}, Factors: []Fact{
		both("workload", func(s *store.Snapshot) string {
			if s.GraphHash == "" {
				return string(s.Status)
			}
			return fmt.Sprintf("graph %.8s, arguments %.8s", s.GraphHash, s.ArgumentsHash)
		}),
		scheduleFact(old, next),
		both("tuner", func(s *store.Snapshot) string { return s.Run.Revision }),
		both("compiler", func(s *store.Snapshot) string { return s.Compiler + " " + s.Flags }),
		both("driver", func(s *store.Snapshot) string { return s.Driver }),
	}}
	var err error
	if c.WorkloadDiff, err = workloadDiff(db, old.Recipe, next.Recipe); err != nil || old.SourceHash == "" || next.SourceHash == "" {
		return c, err
	}
	a, err := db.Source(old.SourceHash)
	if err != nil {
		return nil, err
	}
	b, err := db.Source(next.SourceHash)
	if err != nil {
		return nil, err
	}
	c.SourceDiff = udiff.Unified("old/source", "new/source", a.Text, b.Text)
	c.Resources = append(resourceFacts(old.Resources, next.Resources), fact("launch", launchesOf(a), launchesOf(b)))
	if options := fact("options", optionsOf(a), optionsOf(b)); options.Changed {
		c.Resources = append(c.Resources, options)
	}
	// Something made the source differ. A handwritten kernel's knobs and launch are in its file, and
	// not in its hash, and all builds of autotune with uncommitted edits of one commit have one version.
	if workload, tuner := &c.Factors[0], &c.Factors[2]; a.Hash != b.Hash && len(c.Changed()) == 0 {
		workload.Changed, tuner.Changed = c.WorkloadDiff != "", c.WorkloadDiff == ""
	}
	return c, nil
}

// scheduleFact leaves out the knobs that are the same, unless all are.
func scheduleFact(old, next *store.Snapshot) Fact {
	if old.GraphHash == "" || next.GraphHash == "" { // a workload that did not load has none
		return Fact{Name: "schedule"}
	}
	var a, b space.Schedule
	if json.Unmarshal([]byte(old.Schedule), &a) != nil || json.Unmarshal([]byte(next.Schedule), &b) != nil {
		return fact("schedule", old.Schedule, next.Schedule)
	}
	for name, value := range a {
		if old.Schedule != next.Schedule && b[name] == value {
			delete(a, name)
			delete(b, name)
		}
	}
	return fact("schedule", a.String(), b.String())
}

func resourceFacts(old, next store.Resources) (facts []Fact) {
	add := func(name string, a, b *int64) {
		if a != nil && b != nil {
			facts = append(facts, fact(name, strconv.FormatInt(*a, 10), strconv.FormatInt(*b, 10)))
		}
	}
	add("registers", old.Registers, next.Registers)
	add("spill bytes", old.SpillBytes, next.SpillBytes)
	add("shared memory bytes", old.SharedBytes, next.SharedBytes)
	add("scratch bytes", old.ScratchBytes, next.ScratchBytes)
	add("code bytes", old.CodeBytes, next.CodeBytes)
	return facts
}

// launchesOf counts a launch that repeats, as those of a host loop do.
func launchesOf(source store.Source) string {
	var shapes []string
	counts := map[string]int{}
	for _, l := range source.Launches {
		shape := fmt.Sprintf("%s: %d tasks", l.Kernel, l.Grid[0])
		if source.Language == "cuda" {
			shape = fmt.Sprintf("%s: grid %v, block %v", l.Kernel, l.Grid, l.Block)
		}
		if counts[shape]++; counts[shape] == 1 {
			shapes = append(shapes, shape)
		}
	}
	for i, shape := range shapes {
		if counts[shape] > 1 {
			shapes[i] = fmt.Sprintf("%s (%d times)", shape, counts[shape])
		}
	}
	return strings.Join(shapes, "; ")
}

func optionsOf(source store.Source) string {
	var program struct{ Options []string }
	_ = json.Unmarshal([]byte(source.Program), &program) // a program that cannot be read shows no options
	return strings.Join(program.Options, " ")
}

// workloadDiff compares the workload's own file line by line, and names the other files that differ.
func workloadDiff(db *store.Store, old, next store.Recipe) (diff string, err error) {
	if len(old.Files) == 0 || len(next.Files) == 0 {
		return "", nil
	}
	var texts [2][]byte
	for i, r := range []store.Recipe{old, next} {
		if texts[i], err = db.File(r.Files[r.Origin]); err != nil {
			return "", err
		}
	}
	if utf8.Valid(texts[0]) && utf8.Valid(texts[1]) {
		diff = udiff.Unified("old/"+path.Base(old.Origin), "new/"+path.Base(next.Origin), string(texts[0]), string(texts[1]))
	}
	for _, name := range slices.Sorted(maps.Keys(next.Files)) {
		if name != next.Origin && old.Files[name] != next.Files[name] {
			diff += name + " differs\n"
		}
	}
	return diff, nil
}
