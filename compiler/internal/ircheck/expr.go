package ircheck

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

func validType(t ir.Type) error {
	switch {
	case t.Elem < graph.Bool || t.Elem > graph.Index || t.Lanes < 1:
		return fmt.Errorf("there is no type %d of %d lanes", t.Elem, t.Lanes)
	case t.Elem != t.Elem.Computed():
		return fmt.Errorf("%s is for buffers only", t.Elem)
	}
	return nil
}

// typed checks e, which plays the given role and must be of type want.
func (c *checker) typed(e *ir.Expr, want ir.Type, role string) error {
	if err := first(c.expr(e), validType(want)); err != nil || e.Type == want {
		return err
	}
	return fmt.Errorf("%s has type %s, not %s", role, irtext.PrintType(e.Type), irtext.PrintType(want))
}

func (c *checker) expr(e *ir.Expr) error {
	if e == nil {
		return errors.New("an expression is missing")
	}
	if err := validType(e.Type); err != nil {
		return err
	}
	switch {
	case e.Op == ir.Load:
		if err := c.access(e.Access()); err != nil || e.Type.Elem == e.Buffer.Elem.Computed() {
			return err
		}
		return fmt.Errorf("a load of %s has type %s", e.Buffer.Name, e.Type.Elem)
	case e.Buffer != nil || e.Mask != nil || e.Var != nil && e.Op != ir.Ref:
		return errors.New("an operation has a buffer, mask or variable that it does not use")
	case e.Op == ir.Ref:
		if err := c.use(ir.Param{Var: e.Var}); err != nil || e.Type == e.Var.Type {
			return err
		}
		return fmt.Errorf("%s is read as another type than its own", e.Var.Name)
	}
	for _, arg := range e.Args {
		if err := c.expr(arg); err != nil {
			return err
		}
	}
	if fault := operationFault(e); fault != "" {
		return fmt.Errorf("%s: %s", irtext.PrintExpr(e), fault)
	}
	return nil
}

func (c *checker) access(a ir.Access) error {
	if err := c.use(ir.Param{Buffer: a.Buffer}); err != nil {
		return err
	}
	b := a.Buffer
	switch {
	case slices.Contains(a.Index, nil):
		return fmt.Errorf("an index of %s is missing", b.Name)
	case len(a.Index) != len(b.Shape):
		return fmt.Errorf("%s has rank %d but %d indices", b.Name, len(b.Shape), len(a.Index))
	case len(b.Shape) == 0 && a.Lanes != b.Lanes, a.Lanes < 1:
		return fmt.Errorf("%s cannot be accessed with %d lanes", b.Name, a.Lanes)
	case b.Memory == ir.Register && a.Mask != nil:
		return fmt.Errorf("the register %s is accessed under a mask", b.Name)
	}
	indexType := ir.IndexType
	if a.Scattered() {
		indexType.Lanes = a.Lanes
	}
	for _, index := range a.Index {
		if err := c.typed(index, indexType, "an index"); err != nil {
			return fmt.Errorf("%s: %w", b.Name, err)
		}
	}
	if a.Mask == nil {
		return nil
	}
	return c.typed(a.Mask, ir.Type{Elem: graph.Bool, Lanes: a.Lanes}, "the mask")
}

// operationFault says what is wrong with e, whose operands are sound, or is empty.
func operationFault(e *ir.Expr) string {
	want, ok := operandTypes(e)
	if !ok {
		return "it cannot give type " + irtext.PrintType(e.Type)
	}
	if len(want) != len(e.Args) {
		return fmt.Sprintf("it has %d operands, not %d", len(e.Args), len(want))
	}
	for i, arg := range e.Args {
		if arg.Type != want[i] {
			return fmt.Sprintf("operand %d has type %s, not %s", i+1, irtext.PrintType(arg.Type), irtext.PrintType(want[i]))
		}
	}
	switch e.Op {
	case ir.Const:
		if !representable(e) {
			return "the constant does not fit type " + e.Type.Elem.String()
		}
	case ir.Lane:
		if e.Int < 0 || e.Int >= int64(want[0].Lanes) {
			return "there is no such lane"
		}
	case ir.Permute:
		for _, pick := range e.Args[2:] {
			if lane, ok := pick.ConstInt(); !ok || lane < 0 || lane >= 2*int64(want[0].Lanes) {
				return "there is no such lane"
			}
		}
	}
	return ""
}

// operandTypes is what the operands of e must be, if its operation can give its type at all.
func operandTypes(e *ir.Expr) (want []ir.Type, possible bool) {
	t, lead := e.Type, e.Type
	if len(e.Args) > 0 {
		lead = e.Args[0].Type
	}
	one, two := []ir.Type{t}, []ir.Type{t, t}
	scalar, source := ir.Type{Elem: t.Elem, Lanes: 1}, ir.Type{Elem: t.Elem, Lanes: lead.Lanes}
	operand := ir.Type{Elem: lead.Elem, Lanes: t.Lanes}
	switch e.Op {
	case ir.Const:
		return nil, t.Lanes == 1
	case ir.Cast:
		return []ir.Type{operand}, true
	case ir.Select:
		if lead.Lanes == 1 {
			return []ir.Type{ir.BoolType, t, t}, true
		}
		return []ir.Type{{Elem: graph.Bool, Lanes: t.Lanes}, t, t}, true
	case ir.Add, ir.Sub, ir.Mul, ir.FloorDiv, ir.Mod, ir.Pow, ir.Min, ir.Max:
		return two, true
	case ir.Div, ir.Gap:
		return two, t.Elem.IsFloat()
	case ir.Quot, ir.Rem:
		return two, t.Elem.IsInteger()
	case ir.And, ir.Or:
		return two, !t.Elem.IsFloat()
	case ir.Eq, ir.Ne, ir.Lt, ir.Le:
		return []ir.Type{operand, operand}, t.Elem == graph.Bool
	case ir.Not:
		return one, !t.Elem.IsFloat()
	case ir.Neg, ir.Abs, ir.Floor:
		return one, true
	case ir.Exp, ir.Decay, ir.Weight, ir.Log, ir.Sqrt, ir.Rsqrt, ir.Tanh, ir.Erf, ir.Sigmoid, ir.Gate, ir.Sin, ir.Cos, ir.Pin:
		return one, t.Elem.IsFloat()
	case ir.RoundF16, ir.RoundBF16:
		return one, t.Elem == graph.F32
	case ir.Words:
		return []ir.Type{{Elem: lead.Elem, Lanes: t.Lanes * ir.InWord(lead.Elem)}}, t.Elem == graph.I32 && slices.Contains([]graph.DType{graph.F32, graph.I8, graph.U8}, lead.Elem)
	case ir.PairBF16:
		half := ir.Type{Elem: graph.F32, Lanes: t.Lanes}
		return []ir.Type{half, half}, t.Elem == graph.I32
	case ir.DotBF16:
		word := ir.Type{Elem: graph.I32, Lanes: t.Lanes}
		return []ir.Type{word, word}, t.Elem == graph.F32
	case ir.DotI16, ir.DotBytes:
		return two, t.Elem == graph.I32
	case ir.Random:
		word := ir.Type{Elem: graph.I64, Lanes: 1}
		return []ir.Type{word, word, ir.IndexType}, t.Elem == graph.F32
	case ir.Splat:
		return []ir.Type{scalar}, true
	case ir.Ramp:
		return []ir.Type{scalar, scalar}, t.Elem == graph.Index
	case ir.Pack:
		return slices.Repeat([]ir.Type{scalar}, t.Lanes), true
	case ir.Permute:
		return append([]ir.Type{source, source}, slices.Repeat([]ir.Type{ir.IndexType}, t.Lanes)...), true
	case ir.Pick:
		table := ir.Type{Elem: t.Elem, Lanes: source.Lanes}
		return []ir.Type{table, {Elem: graph.I32, Lanes: t.Lanes}}, t.Lanes > 1 && (table == t && t.Elem == graph.F32 || len(e.Args) > 0 && e.Args[0].Op == ir.Load)
	case ir.Funnel:
		return []ir.Type{t, t, ir.IndexType}, t.Lanes > 1
	case ir.Lane, ir.FoldAdd, ir.FoldMin, ir.FoldMax:
		return []ir.Type{source}, t.Lanes == 1
	}
	return nil, false
}

func representable(e *ir.Expr) bool {
	switch e.Type.Elem {
	case graph.Bool:
		return e.Int == 0 || e.Int == 1
	case graph.I8:
		return e.Int >= math.MinInt8 && e.Int <= math.MaxInt8
	case graph.U8:
		return e.Int >= 0 && e.Int <= math.MaxUint8
	case graph.I32:
		return e.Int >= math.MinInt32 && e.Int <= math.MaxInt32
	case graph.F32:
		return math.IsNaN(e.Float) || float64(float32(e.Float)) == e.Float
	}
	return true
}
