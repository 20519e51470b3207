package cut

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads/internal/language"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

// class says how a step may share a kernel.
type class int

const (
	alias     class = iota // the same memory with another shape
	view                   // one operand read at other places, which each reader does for itself
	pointwise              // reads its operands at its own place
	gather                 // reads its operands at other places, and is worth storing
	reduction
	product
)

// step is one expression of the workload language, in which values stand as their String.
type step struct {
	class    class
	text     string
	operands []*value
	result   *value
	node     *onnx.Node
	position int
	// aligned marks an alias or a view that only reorders axes, or adds or drops those of extent 1.
	aligned bool
	// softmax marks the last step of a softmax along the last axis.
	softmax bool
	// ranges keeps the test data of an operand where the step has a meaning.
	ranges map[*value]string

	readers []*step
	group   *group
}

var placeholder = regexp.MustCompile(`\$\d+\$`)

func (t *translator) valueAt(mark string) *value {
	id, _ := strconv.Atoi(strings.Trim(mark, "$"))
	return t.values[id]
}

// spell is the text of s with names for its operands.
func (s *step) spell(name func(*value) string) string {
	return placeholder.ReplaceAllStringFunc(s.text, func(mark string) string {
		return name(s.operands[slices.IndexFunc(s.operands, func(v *value) bool { return v.String() == mark })])
	})
}

// emit adds a step. It gives a constant instead if the operands are constant, or the result has no element.
func (c *call) emit(kind class, format string, args ...any) *value {
	s := c.newStep(kind, fmt.Sprintf(format, args...))
	g, err := c.graphOf(s)
	if err != nil {
		c.refuse("%s", withoutPosition(err))
	}
	dtype, shape := resultOf(g)
	if tensor.Count(shape) == 0 {
		return c.known(tensor.New(dtype, shape...))
	}
	if !slices.ContainsFunc(s.operands, func(v *value) bool { return !v.isConstant() }) {
		folded := c.constant(dtype, shape, func() (*tensor.Tensor, error) { return c.evaluate(g, s.operands) })
		folded.trained = slices.ContainsFunc(s.operands, func(v *value) bool { return v.trained && v.dtype.IsFloat() })
		return folded
	}
	if kind == pointwise {
		s = c.withLiterals(s, dtype, shape)
	}
	s.result, s.position = c.newValue(dtype, shape), len(c.steps)
	s.result.step, c.steps = s, append(c.steps, s)
	return s.result
}

func (c *call) newStep(kind class, text string) *step {
	s := &step{class: kind, text: text, node: c.node}
	for _, mark := range placeholder.FindAllString(text, -1) {
		if v := c.valueAt(mark); !slices.Contains(s.operands, v) {
			s.operands = append(s.operands, v)
		}
	}
	return s
}

// withLiterals writes single constants as numbers, unless that would change the result's type or shape.
func (c *call) withLiterals(s *step, dtype graph.DType, shape []int64) *step {
	shorter := c.newStep(s.class, s.spell(func(v *value) string {
		if v.isConstant() && v.count() == 1 && !v.trained {
			return literal(c.data(v))
		}
		return v.String()
	}))
	if g, err := c.graphOf(shorter); err == nil {
		if gotType, gotShape := resultOf(g); gotType == dtype && slices.Equal(gotShape, shape) {
			return shorter
		}
	}
	return s
}

// graphOf is the workload that holds s alone.
func (t *translator) graphOf(s *step) (*graph.Graph, error) {
	var text strings.Builder
	for i, v := range s.operands {
		text.WriteString(declare(fmt.Sprint("x", i), v, ""))
	}
	fmt.Fprintf(&text, "output(\"y\", %s)\n", s.spell(func(v *value) string { return fmt.Sprint("x", slices.Index(s.operands, v)) }))
	if g := t.graphs[text.String()]; g != nil {
		return g, nil
	}
	g, _, err := language.Run(t.ctx, language.File{Path: "step", Text: text.String()}, io.Discard)
	t.graphs[text.String()] = g
	return g, err
}

func declare(name string, v *value, limits string) string {
	if limits != "" {
		limits = ", range=" + limits
	}
	return fmt.Sprintf("%s = input(%[1]q, %s, %s%s)\n", name, v.dtype, list(v.shape), limits)
}

func resultOf(g *graph.Graph) (graph.DType, []int64) {
	result := g.Outputs()[0]
	return result.Type(), tensor.Extents(g, result.Shape())
}

func withoutPosition(err error) string {
	if positioned := new(graph.Error); errors.As(err, &positioned) {
		err = positioned.Err
	}
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (t *translator) evaluate(g *graph.Graph, operands []*value) (*tensor.Tensor, error) {
	var args reference.Args
	for _, v := range operands {
		data, err := v.load()
		if err != nil {
			return nil, err
		}
		args.Inputs = append(args.Inputs, data)
	}
	result, err := reference.Evaluate(t.ctx, g, args)
	if err != nil {
		return nil, err
	}
	return result.Outputs[0].Want, nil
}

// within keeps the test data for operand to a range, if v is made by a step and the operand's type holds the range.
func (v *value) within(operand *value, lo float64, hi int64) *value {
	holds := operand.dtype.IsFloat() || operand.dtype.Bytes() >= 4 && lo == math.Trunc(lo) && hi <= math.MaxInt32
	if v.step != nil && holds && lo < float64(hi) {
		v.step.ranges = map[*value]string{operand: fmt.Sprintf("(%v, %d)", lo, hi)}
	}
	return v
}

func list(numbers []int64) string { return tensor.FormatIndex(numbers) }

// literal spells the first element of data.
func literal(data *tensor.Tensor) string {
	switch {
	case data.Type == graph.Bool && data.Int(0) != 0:
		return "True"
	case data.Type == graph.Bool:
		return "False"
	case !data.Type.IsFloat():
		return strconv.FormatInt(data.Int(0), 10)
	case data.Type == graph.F64:
		return number(data.Float(0), 64)
	}
	return number(data.Float(0), 32)
}

func number(x float64, bits int) string {
	text := strings.TrimPrefix(strings.ToLower(strconv.FormatFloat(x, 'g', -1, bits)), "+")
	if x == math.Trunc(x) && !strings.ContainsAny(text, "ei") {
		return text + ".0"
	}
	return text
}
