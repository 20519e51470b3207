package linear

// Formula is a statement about variables. The nil Formula says nothing, and so is true.
type Formula struct {
	atLeastZero *Sum
	all, any    []*Formula
}

// False is the formula that never holds.
var False = &Formula{atLeastZero: &Sum{Const: -1}}

// AtMost is x + gap <= y. It says nothing if the numbers are too large to work with.
func AtMost(x Sum, gap int64, y Sum) *Formula {
	difference, fits := Combine(1, y, -1, x)
	if !fits {
		return nil
	}
	difference.Const -= gap
	return &Formula{atLeastZero: &difference}
}

// Equal is x == y.
func Equal(x, y Sum) *Formula { return All(AtMost(x, 0, y), AtMost(y, 0, x)) }

// All holds if every part does.
func All(parts ...*Formula) *Formula { return &Formula{all: parts} }

// Either holds if a or b does.
func Either(a, b *Formula) *Formula {
	if a == nil || b == nil {
		return nil
	}
	return &Formula{any: []*Formula{a, b}}
}
