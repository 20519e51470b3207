package cut

import (
	"fmt"
	"maps"
	"slices"

	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

// operator translates a node, and gives its outputs.
type operator func(c *call) []*value

var operators = map[string]operator{}

func single(f func(c *call) *value) operator {
	return func(c *call) []*value { return []*value{f(c)} }
}

func init() {
	for _, table := range []map[string]func(*call) *value{
		elementwiseOperators(), constantOperators, layoutOperators, indexOperators, productOperators, reductionOperators(), windowOperators, normOperators,
	} {
		for name, f := range table {
			operators[name] = single(f)
		}
	}
	operators["Split"], operators["Dropout"] = (*call).split, (*call).dropout
	operators["LayerNormalization"], operators["Attention"] = (*call).layerNorm, (*call).attention
}

// call is the translation of one node. Its methods give up by panicking with a stop, which attempt catches.
type call struct {
	*translator
	node   *onnx.Node
	opset  int64
	inputs []*value
	// The attributes and inputs that the translation has looked at.
	seenAttributes map[string]bool
	seenInputs     map[int]bool
}

type stop struct{ error }

// refusal says why a node is left out. A misfit is a node that could not run on these shapes anywhere.
type refusal struct {
	reason string
	misfit bool
}

func (r refusal) Error() string { return r.reason }

func newCall(t *translator, node *onnx.Node, inputs []*value) *call {
	return &call{t, node, t.model.Opset, inputs, map[string]bool{"consumed_inputs": true}, map[int]bool{}}
}

func (c *call) attempt(f func() []*value) (results []*value, err error) {
	defer func() {
		switch reason := recover().(type) {
		case nil:
		case stop:
			err = reason.error
		default:
			panic(reason)
		}
	}()
	return f(), nil
}

func (c *call) refuse(format string, args ...any) {
	panic(stop{refusal{reason: fmt.Sprintf(format, args...)}})
}

// need refuses a node that breaks a rule of its operator.
func (c *call) need(holds bool, what string) {
	if !holds {
		c.refuse("it needs %s", what)
	}
}

func (c *call) translate() []*value {
	translation := operators[c.node.Operator]
	if translation == nil {
		c.refuse("not supported")
	}
	results := translation(c)
	for _, name := range slices.Sorted(maps.Keys(c.node.Attributes)) {
		if !c.seenAttributes[name] {
			c.refuse("its attribute %q is not supported", name)
		}
	}
	for i, input := range c.inputs {
		if input != nil && !c.seenInputs[i] {
			c.refuse("its input number %d is not supported", i+1)
		}
	}
	for i, name := range c.node.Outputs {
		if name != "" && i >= len(results) {
			c.refuse("its output number %d is not supported", i+1)
		}
	}
	return results
}

func (c *call) has(i int) bool { return i < len(c.inputs) && c.inputs[i] != nil }

// shaped is an input whose elements the node does not read.
func (c *call) shaped(i int) *value {
	c.need(c.has(i), fmt.Sprint("an input number ", i+1))
	if c.seenInputs[i] = true; c.inputs[i].lostAt != "" {
		c.refuse("shapes are unknown after %s", c.inputs[i].lostAt)
	}
	return c.inputs[i]
}

func (c *call) in(i int) *value {
	v := c.shaped(i)
	if v.dtype == 0 {
		c.refuse("kernels lack the type of its input")
	}
	return v
}

// ranked is an input with at least this many axes.
func (c *call) ranked(i, axes int) *value {
	c.need(c.in(i).rank() >= axes, fmt.Sprintf("an input with %d axes or more", axes))
	return c.in(i)
}

func (c *call) all() []*value {
	inputs := make([]*value, max(len(c.inputs), 1))
	for i := range inputs {
		inputs[i] = c.in(i)
	}
	return inputs
}

func (c *call) data(v *value) *tensor.Tensor {
	if !v.isConstant() {
		c.refuse("a shape, axis or setting of it depends on the data")
	}
	data, err := v.load()
	if err != nil {
		panic(stop{err})
	}
	return data
}

func (c *call) scalar(i int) *tensor.Tensor {
	c.need(c.in(i).count() == 1, fmt.Sprint("a single number as its input number ", i+1))
	return c.data(c.in(i))
}

func (c *call) attribute(name string) *onnx.Attribute {
	if c.seenAttributes[name] = true; c.node.Attributes[name] == nil {
		return &onnx.Attribute{}
	}
	return c.node.Attributes[name]
}

// ignore accepts attributes that do not change the result.
func (c *call) ignore(names ...string) {
	for _, name := range names {
		c.attribute(name)
	}
}

func (c *call) int(name string, fallback int64) int64 {
	return append(slices.Clip(c.attribute(name).Ints), fallback)[0]
}

func (c *call) flag(name string) bool { return c.int(name, 0) != 0 }

// float spells an attribute as a literal.
func (c *call) float(name string, fallback float64) string {
	return number(append(slices.Clip(c.attribute(name).Floats), fallback)[0], 32)
}

// choice is a text attribute, which must be one of those given. The first is the default.
func (c *call) choice(name string, supported ...string) string {
	text := c.attribute(name).Text
	if text == "" {
		return supported[0]
	}
	if !slices.Contains(supported, text) {
		c.refuse("its %s %q is not supported", name, text)
	}
	return text
}

// ints is a list that old opsets give as an attribute, and new ones as input i.
func (c *call) ints(name string, i int) []int64 {
	if !c.has(i) {
		return c.attribute(name).Ints
	}
	data := c.data(c.in(i))
	numbers := make([]int64, data.Len())
	for n := range numbers {
		numbers[n] = data.Int(int64(n))
	}
	return numbers
}

// axis counts a negative one from the end.
func (c *call) axis(axis int64, rank int) int {
	c.need(-int64(rank) <= axis && axis < int64(rank), "axes that its input has")
	return (int(axis) + rank) % rank
}

func (c *call) axes(given []int64, rank int) []int {
	var axes []int
	for _, axis := range given {
		c.need(!slices.Contains(axes, c.axis(axis, rank)), "axes that differ")
		axes = append(axes, c.axis(axis, rank))
	}
	return axes
}
