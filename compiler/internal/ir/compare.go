package ir

import (
	"cmp"
	"math"
	"slices"
)

// Equal reports whether a and b are the same tree. Either may be nil.
func Equal(a, b *Expr) bool {
	return a == b || a != nil && b != nil && a.hash == b.hash && Compare(a, b) == 0
}

// Compare orders expressions the same way on every run; variables go by age.
func Compare(a, b *Expr) int {
	switch {
	case a == b:
		return 0
	case a == nil:
		return -1
	case b == nil:
		return 1
	case a.Op != b.Op:
		return cmp.Compare(a.Op, b.Op)
	case a.Var != b.Var:
		return cmp.Compare(a.Var.id, b.Var.id)
	case a.Buffer != b.Buffer:
		return cmp.Compare(a.Buffer.id, b.Buffer.id)
	}
	if c := cmp.Or(cmp.Compare(a.Type.Elem, b.Type.Elem), cmp.Compare(a.Type.Lanes, b.Type.Lanes),
		cmp.Compare(a.Int, b.Int), cmp.Compare(math.Float64bits(a.Float), math.Float64bits(b.Float))); c != 0 {
		return c
	}
	if c := slices.CompareFunc(a.Args, b.Args, Compare); c != 0 {
		return c
	}
	return Compare(a.Mask, b.Mask)
}
