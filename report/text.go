package report

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/autotune/autotune/store"
)

// significant prints three significant digits, without an exponent.
func significant(x float64) string {
	if x == 0 {
		return "0"
	}
	decimals := 2 - int(math.Floor(math.Log10(math.Abs(x)*1.0005)))
	return strconv.FormatFloat(x, 'f', max(decimals, 0), 64)
}

type unit struct {
	name string
	size float64
}

var (
	timeUnits   = []unit{{"ns", 1e-3}, {"µs", 1}, {"ms", 1e3}, {"s", 1e6}}
	energyUnits = []unit{{"µJ", 1e-6}, {"mJ", 1e-3}, {"J", 1}}
	byteUnits   = []unit{{"B", 1}, {"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}}
)

// unitFor picks the largest unit that x holds at least once.
func unitFor(x float64, units []unit) unit {
	chosen := units[0]
	for _, u := range units {
		if x >= u.size {
			chosen = u
		}
	}
	return chosen
}

// Time spells microseconds in a fitting unit.
func Time(microseconds float64) string {
	u := unitFor(microseconds, timeUnits)
	return significant(microseconds/u.size) + " " + u.name
}

// Interval spells the wider side of a time's confidence interval. One sample has none.
func Interval(t store.Timing) string {
	if t.Count < 2 {
		return "±?"
	}
	return fmt.Sprintf("±%.1f%%", 100*max(t.High-t.Median, t.Median-t.Low)/t.Median)
}

// Bytes spells a size in a fitting unit.
func Bytes(n int64) string {
	u := unitFor(float64(n), byteUnits)
	if n%int64(u.size) == 0 {
		return fmt.Sprintf("%d %s", n/int64(u.size), u.name)
	}
	return significant(float64(n)/u.size) + " " + u.name
}

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// ShellCommand joins words so that a shell reads the same words back.
func ShellCommand(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
