package tuner

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
	"github.com/autotune/autotune/store"
)

// Problem is something to tune: a space of schedules, and the way to their programs.
type Problem struct {
	store.Problem
	store.Version
	// Subject says what the programs must compute, and on what data.
	Subject    *Workload
	DataHash   string
	Candidates Candidates
	// Generator changes whenever Candidates may give a schedule another source.
	Generator string
	// Default is the baseline. It is measured even if Space leaves it out.
	Default space.Schedule
	Space   *space.Space
	// Narrowed says that Space is only part of what earlier runs may have searched.
	Narrowed      bool
	Deterministic bool
	// Weight says how much a gain of one percent here is worth, beside the run's other problems. 0 counts as 1.
	Weight float64

	narrowedKnobs []string
	asWritten     bool // the knobs that were chosen select kernels nearer to the graph as written
}

func labelOf(p store.Problem) string { return strings.TrimSpace(p.Workload + " " + p.Settings()) }

// Limits restrict the schedules that are tried.
type Limits struct {
	// Knobs holds texts such as "vector=4,8". Each applies to the problems that have that knob.
	Knobs         []string
	Deterministic bool
}

// NewProblems derives the workloads' spaces for a target. A workload named twice counts once.
func NewProblems(loaded []*Workload, target compiler.Target, limits Limits) ([]*Problem, error) {
	var problems []*Problem
	for _, w := range loaded {
		p, err := newProblem(w, target, limits)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", w.Origin, err)
		}
		i := slices.IndexFunc(problems, func(q *Problem) bool { return q.Workload == p.Workload && q.Settings() == p.Settings() })
		if i < 0 {
			problems = append(problems, p)
		} else if problems[i].GraphHash != p.GraphHash {
			return nil, errSameName(problems[i], p)
		}
	}
	return problems, narrow(problems, limits.Knobs)
}

func errSameName(p, q *Problem) error {
	return fmt.Errorf("%s and %s differ, but their results would both be called %s: rename one file", p.Origin, q.Origin, q.Workload)
}

// ReadT1Space gives the space of a T1 description, narrowed as by Limits.Knobs.
// The problem has no kernel, so it can be described but not tuned.
func ReadT1Space(path string, knobs []string) (*Problem, error) {
	all, err := t1.ReadSpace(path)
	if err != nil {
		return nil, err
	}
	p := &Problem{Problem: store.Problem{Workload: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))}, Space: all}
	return p, narrow([]*Problem{p}, knobs)
}

func newProblem(w *Workload, target compiler.Target, limits Limits) (*Problem, error) {
	// Stored schedules are lowered again by a compiler that rules none of them out.
	full, err := w.generator(compiler.Options{Target: target})
	if err != nil {
		return nil, err
	}
	searched := full
	if limits.Deterministic {
		if searched, err = w.generator(compiler.Options{Target: target, Deterministic: true}); err != nil {
			return nil, err
		}
	}
	searched, asWritten := havingKnobs(searched, limits.Knobs)
	work := full.Work()
	p := &Problem{
		Problem: w.Problem(),
		Version: store.Version{
			GraphHash: w.hash(), Origin: w.Origin, Definition: w.text,
			Bytes: work.Bytes, Flops: work.Flops, ComputeBound: work.ComputeBound,
		},
		Subject: w, DataHash: w.dataHash(), Candidates: full, Generator: w.generatorID(),
		Default: searched.Default(), Space: searched.Space(), Deterministic: limits.Deterministic, Weight: w.Weight, asWritten: asWritten,
	}
	if w.Kernel != nil {
		p.Candidates = listedOnly{full, p}
	}
	return p, nil
}

// Problem is the name, sizes and types that the workload's results are stored under.
func (w *Workload) Problem() store.Problem {
	p := store.Problem{Workload: w.Graph.Name(), Sizes: store.Sizes{}, Types: store.Types{}}
	for _, size := range w.Graph.Sizes() {
		p.Sizes[size.Name] = size.Value
	}
	for name, elem := range w.Graph.Types() {
		p.Types[name] = elem.String()
	}
	return p
}

func (w *Workload) dataHash() string {
	if len(w.Inputs) == 0 {
		return ""
	}
	hash := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(w.Inputs)) {
		fmt.Fprintf(hash, "%q %s\n", name, w.Inputs[name])
		hash.Write(w.Inputs[name].Data)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}
