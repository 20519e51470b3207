package space

import (
	"fmt"
	"slices"
	"strings"
)

// A Knob is one choice, with the values that it may take. Searches take numbers to be ordered and texts not.
type Knob struct {
	Name   string  `json:"name"`
	Help   string  `json:"help,omitempty"`
	Values []Value `json:"values"`
}

// position finds v among the knob's values, however it is spelled, or returns -1.
func (k Knob) position(v Value) int {
	if i := slices.Index(k.Values, v); i >= 0 {
		return i
	}
	return slices.IndexFunc(k.Values, func(listed Value) bool {
		converted, ok := v.as(listed.kind)
		return ok && converted.kind == listed.kind && converted.bits == listed.bits && strings.EqualFold(converted.text, listed.text)
	})
}

// convert returns v as the knob spells it. The knob need not list it.
func (k Knob) convert(v Value) (Value, error) {
	// A switch may be written as a number, but not a number as a switch.
	if i := k.position(v); i >= 0 && (v.kind != boolKind || k.Values[i].kind != intKind) {
		return k.Values[i], nil
	}
	for _, listed := range k.Values {
		if converted, ok := v.as(listed.kind); ok && (v.kind != boolKind || listed.kind != intKind) {
			return converted, nil
		}
	}
	if k.Values[0].kind == boolKind {
		return Value{}, fmt.Errorf("knob %s is a switch: write on or off, not %s", k.Name, v.quoted())
	}
	return Value{}, fmt.Errorf("knob %s cannot be %s: write a value such as %s", k.Name, v.quoted(), k.choices())
}

func (k Knob) choices() string {
	const shown = 16
	var texts []string
	for _, v := range k.Values[:min(shown, len(k.Values))] {
		texts = append(texts, v.quoted())
	}
	if len(k.Values) > shown {
		texts = append(texts, "...")
	}
	return strings.Join(texts, ", ")
}

func distinct(values []Value) []Value {
	seen := make(map[Value]bool, len(values))
	return slices.DeleteFunc(slices.Clone(values), func(v Value) bool {
		repeated := seen[v]
		seen[v] = true
		return repeated
	})
}
