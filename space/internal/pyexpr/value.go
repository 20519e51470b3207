package pyexpr

import (
	"cmp"
	"math"
	"strings"
)

type kind uint8

const (
	intKind kind = iota
	boolKind
	floatKind
	stringKind
	listKind
)

func (k kind) String() string { return [...]string{"int", "bool", "float", "str", "list"}[k] }

// A Value is a Python int, bool, float, str or list.
type Value struct {
	kind kind
	bits int64
	*object
}

type object struct {
	text  string
	items []Value
}

// Int returns an int.
func Int(n int64) Value { return Value{bits: n} }

// Float returns a float.
func Float(x float64) Value { return Value{kind: floatKind, bits: int64(math.Float64bits(x))} }

// Bool returns True or False.
func Bool(b bool) Value {
	if b {
		return Value{kind: boolKind, bits: 1}
	}
	return Value{kind: boolKind}
}

// String returns a str.
func String(s string) Value { return Value{kind: stringKind, object: &object{text: s}} }

// List returns a list.
func List(items []Value) Value { return Value{kind: listKind, object: &object{items: items}} }

// Go returns the value as an int64, bool, float64, string or []Value.
func (v Value) Go() any {
	switch v.kind {
	case boolKind:
		return v.bits != 0
	case floatKind:
		return v.float()
	case stringKind:
		return v.text
	case listKind:
		return v.items
	default:
		return v.bits
	}
}

// Truth is Python's bool().
func (v Value) Truth() bool {
	switch v.kind {
	case floatKind:
		return v.float() != 0
	case stringKind, listKind:
		return v.text != "" || len(v.items) > 0
	default:
		return v.bits != 0
	}
}

func (v Value) whole() bool { return v.kind <= boolKind }

func (v Value) int() int64 {
	if !v.whole() {
		fail("an integer is needed, not a %s", v.kind)
	}
	return v.bits
}

func (v Value) float() float64 {
	if v.kind == floatKind {
		return math.Float64frombits(uint64(v.bits))
	}
	if !v.whole() {
		fail("a number is needed, not a %s", v.kind)
	}
	return float64(v.bits)
}

// visit returns a list's items and charges for them.
func (f *frame) visit(v Value) []Value {
	if v.kind != listKind {
		fail("a list is needed, not a value of type %s", v.kind)
	}
	f.spend(len(v.items))
	return v.items
}

func (f *frame) equal(a, b Value) bool {
	switch {
	case a.kind == listKind && b.kind == listKind && len(a.items) == len(b.items):
		for i, item := range f.visit(a) {
			if !f.equal(item, b.items[i]) {
				return false
			}
		}
		return true
	case a.kind == listKind || b.kind == listKind || (a.kind == stringKind) != (b.kind == stringKind):
		return false
	default:
		return order(a, b) == 0
	}
}

func order(a, b Value) int {
	switch {
	case a.whole() && b.whole():
		return cmp.Compare(a.bits, b.bits)
	case a.kind == stringKind && b.kind == stringKind:
		return strings.Compare(a.text, b.text)
	default:
		return cmp.Compare(a.float(), b.float())
	}
}
