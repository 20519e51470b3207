package irtest

import (
	"os"
	"strconv"
	"testing"
)

// Cases is how many random cases a property test runs: AUTOTUNE_CASES if that is set, else quick.
func Cases(t testing.TB, quick int) int {
	t.Helper()
	text := os.Getenv("AUTOTUNE_CASES")
	if text == "" {
		return quick
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		t.Fatalf("AUTOTUNE_CASES is %q; it must be a whole number from 1", text)
	}
	return n
}
