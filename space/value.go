package space

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
)

type kind uint8

const (
	intKind kind = iota
	boolKind
	floatKind
	textKind
)

// A Value is one setting of a knob: an integer, a switch, a real number or a text. Values compare with ==.
type Value struct {
	kind kind
	bits int64
	text string
}

// Int returns an integer value.
func Int(n int64) Value { return Value{bits: n} }

// Bool returns a switch, which prints as on or off.
func Bool(on bool) Value {
	if on {
		return Value{kind: boolKind, bits: 1}
	}
	return Value{kind: boolKind}
}

// Float returns a real value.
func Float(x float64) Value { return Value{kind: floatKind, bits: int64(math.Float64bits(x))} }

// Text returns a value that is only a name.
func Text(s string) Value { return Value{kind: textKind, text: s} }

// Int returns the value as an integer: 1 or 0 for a switch, 0 for a text.
func (v Value) Int() int64 {
	if v.kind == floatKind {
		return int64(v.Float())
	}
	return v.bits
}

// Float returns the value as a real number: 1 or 0 for a switch, 0 for a text.
func (v Value) Float() float64 {
	if v.kind == floatKind {
		return math.Float64frombits(uint64(v.bits))
	}
	return float64(v.bits)
}

// Bool reports whether the value is on, or a number other than zero.
func (v Value) Bool() bool { return v.Float() != 0 }

func (v Value) String() string {
	switch v.kind {
	case boolKind:
		if v.Bool() {
			return "on"
		}
		return "off"
	case floatKind:
		text := strconv.FormatFloat(v.Float(), 'g', -1, 64)
		if !strings.ContainsAny(text, ".eIN") {
			text += ".0" // so that it reads back as a real number
		}
		return text
	case textKind:
		return v.text
	default:
		return strconv.FormatInt(v.bits, 10)
	}
}

// ParseValue reads a value as users type it: a number, on, off, true or false in any case, or
// else a text, which may be quoted.
func ParseValue(text string) Value {
	text = strings.TrimSpace(text)
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return Int(n)
	}
	if x, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(x) && !math.IsInf(x, 0) {
		return Float(x)
	}
	switch strings.ToLower(text) {
	case "on", "true":
		return Bool(true)
	case "off", "false":
		return Bool(false)
	}
	if unquoted, err := strconv.Unquote(text); err == nil && text[0] == '"' {
		return Text(unquoted)
	}
	return Text(text)
}

// quoted is String, in quotes where ParseSchedule would otherwise read something else.
func (v Value) quoted() string {
	if v.kind == textKind && (v.text == "" || strings.ContainsAny(v.text, ",;=\" \t\r\n") || ParseValue(v.text) != v) {
		return strconv.Quote(v.text)
	}
	return v.String()
}

// as converts v to another kind, if that loses nothing.
func (v Value) as(to kind) (Value, bool) {
	if v.kind == textKind && to != textKind {
		v = ParseValue(v.text)
	}
	x := v.Float()
	switch {
	case v.kind == to:
		return v, true
	case to == textKind:
		return Text(v.String()), true
	case v.kind == textKind:
		return Bool(strings.EqualFold(v.text, "yes")), to == boolKind && (strings.EqualFold(v.text, "yes") || strings.EqualFold(v.text, "no"))
	case to == boolKind:
		return Bool(x == 1), x == 0 || x == 1
	case to == intKind:
		return Int(v.Int()), float64(v.Int()) == x
	default:
		return Float(x), true
	}
}

// MarshalJSON writes a number, true or false, or a string.
func (v Value) MarshalJSON() ([]byte, error) {
	switch v.kind {
	case boolKind:
		return json.Marshal(v.Bool())
	case textKind:
		return json.Marshal(v.text)
	default:
		return []byte(v.String()), nil
	}
}

// UnmarshalJSON reads what MarshalJSON writes.
func (v *Value) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*v = Text("")
		return json.Unmarshal(data, &v.text)
	}
	if *v = ParseValue(string(data)); v.kind == textKind {
		return fmt.Errorf("a knob's value is a number, true, false or a string, not %.40s", data)
	}
	return nil
}
