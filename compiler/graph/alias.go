package graph

import (
	"fmt"
	"slices"
)

// Alias says that the output at one position is written to the buffer of the input at another.
type Alias struct{ Output, Input int }

// AddUpdate lists result as the output called name, written over the input target or the input that target is a
// cast of. Every operation still reads the input's original values. It returns the value that became the output:
// result, or its cast to the input's type.
func (g *Graph) AddUpdate(name string, result, target *Value) (*Value, error) {
	if err := g.owns(result, target); err != nil {
		return nil, err
	}
	input := castSource(target)
	if !input.input {
		return nil, fmt.Errorf("output %q can only update an input, and %s is not one; keep the result of input() under a name of its own and alias that", name, target.label())
	}
	if err := g.checkOutput(name); err != nil {
		return nil, err
	}
	if err := g.checkUpdate(result, input); err != nil {
		return nil, err
	}
	for _, out := range g.outputs {
		if out.alias == input {
			return nil, fmt.Errorf("input %s is already updated by output %q", input.name, out.name)
		}
	}
	result, err := g.Cast(result, input.dtype)
	if err != nil {
		return nil, err
	}
	g.assumeShapes(result.shape, input.shape)
	g.outputs = append(g.outputs, output{name, result, input, g.position})
	g.changed()
	return result, nil
}

func (g *Graph) checkUpdate(result, input *Value) error {
	switch {
	case g.isOutput(result):
		return fmt.Errorf("%s is already an output, so it cannot also update %s", result.label(), input.name)
	case result.scalar || input.scalar:
		return fmt.Errorf("%s cannot update %s in place: both must be tensors, not scalars", result.label(), input.name)
	case !g.equalShapes(result.shape, input.shape):
		return fmt.Errorf("a result of shape %s cannot update %s of shape %s in place", g.ShapeString(result.shape), input.name, g.ShapeString(input.shape))
	}
	return nil
}

// castSource looks through elementwise casts.
func castSource(v *Value) *Value {
	for op := v.Def(); op != nil && len(op.bodies) == 1; op = v.Def() {
		body := op.bodies[0]
		if body.Kind != Cast || body.Args[0].Kind != Read {
			break
		}
		source := op.operands[body.Args[0].Operand]
		inPlace := slices.EqualFunc(body.Args[0].Args, op.axes, func(e *Expr, axis *Axis) bool { return e.Axis == axis })
		if !inPlace || !slices.EqualFunc(source.shape, v.shape, identical) {
			break
		}
		v = source
	}
	return v
}

// AliasedInput gives the position of the input that the output at outputPosition updates.
func (g *Graph) AliasedInput(outputPosition int) (inputPosition int, ok bool) {
	if alias := g.outputs[outputPosition].alias; alias != nil {
		return slices.Index(g.inputs, alias), true
	}
	return 0, false
}

// Aliases lists the outputs that update an input, in order.
func (g *Graph) Aliases() []Alias {
	var aliases []Alias
	for out := range g.outputs {
		if in, ok := g.AliasedInput(out); ok {
			aliases = append(aliases, Alias{out, in})
		}
	}
	return aliases
}
