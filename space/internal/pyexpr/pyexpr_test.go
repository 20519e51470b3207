package pyexpr

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// evaluate has x = 6, out of [2, 6, 9], and size = [100, 7].
func evaluate(source string) (string, error) {
	e, err := Compile(source, Scope{
		Constants: map[string]Value{"size": List([]Value{Int(100), Int(7)})},
		Variables: map[string]Value{"x": List([]Value{Int(2), Int(6), Int(9)})},
	})
	if err != nil {
		return "", err
	}
	v, err := e.Eval(func(int) Value { return Int(6) })
	return show(v), err
}

func show(v Value) string {
	switch x := v.Go().(type) {
	case []Value:
		var items []string
		for _, item := range x[:min(len(x), 20)] {
			items = append(items, show(item))
		}
		return fmt.Sprint(items)
	case float64:
		return strconv.FormatFloat(x, 'g', -1, 64) + "f"
	default:
		return fmt.Sprint(x)
	}
}

var meanings = map[string]string{
	"[7 / 2, 6 / 2, -7 // 2, 7 // -2, -7 % 3, 7 % -3, 7.5 // 2, -7.5 % 2]": "[3.5f 3f -4 -4 2 -2 3f 0.5f]",
	"[-2 ** 2, 2 ** 3 ** 2, 2 ** -1, 3 ** 39, 2 ** 64]":                    "[-4 512 0.5f 4052555153018976267 1.8446744073709552e+19f]",
	"[1 < x <= 6, 1 < x < 6, 3 > 2 > 1, x == 6.0, 'a' != 1, not x == 5]":   "[true false true true true true]",
	"[0 or x, x and 0, x or 1 // 0, 1 if x > 5 else 1 // 0, True + True]":  "[6 0 6 1 2]",
	"[1, 2] + list(range(32, 96 + 1, 32)) + [0] * 2":                       "[1 2 32 64 96 0 0]",
	"[2**i + j for i in range(3) if i != 1 for j in (0, 10,)]":             "[1 11 4 14]",
	"[[x for x in range(x // 3)], range(5, 0, -2), range(0)]":              "[[0 1] [5 3 1] []]",
	"[max(x), min(x), max(x, 7), size[0] // size[-1], len(size)]":          "[9 2 7 14 2]",
	"[x in [2, 6], x not in range(7, 9), all(x % d == 0 for d in (2, 3))]": "[true true true]",
	"[1 << 4 | 1, x & (x - 1), ~x, x >> 1, 0x10 ^ 1, 1_000, 1e3]":          "[17 4 -7 3 17 1000 1000f]",
	"[math.ceil(x / 4), int(-2.7), round(2.5), abs(-x), sum(size)]":        "[2 -2 2 6 107]",
}

func TestExpressionsMeanWhatTheyDoInPython(t *testing.T) {
	for source, want := range meanings {
		if got, err := evaluate(source); err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestMistakesAndUnboundedWorkAreRefused(t *testing.T) {
	for source, complaint := range map[string]string{
		"y > 1":              "unknown name y; the names here are [size, x]",
		"open('f')":          "unknown function open",
		"size.append":        "attributes are not available",
		"lambda: 1":          `unexpected "lambda"`,
		"x > 1 && x < 9":     "column 7: write and",
		"(x + 1":             "ends too soon",
		"x + 'a'":            "a number is needed",
		"size[2]":            "outside a list of 2",
		"1 % (x - 6)":        "division by zero",
		"9 ** 9 ** 9":        "too large",
		"range(10 ** 15)":    "too many steps",
		"[0] * 10 ** 12":     "too many steps",
		"sum(range(x ** 9))": "too many steps",
		"[1 for a in range(9999) for b in range(9999) if 0]": "too many steps",
		strings.Repeat("(", 5000):                            "nests",
		strings.Repeat("-", 5000) + "1":                      "nests",
		strings.Repeat("1+", 60000) + "1":                    "longer than",
	} {
		if got, err := evaluate(source); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%.60s = %s, %v; want %q", source, got, err, complaint)
		}
	}
}

func FuzzNoExpressionPanics(f *testing.F) {
	for source := range meanings {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		first, _ := evaluate(source)
		if second, _ := evaluate(source); first != second {
			t.Errorf("%s gave %s and then %s", source, first, second)
		}
	})
}
