// Package units spells quantities for people.
package units

import (
	"math"
	"strconv"
)

// A Unit is the symbol of a quantity's base unit. The page's script knows the same ones.
type Unit string

// The units.
const (
	Count        Unit = ""
	Seconds      Unit = "s"
	Bytes        Unit = "B"
	Joules       Unit = "J"
	BytesPerS    Unit = "B/s"
	FlopsPerS    Unit = "FLOP/s"
	FlopsPerByte Unit = "FLOP/B"
	Times        Unit = "×"
	Percent      Unit = "%"
	Real         Unit = "1" // a number without a unit that is not a count
)

// A Multiple is a unit with a prefix, and how many of the base unit it holds.
type Multiple struct {
	Name string  `json:"name"`
	Size float64 `json:"size"`
}

// Multiples lists those of each unit that has any, smallest first.
var Multiples = map[Unit][]Multiple{
	Seconds:   {{"ns", 1e-9}, {"µs", 1e-6}, {"ms", 1e-3}, {"s", 1}},
	Bytes:     {{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}},
	Joules:    {{"µJ", 1e-6}, {"mJ", 1e-3}, {"J", 1}},
	BytesPerS: {{"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}},
	FlopsPerS: {{"MFLOP/s", 1e6}, {"GFLOP/s", 1e9}, {"TFLOP/s", 1e12}, {"PFLOP/s", 1e15}},
}

// For picks the largest multiple that x holds at least once.
func (u Unit) For(x float64) Multiple {
	chosen := Multiple{string(u), 1}
	if u == Real {
		chosen.Name = ""
	}
	for i, m := range Multiples[u] {
		if i == 0 || x*(1+1e-9) >= m.Size {
			chosen = m
		}
	}
	return chosen
}

// Whole reports whether the unit's amounts are integers.
func (u Unit) Whole() bool { return u == Count || u == Bytes }

// Format spells x in a fitting multiple.
func (u Unit) Format(x float64) string {
	m := u.For(x)
	switch x /= m.Size; {
	case u == Real:
		return strconv.FormatFloat(x, 'g', 3, 64)
	case u.Whole() && x == math.Trunc(x):
		return m.Label(strconv.FormatFloat(x, 'f', 0, 64))
	}
	return m.Label(Significant(x))
}

// Label puts the multiple's name after a number.
func (m Multiple) Label(number string) string {
	if m.Name == "" || m.Name == string(Times) || m.Name == string(Percent) {
		return number + m.Name
	}
	return number + " " + m.Name
}

// Significant prints three significant digits, without an exponent.
func Significant(x float64) string {
	if x == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(x)*1.0005)))
	return strconv.FormatFloat(x, 'f', max(decimals, 0), 64)
}
