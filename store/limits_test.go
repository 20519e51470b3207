package store

import (
	"path/filepath"
	"testing"
)

func TestTheHighestPeakKeepsTheNameOfItsArithmetic(t *testing.T) {
	f := newFixture(t, filepath.Join(t.TempDir(), "a.db"))
	for _, l := range []Limits{{9, 50, "f32"}, {8, 100, "tf32x3 mma.sync"}, {7, 60, "f32"}} {
		must(t, f.RaiseLimits(f.study.ID, l))
	}
	got, err := f.Limits(f.study.ID)
	if must(t, err); *got != (Limits{9, 100, "tf32x3 mma.sync"}) {
		t.Errorf("got %+v", *got)
	}
}
