package reference

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

var (
	// runElements is how many elements of both factors are packed at a time, so that they take little memory and their lines stay in the cache.
	runElements = float64(1 << 20)
	// shortestRun is enough terms to pay for a pass over the results.
	shortestRun = float64(256)
)

// A run is some of a contraction's terms.
type run struct {
	factors [2]*node
	over    []*axis
}

func (c contraction) longestRun() float64 {
	if slices.ContainsFunc(c.factors[:], reduces) { // each run would do so again
		return volume(c.sum.over)
	}
	lines := volume(c.batch) * (volume(c.rows) + volume(c.columns))
	return min(volume(c.sum.over), max(runElements/lines, shortestRun))
}

func reduces(factor *node) (found bool) {
	factor.walk(func(n *node) bool {
		found = found || n.kind == graph.Reduce
		return !found
	})
	return found
}

// cut gives the terms of r in order, in runs of at most longest.
func (r run) cut(longest float64) (runs []run) {
	if volume(r.over) <= longest {
		return []run{r}
	}
	at := slices.IndexFunc(r.over, func(a *axis) bool { return a.extent > 1 })
	along := r.over[at]
	thickness := max(int64(longest/volume(r.over[at+1:])), 1)
	for first := int64(0); first < along.extent; first += thickness {
		part := run{over: slices.Clone(r.over)}
		part.over[at] = &axis{min(thickness, along.extent-first)}
		place := shifted(part.over[at], first)
		part.factors = [2]*node{r.factors[0].at(along, place), r.factors[1].at(along, place)}
		runs = append(runs, part.cut(longest)...)
	}
	return runs
}
