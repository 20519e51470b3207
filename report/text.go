package report

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/store"
)

// Time spells microseconds in a fitting unit.
func Time(microseconds float64) string { return units.Seconds.Format(microseconds / 1e6) }

// Interval spells the wider side of a time's confidence interval. One sample has none.
func Interval(t store.Timing) string {
	if t.Count < 2 {
		return "±?"
	}
	return fmt.Sprintf("±%.1f%%", 100*max(t.High-t.Median, t.Median-t.Low)/t.Median)
}

// Bytes spells a size in a fitting unit.
func Bytes(n int64) string { return units.Bytes.Format(float64(n)) }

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
