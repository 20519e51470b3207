package fuse

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// region is a stage for one band of each border.
type region struct {
	*stage
	bands []band
	shape []*ir.Expr
	idle  *stage // sums the terms that were left out, or is nil if they are nothing. A product of 0 and an infinity is not
}

// regional is a contraction as regions, which leave out most of its padding.
type regional struct {
	whole     *stage
	borders   []border
	regions   []region
	idleAlong []int // the kept axes that the idle terms vary along
}

// byRegions is nil unless a CPU saves a good part of the time of s that way.
func (in *inliner) byRegions(s *stage) reading {
	if !in.forCPU || in.program.Tier < Shifts || s.fold != ir.Add || Points(s.axes()) < leastTabled || Draws(s.value) || !in.isContraction(s) {
		return nil
	}
	written := s.kept
	s = &stage{name: s.name, kept: in.likeItsImage(s), reduced: s.reduced, fold: s.fold, value: s.value}
	borders, idle := in.findBorders(s)
	if borders = cheapestBands(s, borders); len(borders) == 0 {
		return nil
	}
	in.program.Shortcuts["regions"] = true
	r := &regional{whole: s, borders: borders}
	in.addRegions(r, s.value, nil)
	in.shareImage(r)
	if idle.Type.Elem.IsFloat() && !isZero(idle) {
		in.addIdleTaps(r, idle)
	}
	return func(at *site, index []*ir.Expr, guarded bool) *ir.Expr {
		own := make([]*ir.Expr, len(index))
		for i, a := range s.kept {
			own[i] = index[slices.Index(written, a)]
		}
		return r.result(at, own, guarded)
	}
}

// likeItsImage is the kept axes of s, with the filters last if its padded operand has its channels last.
func (in *inliner) likeItsImage(s *stage) []Axis {
	padded := slices.DeleteFunc(Loads(s.value), func(load *ir.Expr) bool { return load.Mask == nil })
	along := in.mostlyAlong(s.axes(), padded)
	if !slices.Contains(s.reduced, along) || slices.ContainsFunc(padded, func(load *ir.Expr) bool { return load.Mask.Uses(along.Var) }) {
		return s.kept
	}
	isPixel := func(a Axis) bool { return len(Users(a.Var, padded...)) > 0 }
	filters := slices.DeleteFunc(slices.Clone(s.kept), isPixel)
	return append(slices.DeleteFunc(slices.Clone(s.kept), func(a Axis) bool { return !isPixel(a) }), filters...)
}

// cheapestBands joins neighbouring bands one by one, and keeps the best step on the way. It leaves out the borders that then spare nothing.
func cheapestBands(s *stage, borders []border) (best []border) {
	const mostBands, mostRegions, worthwhile = 16, 9, 0.92
	var now, whole []border
	for _, b := range borders {
		if b.bands = b.finestBands(s); len(b.bands) <= mostBands {
			now = append(now, b)
			b.bands = []band{{interval{0, b.places(s)}, interval{0, s.reduced[b.tap].Size}}}
			whole = append(whole, b)
		}
	}
	cost := regionCosts(s)
	for least := worthwhile * cost(whole); now != nil; now = cheapestJoin(now, cost) {
		if c := cost(now); c < least && countRegions(now) <= mostRegions {
			best, least = now, c
		}
	}
	return slices.DeleteFunc(best, func(b border) bool { return len(b.bands) == 1 && b.bands[0].taps.count == s.reduced[b.tap].Size })
}

func cheapestJoin(borders []border, cost func([]border) float64) (best []border) {
	least := math.Inf(1)
	for i, b := range borders {
		for at := range len(b.bands) - 1 {
			joined := slices.Clone(borders)
			if joined[i] = b.joining(at); cost(joined) < least {
				best, least = joined, cost(joined)
			}
		}
	}
	return best
}

func countRegions(borders []border) int64 {
	count := int64(1)
	for _, b := range borders {
		count *= int64(len(b.bands))
	}
	return count
}

// regionCosts estimates the time of s, in products.
func regionCosts(s *stage) func([]border) float64 {
	const (
		packing, probing = 16, 8 // of each weight
		idleLanes        = 8     // for each run of results
		gathering        = 32    // of each result from its region
		starting         = 1 << 16
		untuned          = 0.01 // each kernel takes trials from the others
	)
	weights := slices.DeleteFunc(Loads(s.value), func(load *ir.Expr) bool { return load.Mask != nil || len(UsedBy(load, s.reduced)) == 0 })
	rows := slices.DeleteFunc(slices.Clone(s.kept), func(a Axis) bool { return len(Users(a.Var, weights...)) > 0 })
	all := float64(Points(s.kept)) * float64(Points(s.reduced))
	return func(borders []border) float64 {
		products, packed, spares := all, all/float64(Points(rows))*packing, false
		for _, b := range borders {
			size, wasted := float64(s.reduced[b.tap].Size), 0.0
			if b.place >= 0 {
				wasted = idleLanes / float64(Points(s.kept[b.place+1:]))
			}
			var terms, taps float64
			for _, band := range b.bands {
				terms, taps = terms+(float64(band.places.count)+wasted)*float64(band.taps.count), taps+float64(band.taps.count)
				spares = spares || band.taps.count < s.reduced[b.tap].Size
			}
			products, packed = products*terms/(size*float64(b.places(s))), packed*taps/size
		}
		cost := products + packed + starting*float64(countRegions(borders))
		if spares {
			cost += all / float64(Points(rows)) * probing
		}
		if countRegions(borders) > 1 {
			cost += gathering * float64(Points(s.kept))
		}
		return cost * (1 + untuned*float64(countRegions(borders)))
	}
}

// addRegions adds those that start with bands.
func (in *inliner) addRegions(r *regional, term *ir.Expr, bands []band) {
	if len(bands) < len(r.borders) {
		for _, next := range r.borders[len(bands)].bands {
			in.addRegions(r, term, append(slices.Clone(bands), next))
		}
		return
	}
	s := r.whole
	shape, depth := extentsOf(s.kept), extentsOf(s.reduced)
	for i, b := range r.borders {
		if depth[b.tap] = ir.Int(bands[i].taps.count); b.place >= 0 {
			shape[b.place] = ir.Int(bands[i].places.count)
		}
	}
	kept, places := in.spread(false, shape)
	reduced, taps := in.spread(true, depth)
	for i, b := range r.borders {
		if taps[b.tap] = by(ir.Add, taps[b.tap], bands[i].taps.first); b.place >= 0 {
			places[b.place] = by(ir.Add, places[b.place], bands[i].places.first)
		}
	}
	made := &stage{name: s.name, kept: kept, reduced: reduced, value: in.substitute(term, s.axes(), slices.Concat(places, taps), slices.Concat(kept, reduced))}
	if len(reduced) > 0 {
		made.fold = ir.Add
	}
	r.regions = append(r.regions, region{stage: in.add(made), bands: bands, shape: shape})
}

// shareImage has all regions read one stored image, if that is smaller than those that they would each store.
func (in *inliner) shareImage(r *regional) {
	var apart int64
	for _, region := range r.regions {
		_, own := in.withImages(region.stage)
		apart += own
	}
	if term, shared := in.withImages(r.whole); shared > 0 && shared < apart {
		r.regions, in.program.Shortcuts["image"] = nil, true
		in.addRegions(r, term, nil)
	}
}

// addIdleTaps sums the idle term for each tap, in one plain sweep, and then the taps that each region lacks.
func (in *inliner) addIdleTaps(r *regional, term *ir.Expr) {
	const widestWindow = 128
	s := r.whole
	along := UsedBy(term, s.kept)
	for _, a := range along {
		r.idleAlong = append(r.idleAlong, slices.Index(s.kept, a))
	}
	var taps []Axis
	for _, b := range r.borders {
		taps = append(taps, s.reduced[b.tap])
	}
	for _, a := range s.reduced { // the whole window stays, as its weights may lie side by side
		if a.Extent.Op == ir.Const && a.Size*Points(taps) <= widestWindow && a != Longest(s.reduced) && !slices.Contains(taps, a) {
			taps = append(taps, a)
		}
	}
	if rest := slices.DeleteFunc(slices.Clone(s.reduced), func(a Axis) bool { return slices.Contains(taps, a) }); len(rest) > 0 {
		each := in.asRead(slices.Concat(along, taps), []*ir.Expr{term})
		term = in.idleStage(ir.Add, term, slices.Concat(each, rest), extentsOf(each), extentsOf(rest)).result.At(refsOf(each)...).Load()
	}
	for i, region := range r.regions {
		var own []*ir.Expr
		for n, band := range region.bands {
			own = append(own, band.taps.holds(taps[n].Var.Ref()))
		}
		if Points(region.reduced) < Points(s.reduced) {
			lacked := ir.Apply(ir.Select, ir.All(own...), ir.Number(term.Type.Elem, 0), term)
			r.regions[i].idle = in.idleStage(ir.Add, lacked, slices.Concat(along, taps), extentsOf(along), extentsOf(taps))
		}
	}
}

// result is that of r.whole at index. Another sum's terms get it from one place, as they may read it many times.
func (r *regional) result(s *site, index []*ir.Expr, guarded bool) *ir.Expr {
	if len(s.reduced) == 0 || len(r.regions) == 1 {
		return r.element(s, index, guarded)
	}
	kept := s.domain(false, extentsOf(r.whole.kept))
	return s.add(&stage{name: "regions", kept: kept, value: r.element(s.newSite(kept), refsOf(kept), false)}).read(s, index, guarded)
}

func (r *regional) element(s *site, index []*ir.Expr, guarded bool) (value *ir.Expr) {
	var idleAt []*ir.Expr
	for _, i := range r.idleAlong {
		idleAt = append(idleAt, index[i])
	}
	for _, region := range r.regions {
		own, inside := slices.Clone(index), ir.True
		for i, b := range r.borders {
			if places := region.bands[i].places; len(b.bands) > 1 {
				own[b.place], inside = s.tidy(s.scope, by(ir.Sub, index[b.place], places.first)), ir.All(inside, places.holds(index[b.place]))
			}
		}
		sum := s.load(region.result.At(withoutUnits(own, region.shape)...), own, region.shape, guarded || len(r.regions) > 1)
		if region.idle != nil {
			sum = s.intern(ir.Apply(ir.Add, sum, region.idle.read(s, idleAt, guarded)))
		}
		if value != nil {
			sum = s.tidy(s.scope, ir.Apply(ir.Select, s.tidy(s.scope, inside), sum, value))
		}
		value = sum
	}
	return value
}
