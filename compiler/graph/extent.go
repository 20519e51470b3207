package graph

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

func (e *Expr) isInt(n int64) bool { return e.Kind == Const && !e.Type.IsFloat() && e.Int == n }

// indexOp is arithmetic on the index type, tidied so that shapes such as h + 2 - 2 stay short.
func indexOp(kind Kind, x, y *Expr) *Expr {
	if x.Kind == Const && y.Kind == Const {
		if n, ok := intOp(kind, x.Int, y.Int); ok {
			return Int(n)
		}
	}
	small := func(e *Expr) bool { return e.Kind == Const && e.Int > -MaxElements && e.Int < MaxElements }
	signed := map[Kind]int64{Add: 1, Sub: -1}
	switch {
	case (kind == Add || kind == Sub) && y.isInt(0), (kind == Mul || kind == FloorDiv) && y.isInt(1):
		return x
	case kind == Add && x.isInt(0), kind == Mul && x.isInt(1):
		return y
	case signed[kind] != 0 && signed[x.Kind] != 0 && small(y) && small(x.Args[1]):
		offset := signed[x.Kind]*x.Args[1].Int + signed[kind]*y.Int
		if offset < 0 {
			return indexOp(Sub, x.Args[0], Int(-offset))
		}
		return indexOp(Add, x.Args[0], Int(offset))
	}
	return node(kind, Index, x, y)
}

func product(factors []*Expr) *Expr {
	result := Int(1)
	for _, factor := range factors {
		result = indexOp(Mul, result, factor)
	}
	return result
}

// fingerprint is equal for extents that are the same polynomial: it is their value, with wrapping, at
// pseudo-random sizes. Anything but + - * counts as one more unknown.
func fingerprint(root *Expr) uint64 {
	prints := map[*Expr]uint64{}
	for _, e := range Subexpressions(root) {
		var x, y uint64
		if len(e.Args) == 2 {
			x, y = prints[e.Args[0]], prints[e.Args[1]]
		}
		switch e.Kind {
		case Const:
			prints[e] = uint64(e.Int)
		case Add:
			prints[e] = x + y
		case Sub:
			prints[e] = x - y
		case Mul:
			prints[e] = x * y
		default:
			sum := sha256.Sum256(fmt.Append(nil, e.Kind, x, y, e.Name))
			prints[e] = binary.LittleEndian.Uint64(sum[:]) | 1
		}
	}
	return prints[root]
}

// identical reports whether two extents are equal whatever the sizes.
func identical(a, b *Expr) bool { return a == b || fingerprint(a) == fingerprint(b) }

// equalShapes compares at the current sizes. A caller that goes on to rely on it calls assumeShapes.
func (g *Graph) equalShapes(a, b []*Expr) bool {
	return slices.EqualFunc(a, b, func(x, y *Expr) bool { return x == y || g.Eval(x) == g.Eval(y) })
}

// assumeShapes fixes the sizes for whose current values alone a and b are equal.
func (g *Graph) assumeShapes(a, b []*Expr) {
	for i := range a {
		if !identical(a[i], b[i]) {
			g.Fix(a[i], b[i])
		}
	}
}

func (g *Graph) isEmpty(shape []*Expr) bool {
	return slices.ContainsFunc(shape, func(e *Expr) bool { return g.Eval(e) == 0 })
}

var extentKinds = []Kind{Const, SizeRef, Add, Sub, Mul, FloorDiv, Mod, Min, Max}

// checkCount refuses what is not a whole number, 0 or more, that depends on sizes alone.
func (g *Graph) checkCount(what string, e *Expr) error {
	for _, part := range Subexpressions(e) {
		if part.Kind == AxisRef {
			return fmt.Errorf("%s %s depends on an index: use the greatest that it can be, and leave terms out with where", what, e)
		}
		if part.Type != Index || !slices.Contains(extentKinds, part.Kind) {
			return fmt.Errorf("%s %s must be a whole number: use integers and sizes with + - * // %% minimum maximum", what, e)
		}
		if err := g.checkNode(part); err != nil {
			return err
		}
	}
	switch value, ok := g.Constant(e); {
	case !ok || value.Int > MaxElements:
		return fmt.Errorf("%s %s is past the limit of %d", what, e, int64(MaxElements))
	case value.Int < 0:
		return fmt.Errorf("%s %s is negative; it must be 0 or more", what, g.extentString(e))
	}
	return nil
}

func (g *Graph) checkShape(shape []*Expr) error {
	if len(shape) > MaxRank {
		return fmt.Errorf("%d axes are past the limit of %d; merge some", len(shape), MaxRank)
	}
	elements := 1.0
	for _, extent := range shape {
		if err := g.checkCount("extent", extent); err != nil {
			return err
		}
		elements *= float64(max(g.Eval(extent), 1))
	}
	if elements > MaxElements {
		return fmt.Errorf("shape %s is past the limit of %d elements", g.ShapeString(shape), int64(MaxElements))
	}
	return nil
}

// ShapeString spells a shape with its current values, as in [rows=4096, 3].
func (g *Graph) ShapeString(shape []*Expr) string {
	parts := make([]string, len(shape))
	for i, extent := range shape {
		parts[i] = g.extentString(extent)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (g *Graph) extentString(e *Expr) string {
	value, ok := g.Constant(e)
	switch {
	case !ok || e.Kind == Const:
		return e.String()
	case e.Kind == SizeRef:
		return fmt.Sprintf("%s=%d", e, value.Int)
	}
	return fmt.Sprintf("(%s)=%d", e, value.Int)
}
