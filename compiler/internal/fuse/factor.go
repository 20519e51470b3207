package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// place is one kept axis of a stage, by its position.
type place struct {
	stage *stage
	axis  int
}

// factorAxes splits each axis that hides a contraction. In a grouped convolution, x[f // 8 * 8 + c] * w[f, c],
// both operands vary with f. With f as a group and a filter within it, x is reused along the filters.
func (in *inliner) factorAxes(outputs []*stage) {
	if in.program.AsWritten() {
		return
	}
	stages := in.ordered(outputs)
	readers := readersOf(stages)
	for _, s := range stages {
		for axis, by := in.bestFactor(s); by > 0; axis, by = in.bestFactor(s) {
			in.factor(in.tiedTo(place{s, axis}, readers), by, readers)
		}
	}
}

func readersOf(stages []*stage) map[*stage][]*stage {
	readers := map[*stage][]*stage{}
	for _, s := range stages {
		for _, read := range s.reads {
			readers[read.producer] = append(readers[read.producer], s)
		}
	}
	return readers
}

// bestFactor is the split of a kept axis that gives s the largest tile. By is 0 if none gives a larger one than it has.
func (in *inliner) bestFactor(s *stage) (axis int, by int64) {
	if s.fold == 0 {
		return 0, 0
	}
	best := int64(-1)
	for i, a := range s.kept {
		for _, divisor := range divisorsOf(a, s.value) {
			if best < 0 {
				best = largestTile(s.value, s.kept, s.reduced)
			}
			kept, index := in.split(false, s.kept, []int{i}, divisor)
			value := in.substitute(s.value, s.kept, index, slices.Concat(kept, s.reduced))
			if tile := largestTile(value, kept, s.reduced); tile > best {
				axis, by, best = i, divisor, tile
			}
		}
	}
	return axis, by
}

// divisorsOf lists the constants that values divide an axis by, and that cut it into several whole groups.
func divisorsOf(a Axis, values ...*ir.Expr) (divisors []int64) {
	ir.WalkShared(func(e *ir.Expr) {
		if e.Type != ir.IndexType || e.Op != ir.FloorDiv && e.Op != ir.Mod {
			return
		}
		n, _ := e.Args[1].ConstInt()
		if n > 1 && n < a.Size && !slices.Contains(divisors, n) && Users(a.Var, e)[e] && scopeOf().Divisible(a.Extent, n) {
			divisors = append(divisors, n)
		}
	}, values...)
	return divisors
}

// largestTile is the most points of two axes along which different operands are reused, or 0.
func largestTile(value *ir.Expr, kept, reduced []Axis) (points int64) {
	for i, a := range kept {
		for _, b := range kept[:i] {
			if tile := tilePoints(a, b); tile > points && Crossed(value, reduced, a.Var, b.Var) {
				points = tile
			}
		}
	}
	return points
}

// tilePoints is how much of two axes a tile gains by.
func tilePoints(a, b Axis) int64 {
	const enough = 64
	return min(a.Size, enough) * min(b.Size, enough)
}

// split makes two axes of each chosen one, the second of extent by. Index is the old axes in terms of the new.
func (in *inliner) split(inner bool, axes []Axis, chosen []int, by int64) (more []Axis, index []*ir.Expr) {
	more = in.domain(inner, in.divided(extentsOf(axes), chosen, by, func(*ir.Expr) *ir.Expr { return ir.Int(by) }))
	rest := refsOf(more)
	for i := range axes {
		position := rest[0]
		if rest = rest[1:]; slices.Contains(chosen, i) {
			position, rest = ir.Apply(ir.Add, ir.Apply(ir.Mul, position, ir.Int(by)), rest[0]), rest[1:]
		}
		index = append(index, in.tidy(nil, position))
	}
	return more, index
}

// divided is list with each chosen entry as its quotient and then its minor part.
func (in *inliner) divided(list []*ir.Expr, chosen []int, by int64, minor func(*ir.Expr) *ir.Expr) (longer []*ir.Expr) {
	for i, e := range list {
		if slices.Contains(chosen, i) {
			longer = append(longer, in.tidy(nil, ir.Apply(ir.FloorDiv, e, ir.Int(by))), in.tidy(nil, minor(e)))
		} else {
			longer = append(longer, e)
		}
	}
	return longer
}

// tiedTo lists first and the axes that are the same as it in producers and readers. To split them all keeps epilogues and softmaxes whole.
func (in *inliner) tiedTo(first place, readers map[*stage][]*stage) []place {
	tied, seen := []place{first}, map[place]bool{first: true}
	for i := 0; i < len(tied); i++ {
		for _, reader := range append([]*stage{tied[i].stage}, readers[tied[i].stage]...) {
			for _, pair := range in.sameAxes(reader) {
				if at := slices.Index(pair[:], tied[i]); at >= 0 && !seen[pair[1-at]] {
					tied, seen[pair[1-at]] = append(tied, pair[1-at]), true
				}
			}
		}
	}
	return tied
}

// sameAxes pairs the kept axes of reader with those of its producers that they index as they stand.
func (in *inliner) sameAxes(reader *stage) (pairs [][2]place) {
	for _, load := range Loads(reader.value) {
		producer := in.byResult[load.Buffer]
		for i := 0; producer != nil && !producer.scans() && !reader.scans() && i < len(load.Args); i++ {
			if own := indexOf(reader.kept, load.Args[i].Var); own >= 0 && ir.Equal(reader.kept[own].Extent, producer.kept[i].Extent) {
				pairs = append(pairs, [2]place{{reader, own}, {producer, i}})
			}
		}
	}
	return pairs
}

// factor splits the axes at places, and has all readers follow. No result's order in memory changes.
func (in *inliner) factor(places []place, by int64, readers map[*stage][]*stage) {
	chosen, changed := map[*stage][]int{}, []*stage{}
	for _, p := range places {
		if chosen[p.stage] = append(chosen[p.stage], p.axis); len(chosen[p.stage]) == 1 {
			changed = append(changed, p.stage)
		}
	}
	affected := slices.Clone(changed)
	for _, s := range changed {
		kept, index := in.split(false, s.kept, chosen[s], by)
		move := func(e *ir.Expr) *ir.Expr { return in.substitute(e, s.kept, index, slices.Concat(kept, s.reduced)) }
		if s.output != nil {
			*s.output = s.output.Map(move)
		} else {
			s.result = ir.NewBuffer(s.name, s.result.Elem, ir.Global, extentsOf(kept)...)
			in.byResult[s.result] = s
		}
		s.value, s.kept, affected = move(s.value), kept, append(affected, readers[s]...)
	}
	for _, s := range affected {
		scope := scopeOf(s.kept, s.reduced)
		s.value = ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
			if producer := in.byResult[e.Buffer]; producer != nil && e.Buffer != producer.result {
				from := producer.result.At(in.divided(e.Args, chosen[producer], by, func(i *ir.Expr) *ir.Expr { return ir.Apply(ir.Mod, i, ir.Int(by)) })...)
				from = from.Map(func(i *ir.Expr) *ir.Expr { return in.tidy(scope, i) })
				from.Mask = e.Mask
				e = from.Load()
			}
			return in.intern(e)
		})(s.value)
	}
}
