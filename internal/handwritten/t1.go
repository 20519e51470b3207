package handwritten

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
)

// sizeNames are what the entries of ProblemSize are stored and set as.
var sizeNames = []string{"problem_size_x", "problem_size_y", "problem_size_z"}

// translator turns a T1 problem into a declaration.
type translator struct {
	Declaration
	problem  *t1.Problem
	set      map[string]string
	settable []string
}

// FromT1 reads the text of a T1 file. Set replaces entries of ProblemSize and the values of
// scalars; settable lists the names that it may use.
func FromT1(path, text string, set map[string]string) (k *Kernel, settable []string, err error) {
	sizes := map[int]int64{}
	for axis, name := range sizeNames {
		if value, isSet := set[name]; isSet {
			if sizes[axis], err = strconv.ParseInt(strings.TrimSpace(value), 10, 64); err != nil {
				return nil, nil, fmt.Errorf("size %q is set to %q; it must be a whole number", name, value)
			}
		}
	}
	p, err := t1.Parse(text, sizes)
	if err != nil {
		return nil, nil, err
	}
	t := &translator{problem: p, set: set, Declaration: Declaration{
		Graph:  graph.New(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))),
		Folder: filepath.Dir(path), File: strings.TrimSpace(p.Kernel.KernelFile), Name: strings.TrimSpace(p.Kernel.KernelName),
		Language: p.Kernel.Language, Options: p.Kernel.CompilerOptions,
		Scope: p.Scope, Space: p.Space, Wishes: p.Defaults, Launch: Launch{SharedBytes: p.Kernel.SharedMemory},
		Fills: map[string]Fill{}, Expectations: map[string]Expectation{},
	}}
	for _, step := range []func() error{t.findLanguage, t.declareSizes, t.declareArguments, t.declareLaunch} {
		if err := step(); err != nil {
			return nil, nil, err
		}
	}
	k, err = New(t.Declaration)
	return k, t.settable, err
}

func (t *translator) declareSizes() error {
	if len(t.problem.ProblemSize) > len(sizeNames) {
		return errors.New("ProblemSize has more than three entries: give one for each axis of the launch")
	}
	for axis, size := range t.problem.ProblemSize {
		if size != space.Int(size.Int()) {
			continue
		}
		if _, err := t.Graph.Size(sizeNames[axis], size.Int()); err != nil {
			return fmt.Errorf("ProblemSize: %w", err)
		}
		t.settable = append(t.settable, sizeNames[axis])
	}
	return nil
}

// declareLaunch tells the dialects apart. Kernel Tuner's files also have a GlobalSize, which is often wrong.
func (t *translator) declareLaunch() error {
	spec := t.problem.Kernel
	divisors := [3][]t1.Expression{spec.GridDivX, spec.GridDivY, spec.GridDivZ}
	t.KernelTunerMacros = t.problem.ProblemSize != nil && (spec.GridDivX != nil || t.Scope.HasKnob("block_size_x") || spec.GlobalSize.X == "")
	t.Launch.Block = [3]t1.Expression{spec.LocalSize.X, spec.LocalSize.Y, spec.LocalSize.Z}
	switch {
	case !t.IsCUDA():
	case t.KernelTunerMacros:
		t.divideProblem(divisors)
	case spec.GlobalSize.X == "":
		return errors.New("the launch has no size: give ProblemSize and GridDivX, or GlobalSize and LocalSize")
	default:
		return t.takeGlobalSize(spec)
	}
	return nil
}

func (t *translator) divideProblem(divisors [3][]t1.Expression) {
	for axis, fallback := range []t1.Expression{"256", "1", "1"} {
		block := &t.Launch.Block[axis]
		if usual := t1.Expression("block_size_" + "xyz"[axis:axis+1]); t.Scope.HasKnob(string(usual)) {
			*block = usual
		} else if *block == "" || *block == usual {
			*block = fallback
		}
		if axis >= len(t.problem.ProblemSize) {
			continue
		}
		if divisors[axis] == nil {
			divisors[axis] = []t1.Expression{*block}
		}
		factors := []string{"1"}
		for _, divisor := range divisors[axis] {
			if _, err := t.Scope.Formula(divisor); err != nil && strings.HasPrefix(string(divisor), "block_size_") && len(divisor) == len("block_size_x") {
				divisor = *block
			}
			factors = append(factors, "("+string(divisor)+")")
		}
		t.Launch.Grid[axis] = t1.Expression(fmt.Sprintf("(%s) / (%s)", t.problem.ProblemSize[axis], strings.Join(factors, " * ")))
	}
}

func (t *translator) takeGlobalSize(spec t1.Kernel) error {
	unit, err := choose("GlobalSizeType", cmp.Or(spec.GlobalSizeType, "CUDA"), "CUDA", "Vulkan", "OpenCL")
	t.Launch.Grid = [3]t1.Expression{spec.GlobalSize.X, spec.GlobalSize.Y, spec.GlobalSize.Z}
	for axis, threads := range t.Launch.Grid {
		if unit == "OpenCL" && threads != "" {
			t.Launch.Grid[axis] = "(" + threads + ") / (" + cmp.Or(t.Launch.Block[axis], "1") + ")"
		}
	}
	return err
}

// choose finds a word among choices, in any letter case.
func choose(key, word string, choices ...string) (string, error) {
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, strings.TrimSpace(word)) }); i >= 0 {
		return choices[i], nil
	}
	return "", fmt.Errorf("the %s %q is not supported: use one of %s", key, word, strings.Join(choices, ", "))
}
