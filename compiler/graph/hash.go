package graph

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
)

// Hash identifies what the graph computes and how it is called. It does not depend on the graph's name, on
// positions, dead operations, the names of intermediates and axes, or the values of sizes and scalars.
func (g *Graph) Hash() string {
	digest := sha256.New()
	h := hasher{out: digest, values: map[*Value]int{}, axes: map[*Axis]int{}, forms: map[string]int{}, numbers: map[*Expr]int{}}
	for _, v := range g.inputs {
		fmt.Fprintf(digest, "input %q %s\n", v.name, h.layout(v))
		if v.lo != nil {
			fmt.Fprintf(digest, "range %v\n", h.exprs([]*Expr{v.lo, v.hi}))
		}
	}
	for _, op := range g.Ops() {
		// Operations may share axes and expressions by accident of how they were built, which must not show.
		h.axes, h.numbers = map[*Axis]int{}, map[*Expr]int{}
		fmt.Fprintf(digest, "op %v %v %v %v\n", h.valueNumbers(op.operands), h.domain(op.axes), h.exprs(op.bodies), h.valueNumbers(op.results))
	}
	for i, out := range g.outputs {
		input, aliased := g.AliasedInput(i)
		fmt.Fprintf(digest, "output %q %s %d %t\n", out.name, h.layout(out.value), input, aliased)
	}
	return hex.EncodeToString(digest.Sum(nil)[:16])
}

// hasher numbers everything in order of first appearance. Expressions of one form get one number, shared or not.
type hasher struct {
	out     io.Writer
	values  map[*Value]int
	axes    map[*Axis]int
	forms   map[string]int
	numbers map[*Expr]int
}

func numberOf[K comparable](numbers map[K]int, key K) int {
	if numbers[key] == 0 {
		numbers[key] = len(numbers) + 1
	}
	return numbers[key]
}

func (h *hasher) valueNumbers(values []*Value) (numbers []int) {
	for _, v := range values {
		numbers = append(numbers, numberOf(h.values, v))
	}
	return numbers
}

func (h *hasher) layout(v *Value) string {
	return fmt.Sprintln(numberOf(h.values, v), v.dtype, v.scalar, h.exprs(v.shape), h.exprs(v.Strides()))
}

func (h *hasher) domain(axes []*Axis) (numbers []int) {
	for _, axis := range axes {
		numbers = append(numbers, numberOf(h.axes, axis), h.expr(axis.Extent))
	}
	return numbers
}

func (h *hasher) exprs(list []*Expr) (numbers []int) {
	for _, e := range list {
		numbers = append(numbers, h.expr(e))
	}
	return numbers
}

func (h *hasher) expr(e *Expr) int {
	if h.numbers[e] == 0 {
		axis := 0
		if e.Kind == AxisRef {
			axis = numberOf(h.axes, e.Axis)
		}
		form := fmt.Sprintf("%s %s %d %x %q %d %d %s %v %v\n", e.Kind, e.Type, e.Int, e.Float, e.Name, e.Operand, axis, e.Fold, h.domain(e.Axes), h.exprs(e.Args))
		if h.forms[form] == 0 {
			fmt.Fprint(h.out, form)
		}
		h.numbers[e] = numberOf(h.forms, form)
	}
	return h.numbers[e]
}
