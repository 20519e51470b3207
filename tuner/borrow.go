package tuner

import (
	"maps"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// borrow completes the part of another problem's schedule that lowering has knobs for.
func borrow(lowering generator, schedule space.Schedule) (space.Schedule, error) {
	offered, _ := offeredPart(lowering, schedule)
	return lowering.Complete(offered)
}

// loan is a schedule that was tuned for a graph at other sizes.
type loan struct {
	schedule space.Schedule
	sizes    store.Sizes
	graph    *graph.Graph
	target   compiler.Target
}

// changesKind reports whether the loan would steer another kind of kernel than it was tuned for, as that of a few rows would many.
// It is false where that cannot be told.
func (l loan) changesKind(lowering generator, borrowed space.Schedule) bool {
	borrower, generated := lowering.(*compiler.Compiler)
	if !generated {
		return false
	}
	tuned, err := l.graph.Resize(l.sizes)
	if err != nil {
		return false
	}
	lender, err := compiler.New(tuned, compiler.Options{Target: l.target})
	if err != nil {
		return false
	}
	// Neither has any kinds if its schedule is illegal.
	before, _ := lender.Kinds(l.schedule)
	after, _ := borrower.Kinds(borrowed)
	for i := range min(len(before), len(after)) {
		if before[i] != after[i] {
			return true
		}
	}
	return false
}

// arithmetic is the part of the loan that picks instructions and no loops, and so suits any kind.
func (l loan) arithmetic() space.Schedule {
	kept := maps.Clone(l.schedule)
	maps.DeleteFunc(kept, func(name string, _ space.Value) bool { return unprefixed(name) != "lane_k" })
	return kept
}
