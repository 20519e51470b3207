package tuner

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
)

// The steps that a check gets through in a moment, where it imitates a device and where it has one.
const (
	smallWork       = 100_000
	smallNativeWork = 10 * smallWork
)

// awkwardSizes are primes, or one past a likely tile, so that every tail is run.
var awkwardSizes = []int64{16411, 4099, 1031, 521, 257, 131, 67, 47, 37, 33, 23, 19, 17, 13, 11, 9, 7, 5, 3, 2}

// reduced gives the workload at small and awkward sizes, where the user has not
// set them. The file itself judges each step: one that it refuses, that empties
// a tensor, or that leaves its data pointing outside one, is not taken.
func (w *Workload) reduced(ctx context.Context, work float64, seed int64) *Workload {
	small := w.reducing(ctx, reduction{work: work, seed: seed})
	if work == smallWork && steps(small.Graph) > mostImitatedWork {
		return w.reducing(ctx, reduction{work: work, seed: seed, evenIfSet: true}) // other sizes than the user's are better than no check
	}
	return small
}

type reduction struct {
	work      float64
	seed      int64
	evenIfSet bool
	// keeps, if not nil, must hold after every step.
	keeps func(*Workload) bool
}

func (w *Workload) reducing(ctx context.Context, r reduction) *Workload {
	var free []string
	for _, size := range w.Graph.Sizes() {
		if _, set := w.settings[size.Name]; !set || r.evenIfSet {
			free = append(free, size.Name)
		}
	}
	for _, name := range free {
		// Smaller sizes tend to be the structure itself: a window, a stride, a padding.
		if size := w.Problem().Sizes[name]; size >= 8 && size%2 == 0 {
			w = cmp.Or(w.shrink(ctx, name, r), w)
		}
	}
	all := slices.Clone(free)
	for len(free) > 0 && steps(w.Graph) > r.work && ctx.Err() == nil {
		sizes := w.Problem().Sizes
		largest := slices.MaxFunc(free, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
		if smaller := w.shrink(ctx, largest, r); smaller != nil {
			if w = smaller; r.keeps != nil {
				free = slices.Clone(all) // the value that it leaves may be the only one that another size can take
			}
		} else {
			free = slices.DeleteFunc(free, func(name string) bool { return name == largest })
		}
	}
	return w
}

// shrink takes one size a step down, or gives nil. Sizes are kept unequal, so that swapped axes show.
func (w *Workload) shrink(ctx context.Context, name string, r reduction) *Workload {
	sizes := w.Problem().Sizes
	now, taken := sizes[name], slices.Collect(maps.Values(sizes))
	below := slices.DeleteFunc(slices.Clone(awkwardSizes), func(n int64) bool { return n >= now || slices.Contains(taken, n) })
	// A size that must be a multiple of something may still be divided.
	tries := slices.Clip(below[:min(2, len(below))])
	for _, factor := range []int64{2, 3, 5} {
		if now%factor == 0 && now > factor {
			tries = append(tries, now/factor)
		}
	}
	for _, size := range tries {
		smaller := &Workload{Origin: w.Origin, Inputs: w.Inputs, settings: maps.Clone(w.settings)}
		smaller.settings[name] = strconv.FormatInt(size, 10)
		if smaller.reload(ctx) == nil && emptyTensors(smaller.Graph) <= emptyTensors(w.Graph) && steps(smaller.Graph) <= steps(w.Graph) &&
			(r.keeps == nil || r.keeps(smaller)) && !verify.DataStrays(ctx, smaller.Graph, verify.Options{Seed: r.seed, Inputs: w.Inputs}) {
			return smaller
		}
	}
	return nil
}

func emptyTensors(g *graph.Graph) (count int) {
	for _, v := range g.Values() {
		if tensor.Count(tensor.Extents(g, v.Shape())) == 0 {
			count++
		}
	}
	return count
}

// steps is the most elements that one input has or one operation visits.
func steps(g *graph.Graph) (most float64) {
	for _, input := range g.Inputs() {
		most = max(most, float64(tensor.Count(tensor.Extents(g, input.Shape()))))
	}
	span := func(axes []*graph.Axis) float64 {
		product := 1.0
		for _, axis := range axes {
			product *= float64(g.Eval(axis.Extent))
		}
		return product
	}
	known := map[*graph.Expr]float64{}
	var depth func(e *graph.Expr) float64
	depth = func(e *graph.Expr) float64 {
		if _, ok := known[e]; !ok {
			inner := 1.0
			for _, arg := range e.Args {
				inner = max(inner, depth(arg))
			}
			known[e] = inner * span(e.Axes)
		}
		return known[e]
	}
	for _, op := range g.Ops() {
		for _, body := range op.Bodies() {
			most = max(most, span(op.Axes())*depth(body))
		}
	}
	return most
}
