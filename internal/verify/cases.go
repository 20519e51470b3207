// Package verify makes the test data for a graph, and judges a kernel's outputs.
//
// No one tolerance accepts every order of summation and also rejects one dropped
// element, so there are two probes. Random data checks accuracy, within the bound
// that package reference derives for each element. Small whole numbers, whose sums
// are exact in any order, check that every element is counted once.
package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

// Options choose the test data.
type Options struct {
	Seed int64
	// Inputs, by name, take the place of random data. Other scalars have their defaults.
	Inputs map[string]*tensor.Tensor
	// Special adds cases with NaN and infinities among the inputs.
	Special bool
	// Answers, for a handwritten kernel, has one for each output. Unless all are the graph's, there is one case.
	Answers []answer.Answer
}

// Case is the arguments of one call, and what it must give. Run a kernel on copies of Inputs.
type Case struct {
	Name        string
	Inputs      []*tensor.Tensor
	Key, Offset int64

	graph   *graph.Graph
	want    *reference.Result
	answers []answer.Answer
}

// ErrVerifiesNothing is wrapped by the refusal of a graph that has no usable reference.
var ErrVerifiesNothing = errors.New("it verifies nothing")

// Cases returns the checks for g. The first has random data, or the user's, and is the one to time.
func Cases(ctx context.Context, g *graph.Graph, options Options) ([]*Case, error) {
	m, err := newMaker(ctx, g, options)
	if err != nil {
		return nil, err
	}
	first, err := m.randomCase()
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(options.Answers, func(a answer.Answer) bool { return a.Source != answer.Graph }) {
		return []*Case{first}, first.takeAnswers(options.Answers)
	}
	cases := []*Case{first, m.wholeNumberCase(first)}
	if options.Special {
		cases = append(cases, m.specialCase(first, "NaN", math.NaN()), m.specialCase(first, "infinities", math.Inf(1), math.Inf(-1)))
	}
	cases = slices.DeleteFunc(cases, func(c *Case) bool { return c == nil })
	for _, c := range cases {
		if err := cmp.Or(ctx.Err(), c.takeAnswers(options.Answers)); err != nil {
			return nil, err
		}
	}
	return cases, nil
}

func givenInputs(g *graph.Graph, byName map[string]*tensor.Tensor) ([]*tensor.Tensor, error) {
	given, names := make([]*tensor.Tensor, len(g.Inputs())), namesOf(g.Inputs())
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		i := slices.Index(names, name)
		if i < 0 {
			return nil, fmt.Errorf("%s has no input %q; its inputs are: %s", g.Name(), name, strings.Join(names, ", "))
		}
		var err error
		if given[i], err = tensor.Conform(g, g.Inputs()[i], byName[name]); err != nil {
			return nil, err
		}
	}
	return given, nil
}

func namesOf(values []*graph.Value) (names []string) {
	for _, v := range values {
		names = append(names, v.Name())
	}
	return names
}

type maker struct {
	ctx   context.Context
	graph *graph.Graph
	given []*tensor.Tensor
	rng   *rand.Rand
}

func newMaker(ctx context.Context, g *graph.Graph, options Options) (*maker, error) {
	if err := CheckMemory(g); err != nil {
		return nil, err
	}
	given, err := givenInputs(g, options.Inputs)
	return &maker{ctx: ctx, graph: g, given: given, rng: rand.New(rand.NewPCG(uint64(options.Seed), 0))}, err
}

func (m *maker) newCase(name string, inputs []*tensor.Tensor) (*Case, error) {
	args := reference.Args{Inputs: inputs, Key: int64(m.rng.Uint64()), Offset: m.rng.Int64N(1 << 40)}
	if err := checkIndices(m.ctx, m.graph, args); err != nil {
		return nil, err
	}
	want, err := reference.Evaluate(m.ctx, m.graph, args)
	return &Case{name, inputs, args.Key, args.Offset, m.graph, want, nil}, err
}

const givenData = "given data"

// randomInputs is the given inputs, and random ones for the rest.
func (m *maker) randomInputs() []*tensor.Tensor {
	inputs := slices.Clone(m.given)
	for i, v := range m.graph.Inputs() {
		if inputs[i] == nil {
			inputs[i] = m.random(v)
		}
	}
	return inputs
}

func (m *maker) randomCase() (*Case, error) {
	// A few elements can all be NaN by chance, so they are drawn again.
	const attempts, few = 4, 16
	name := "random data"
	if slices.ContainsFunc(m.given, func(t *tensor.Tensor) bool { return t != nil }) {
		name = givenData
	}
	for attempt := 1; ; attempt++ {
		c, err := m.newCase(name, m.randomInputs())
		if err != nil {
			return nil, err
		}
		i := slices.IndexFunc(c.want.Outputs, isVacuous)
		// On real data, one output that is all NaN may simply be the right answer.
		if i < 0 || name == givenData && slices.ContainsFunc(c.want.Outputs, func(o *reference.Output) bool { return o.Want.Len() > 0 && !isVacuous(o) }) {
			return c, nil
		}
		if attempt == attempts || c.want.Outputs[i].Want.Len() > few {
			return nil, c.refusal(i)
		}
	}
}

func isVacuous(o *reference.Output) bool {
	for i := range o.Want.Len() {
		if !math.IsNaN(o.Want.Float(i)) && !math.IsInf(o.Tolerance(i), 0) {
			return false
		}
	}
	return o.Want.Len() > 0
}

func (c *Case) refusal(output int) error {
	problem := "is all NaN"
	if !math.IsNaN(c.want.Outputs[output].Want.Float(0)) {
		problem = "is so sensitive to rounding that any answer could be right"
	}
	fix := "give the inputs a range=(lo, hi) on which the workload is well defined, or give real data with --in"
	if c.Name == givenData {
		fix = "give data on which the workload is well defined"
	}
	return fmt.Errorf("on %s, the reference for output %s %s, so %w: %s", c.Name, c.graph.OutputName(output), problem, ErrVerifiesNothing, fix)
}

// wholeNumberCase tries ever smaller data until the sums are exact. It is nil if none ever is.
func (m *maker) wholeNumberCase(first *Case) (best *Case) {
	if !slices.ContainsFunc(m.graph.Ops(), sumsFloats) {
		return nil
	}
	for _, scale := range wholeNumberScales {
		inputs := slices.Clone(first.Inputs)
		for i, v := range m.graph.Inputs() {
			if _, _, ranged := v.Range(); !v.IsScalar() && (v.Type().IsFloat() || v.Type().IsInteger() && !ranged && m.given[i] == nil) {
				inputs[i] = m.wholeNumbers(v, scale)
			}
		}
		c, err := m.newCase("small whole numbers", inputs)
		if err != nil || slices.ContainsFunc(c.want.Outputs, isVacuous) {
			break // the workload is not defined on such data
		}
		if c.want.ExactSums && (best == nil || !c.want.LargeSums) {
			best = c
		}
		if !c.want.LargeSums {
			break
		}
	}
	return best
}

func sumsFloats(op *graph.Op) bool {
	return slices.ContainsFunc(graph.Subexpressions(op.Bodies()...), func(e *graph.Expr) bool {
		return e.Kind == graph.Reduce && e.Fold == graph.Add && e.Type.IsFloat()
	})
}

// specialCase plants values in the float inputs. It is nil if there are none, or if indices come from them.
func (m *maker) specialCase(first *Case, name string, values ...float64) *Case {
	inputs := slices.Clone(first.Inputs)
	for i, v := range m.graph.Inputs() {
		if n := inputs[i].Len(); v.Type().IsFloat() && !v.IsScalar() && n > 0 {
			inputs[i] = inputs[i].Clone()
			places := []int64{0, n / 2, n - 1}
			for k, place := range m.rng.Perm(len(places))[:min(3, 1+n/8)] {
				inputs[i].SetFloat(inputs[i].Offset(places[place]), values[(i+k)%len(values)])
			}
		}
	}
	if slices.Equal(inputs, first.Inputs) {
		return nil
	}
	c, err := m.newCase(name, inputs)
	if err != nil {
		return nil
	}
	return c
}

// DataStrays reports whether the data that Cases would start from makes g read outside a tensor.
func DataStrays(ctx context.Context, g *graph.Graph, options Options) bool {
	if !slices.ContainsFunc(g.Inputs(), func(v *graph.Value) bool { return v.Type().IsInteger() }) {
		return false
	}
	m, err := newMaker(ctx, g, options)
	return err == nil && checkIndices(ctx, g, reference.Args{Inputs: m.randomInputs()}) != nil
}

// CheckIndices refuses inputs that would make g read outside a tensor.
func CheckIndices(g *graph.Graph, inputs []*tensor.Tensor) error {
	return checkIndices(context.Background(), g, reference.Args{Inputs: inputs})
}

func checkIndices(ctx context.Context, g *graph.Graph, args reference.Args) error {
	stray, err := reference.FindStray(ctx, g, args)
	if stray == nil {
		return err
	}
	target, source := stray.Tensor.Name(), strings.Join(namesOf(stray.Sources), ", ")
	if target == "" {
		target = "a computed tensor"
	}
	if source == "" {
		source = "computed data"
	}
	return fmt.Errorf("the index %d, taken from %s, is outside axis %d of %s, which has %d elements: correct the data, "+
		"or for random data declare the input with range=(0, %d)", stray.Index, source, stray.Axis, target, stray.Extent, stray.Extent)
}
