package reference

import (
	"cmp"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// A table takes 16 bytes for each element, and attention's scores can be thousands of times its inputs. So a stage with large
// intermediates runs a tile at a time, together with the producers that only it needs, and only at the same place along the tiled axes.

// tileElements is about the size of the largest table in a tile.
var tileElements = float64(1 << 20)

// A strand is an axis of a stage, as each of some stages has it.
type strand map[*stage]*axis

// tiling is stages that run together, producers first, and the number of parts that each strand is cut into.
type tiling struct {
	stages  []*stage
	strands []strand
	parts   []int64
}

// tiler finds tilings among the stages of a plan.
type tiler struct {
	stages    []*stage // readers first
	producers map[*table]*stage
	reads     map[*stage][]*node
	readers   map[*table]int // the number of reads
}

// tilings gives the tiling of each stage that is in one.
func tilings(stages []*stage) map[*stage]*tiling {
	if !slices.ContainsFunc(stages, func(s *stage) bool { return max(volume(s.axes), s.largestPart(nil)) > 2*tileElements }) {
		return nil
	}
	t := tiler{stages, map[*table]*stage{}, map[*stage][]*node{}, map[*table]int{}}
	for _, s := range stages {
		if to, ok := s.to.(*table); ok {
			t.producers[to] = s
		}
		s.root.walk(func(n *node) bool {
			if n.large = n.kind == graph.Reduce && n.isLarge(); n.kind == graph.Read {
				t.reads[s], t.readers[n.table] = append(t.reads[s], n), t.readers[n.table]+1
			}
			return true
		})
	}
	found := map[*stage]*tiling{}
	for _, s := range stages {
		if found[s] != nil {
			continue
		}
		if tiles := t.tilingOf(s); tiles != nil {
			for _, member := range tiles.stages {
				found[member] = tiles
			}
		}
	}
	return found
}

// tilingOf is nil unless tiles of last would make some large table smaller.
func (t tiler) tilingOf(last *stage) *tiling {
	var strands []strand
	for _, a := range last.axes {
		if a.extent > 1 && last.mayCut(a) {
			strands = append(strands, t.follow(last, a))
		}
	}
	if len(strands) == 0 || volume(last.axes) == 0 {
		return nil
	}
	slices.SortStableFunc(strands, func(a, b strand) int {
		return cmp.Or(cmp.Compare(b.largestTable(last), a.largestTable(last)), len(b)-len(a))
	})
	best, largest := strands[0], strands[0].largestTable(last)
	excess := largest / tileElements
	if excess <= 2 {
		return nil
	}
	tiles := &tiling{stages: slices.DeleteFunc(slices.Clone(t.stages), func(s *stage) bool { return best[s] == nil })}
	slices.Reverse(tiles.stages)
	for _, along := range strands {
		if parts := min(int64(math.Ceil(excess)), along[last].extent/along.thinnest()); parts > 1 && along.largestTable(last) == largest {
			tiles.strands, tiles.parts, excess = append(tiles.strands, along), append(tiles.parts, parts), excess/float64(parts)
		}
	}
	return tiles
}

// follow takes an axis of last back through the tables that are read at its place alone.
func (t tiler) follow(last *stage, a *axis) strand {
	along, places, reads := strand{last: a}, map[*table]int{}, map[*table]int{}
	for queue := []*stage{last}; len(queue) > 0; queue = queue[1:] {
		own := along[queue[0]]
		for _, read := range t.reads[queue[0]] {
			producer, place := t.producers[read.table], slices.IndexFunc(read.args, func(index *node) bool { return index.axis == own })
			if producer == nil || place < 0 || reads[read.table] > 0 && place != places[read.table] {
				continue
			}
			places[read.table], reads[read.table] = place, reads[read.table]+1
			if its := producer.axes[place]; reads[read.table] == t.readers[read.table] && its.extent == a.extent && producer.mayCut(its) {
				along[producer], queue = its, append(queue, producer)
			}
		}
	}
	return along
}

// largestTable is the most elements in a table that is cut with the strand. That of the last stage stays whole.
func (along strand) largestTable(last *stage) (most float64) {
	for s, a := range along {
		if most = max(most, s.largestPart(a)); s != last {
			most = max(most, volume(s.axes))
		}
	}
	return most
}

// thinnest is the least extent of a tile for which each contraction still repays packing its other factor, and each scatter sorting its keys.
func (along strand) thinnest() int64 {
	const lines = 64
	least := 1.0
	for s, a := range along {
		s.root.walk(func(n *node) bool {
			var sides [][]*axis
			if c, ok := asContraction(n); ok {
				sides = append(sides, c.rows, c.columns)
			}
			if scattered, ok := asScatter(n); ok {
				sides = append(sides, scattered.lines)
			}
			for _, side := range sides {
				if slices.Contains(side, a) {
					least = max(least, lines*float64(a.extent)/volume(side))
				}
			}
			return true
		})
	}
	return int64(least)
}

// largestPart is the most elements in a table that s makes for its own use and that has an axis, or any if that is nil.
func (s *stage) largestPart(a *axis) (most float64) {
	count := func(n *node) {
		if a == nil || n.dependsOn(a) {
			most = max(most, volume(n.free))
		}
	}
	s.root.walk(func(n *node) bool {
		if n.kind == graph.Reduce {
			count(n)
		}
		if c, ok := asContraction(n); ok {
			count(c.factors[0])
			count(c.factors[1])
		}
		return true
	})
	return most
}

// mayCut is false if each tile would repeat the work of all: along the positions of a scan, the bins of a scatter or any axis of a chain.
func (s *stage) mayCut(a *axis) bool {
	may := true
	s.root.walk(func(n *node) bool {
		if n.kind == graph.Reduce && n.dependsOn(a) {
			scattered, _ := asScatter(n)
			may = may && n.parts == nil && scattered.bins != a && n.movesWith(a)
		}
		return n.dependsOn(a)
	})
	return may
}

// movesWith reports whether n depends on an axis by more than a mask.
func (n *node) movesWith(a *axis) (moves bool) {
	n.walk(func(part *node) bool {
		moves = moves || part.axis == a
		return part.dependsOn(a) && !part.isTestOfIntegers()
	})
	return moves
}
