package prove

import (
	"sync"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// nestedClamps scales i by 1.5 and clamps it, so many times over, to at most 1000 at the last.
func nestedClamps(i *ir.Var, levels int64) *ir.Expr {
	e := i.Ref()
	for level := range levels {
		scaled := ir.Apply(ir.FloorDiv, ir.Apply(ir.Mul, e, ir.Int(3)), ir.Int(2))
		e = ir.Apply(ir.Min, scaled, ir.Int(1000+levels-1-level))
	}
	return e
}

func TestOneIndexHasItsOwnBoundsInEachScope(t *testing.T) {
	const levels = 8
	i := ir.NewVar("i", ir.IndexType)
	e := nestedClamps(i, levels)
	var group sync.WaitGroup
	for range 2 {
		group.Go(func() {
			for last := range int64(200) {
				want := Interval{0, last}
				for range levels {
					want.Max = min(want.Max*3/2, 1000)
				}
				if got := new(Scope).WithRange(i, ir.Int(0), ir.Int(last+1)).Bounds(e); got != want {
					t.Errorf("up to %d: got %v, want %v", last, got, want)
				}
			}
		})
	}
	group.Wait()
}
