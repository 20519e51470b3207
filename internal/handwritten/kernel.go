// Package handwritten describes a user's own CUDA or C kernel, whose knobs are macros.
//
// A [Declaration] comes from a T1 file or a workload file, and [New] checks it and reads the files
// that it names. The arguments are the inputs and outputs of a graph, so that everything which places,
// guards and checks a generated kernel's tensors serves here too. An output whose right value the graph
// does not know updates an input, which holds its starting values, with a mere copy. Package variant
// makes a program of each schedule.
package handwritten

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
)

// Declaration is what the user says about a kernel.
type Declaration struct {
	Graph *graph.Graph
	// Folder is where File and other relative paths start.
	Folder, File, Name string
	Language           string // cuda, c or c++; empty to go by the file's extension
	Options            []string
	Arguments          []Argument

	Scope *t1.Scope
	Space *space.Space
	// Wishes are the default values that were given.
	Wishes space.Schedule
	Launch Launch
	// KernelTunerMacros asks for what Kernel Tuner defines besides the knobs.
	KernelTunerMacros bool

	// Fills, by name, are the inputs that are not random.
	Fills map[string]Fill
	// Expectations, by name, are the outputs that are not simply judged by the graph.
	Expectations map[string]Expectation
}

// Argument is an input, an output or a size of the graph.
type Argument struct {
	Name string
	// Passed puts it in the call, and Symbol in the CUDA variable of its name.
	Passed, Symbol bool
	// CType is a scalar's type in C, where its type in the graph does not say it all.
	CType string
}

// Launch is the geometry on CUDA. An empty expression is 1, or no shared memory.
type Launch struct {
	Grid, Block [3]t1.Expression
	SharedBytes t1.Expression
}

// Expectation is an answer whose values, if they are given, have not been made yet.
type Expectation struct {
	answer.Answer
	Fill Fill
}

// Kernel is a declaration that has been checked. Goroutines may share it.
type Kernel struct {
	Declaration
	// Source has the user's headers written into it.
	Source  string
	Default space.Schedule
	// Hash covers what decides whether results can be compared: all but the knobs' values, their constraints and the launch.
	Hash string

	geometry []t1.Formula
}

var (
	identifier = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	cxxName    = regexp.MustCompile(`^[A-Za-z_:][\w:]*(<[\w:<>,*+\- ()]*>)?$`)
	// breaksLine finds what would carry a macro's value over into the user's source.
	breaksLine = regexp.MustCompile(`[\x00-\x1f]|/\*|(\\|\?\?/)\s*$`)
)

// New checks a declaration, and reads its source.
func New(d Declaration) (*Kernel, error) {
	k := &Kernel{Declaration: d}
	steps := []func() error{k.findLanguage, k.checkNames, k.checkArguments, k.chooseDefault, k.compileLaunch, k.readSource, k.hash}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for _, size := range k.Graph.Sizes() { // the launch holds for these values alone
		k.Graph.Fix(&graph.Expr{Kind: graph.SizeRef, Name: size.Name})
	}
	return k, nil
}

// IsCUDA reports whether the kernel needs a GPU.
func (d *Declaration) IsCUDA() bool { return d.Language == "cuda" }

func (k *Kernel) checkNames() error {
	if !cxxName.MatchString(k.Name) {
		return fmt.Errorf("%q cannot be the kernel's name: give the name of its function, such as blur or filters::blur<float>", k.Name)
	}
	for _, knob := range k.Space.Knobs() {
		if !identifier.MatchString(knob.Name) {
			return fmt.Errorf("the knob %q cannot be a macro: name it with letters, digits and _", knob.Name)
		}
		for _, value := range knob.Values {
			if _, err := Macro(knob.Name, value); err != nil {
				return err
			}
		}
	}
	return nil
}

// Macro spells a knob's value for the preprocessor.
func Macro(name string, value space.Value) (string, error) {
	if value == space.Bool(value.Bool()) {
		return fmt.Sprint(value.Int()), nil
	}
	if breaksLine.MatchString(value.String()) {
		return "", fmt.Errorf("the value %q of %s cannot be a macro's: write it on one line, without a comment or a final backslash", value, name)
	}
	return value.String(), nil
}

func (k *Kernel) checkArguments() error {
	for _, a := range k.Arguments {
		input := k.Input(a.Name)
		switch {
		case a.Symbol && !a.Passed && !k.IsCUDA():
			return fmt.Errorf("%s is for constant memory, which only CUDA has: pass it as an argument", a.Name)
		case a.Symbol && (input == nil || input.IsScalar() || k.IsWritten(input) || !identifier.MatchString(a.Name)):
			return fmt.Errorf("%q cannot go to constant memory: that takes a read-only array with the name of a __constant__ variable", a.Name)
		case input != nil && input.IsScalar() && input.Type() != input.Type().Computed():
			return fmt.Errorf("the scalar %s is a 16-bit float, which cannot be passed by value: pass a 32-bit one, and convert it in the kernel", a.Name)
		}
	}
	return nil
}

// Input is nil for the name of an output or a size.
func (d *Declaration) Input(name string) *graph.Value {
	if i := slices.IndexFunc(d.Graph.Inputs(), func(v *graph.Value) bool { return v.Name() == name }); i >= 0 {
		return d.Graph.Inputs()[i]
	}
	return nil
}

// IsWritten reports whether an output updates the input.
func (d *Declaration) IsWritten(input *graph.Value) bool {
	return slices.ContainsFunc(d.Graph.Aliases(), func(a graph.Alias) bool { return d.Graph.Inputs()[a.Input] == input })
}

// Write makes an input one that the kernel writes, and an output of the same name.
func (d *Declaration) Write(input *graph.Value, e Expectation) error {
	copied, err := d.Graph.Reshape(input, input.Shape()...)
	if err == nil {
		_, err = d.Graph.AddUpdate(input.Name(), copied, input)
	}
	d.Expectations[input.Name()] = e
	return err
}

// chooseDefault grants each wish, or else a knob's first value, unless that leaves no valid schedule.
// Real files have defaults that break their own conditions.
func (k *Kernel) chooseDefault() error {
	left := k.Space
	for _, given := range []bool{true, false} {
		for _, knob := range left.Knobs() {
			wish := knob.Values[0]
			if given {
				resolved, _ := k.Space.Resolve(space.Schedule{knob.Name: k.Wishes[knob.Name]})
				if _, wished := k.Wishes[knob.Name]; !wished || resolved == nil || !slices.Contains(knob.Values, resolved[knob.Name]) {
					continue
				}
				wish = resolved[knob.Name]
			}
			if narrowed, err := left.Narrow(knob.Name, []space.Value{wish}); err == nil {
				left = narrowed
			}
		}
	}
	for k.Default = range left.All() {
		break
	}
	return nil
}

// hash also finds the data files that are missing or of the wrong size.
func (k *Kernel) hash() error {
	digest := sha256.New()
	fmt.Fprintf(digest, "%s %q %q %q %q %v %q\n", k.Graph.Hash(), k.Language, k.Name, k.Source, k.Options, k.Arguments, slices.Sorted(maps.Keys(k.Default)))
	for _, input := range k.Graph.Inputs() {
		fill, err := k.Fills[input.Name()].fingerprint(k.Graph, input)
		if err != nil {
			return fmt.Errorf("the data of %s: %w", input.Name(), err)
		}
		fmt.Fprintln(digest, input.Default(), fill)
	}
	for i, output := range k.Graph.Outputs() {
		e := k.Expectations[k.Graph.OutputName(i)]
		fill, err := e.Fill.fingerprint(k.Graph, output)
		if err != nil {
			return fmt.Errorf("the reference of %s: %w", k.Graph.OutputName(i), err)
		}
		if fmt.Fprintln(digest, e.Source, e.WriteOnly, *cmp.Or(e.Tolerance, &answer.Tolerance{Total: -1}), fill); e.Source == answer.Baseline {
			fmt.Fprintln(digest, k.Default)
		}
	}
	k.Hash = fmt.Sprintf("%x", digest.Sum(nil)[:16])
	return nil
}

// Inputs adds the declared data to what the user gave. The rest is left to be random.
func (k *Kernel) Inputs(ctx context.Context, given map[string]*tensor.Tensor) (map[string]*tensor.Tensor, error) {
	inputs := map[string]*tensor.Tensor{}
	maps.Copy(inputs, given)
	for _, input := range k.Graph.Inputs() {
		if fill, declared := k.Fills[input.Name()]; declared && inputs[input.Name()] == nil {
			values, err := fill.make(ctx, k.Graph, input)
			if err == nil {
				inputs[input.Name()], err = tensor.Conform(k.Graph, input, values)
			}
			if err != nil {
				return nil, fmt.Errorf("the data of %s: %w", input.Name(), err)
			}
		}
	}
	return inputs, nil
}

// Answers has one for each output, given what Inputs returned.
func (k *Kernel) Answers(ctx context.Context, inputs map[string]*tensor.Tensor) ([]answer.Answer, error) {
	var random []string
	for _, input := range k.Graph.Inputs() {
		if name := input.Name(); inputs[name] == nil && !input.IsScalar() && !k.Expectations[name].WriteOnly {
			random = append(random, name)
		}
	}
	answers := make([]answer.Answer, len(k.Graph.Outputs()))
	for i, output := range k.Graph.Outputs() {
		name := k.Graph.OutputName(i)
		e := k.Expectations[name]
		if answers[i] = e.Answer; e.Source != answer.Given {
			continue
		}
		if len(random) > 0 {
			return nil, fmt.Errorf("%s has a fixed reference, but %s would be random: declare the data that the reference was made from, or add --in %s=FILE.npy",
				name, strings.Join(random, " and "), random[0])
		}
		var err error
		if answers[i].Want, err = e.Fill.make(ctx, k.Graph, output); err != nil {
			return nil, fmt.Errorf("the reference of %s: %w", name, err)
		}
	}
	return answers, nil
}
