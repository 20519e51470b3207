package plaintext

import (
	"testing"
	"time"
)

func TestDurationsAreReadAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "90s": 90 * time.Second, "1H30M": 90 * time.Minute, " 8 hours ": 8 * time.Hour, "1d 12h": 36 * time.Hour,
		"0.3ms": 300 * time.Microsecond, "20 min": 20 * time.Minute, "2w": 14 * day, "99999999w": 36500 * day,
	} {
		if got, ok := Duration(text); got != want || !ok {
			t.Errorf("%q is %v, want %v", text, got, want)
		}
	}
	for _, text := range []string{"", "60", "-1d", "1h30", "h", "8:00", "1,5h", "3 months"} {
		if got, ok := Duration(text); ok {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}
