// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
)

// Near returns the candidate closest to word, ignoring case, or "" if none is close. Ties go to the earliest.
// Close means a few edits away, or that one begins with the other.
func Near(word string, candidates []string) string {
	word = strings.ToLower(word)
	length := utf8.RuneCountInString(word)
	best, least := "", 0
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		edits := levenshtein.ComputeDistance(word, lower)
		if edits == 2 && slices.Equal(letters(word), letters(lower)) {
			edits = 1 // a swap is one slip
		}
		shorter := min(length, utf8.RuneCountInString(lower))
		typo := edits <= min(max(length/3, 1), 3) && edits < shorter
		prefix := shorter >= 3 && (strings.HasPrefix(lower, word) || strings.HasPrefix(word, lower))
		if (typo || prefix) && (best == "" || edits < least) {
			best, least = candidate, edits
		}
	}
	return best
}

func letters(word string) []rune { return slices.Sorted(slices.Values([]rune(word))) }

// Hint is ` (did you mean "name"?)` for the candidate near word, or "" if there is none.
func Hint(word string, candidates []string) string {
	if near := Near(word, candidates); near != "" {
		return fmt.Sprintf(" (did you mean %q?)", near)
	}
	return ""
}
