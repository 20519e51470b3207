package reference

import "slices"

// runTiles runs the stages for one tile after another. One that lacks a strand keeps its table until its own tile moves.
func (e *evaluation) runTiles(t *tiling) error {
	last, spent, origins := t.stages[len(t.stages)-1], t.spentTables(), map[*stage][]int64{}
	tiles := int64(1)
	for _, parts := range t.parts {
		tiles *= parts
	}
	for number := range tiles {
		for _, s := range t.stages {
			part, origin := t.tileOf(s, number)
			if number > 0 && slices.Equal(origin, origins[s]) {
				continue
			}
			if origins[s] = origin; s != last {
				to := s.to.(*table)
				to.holdOnly(origin, extents(part.axes))
				part.strides, part.first = to.Strides, 0
			}
			if err := e.runStage(part); err != nil {
				return err
			}
			for _, done := range spent[s] {
				done.Data, done.bounds = nil, nil
			}
		}
	}
	return nil
}

// spentTables lists, for each stage, the tables that no later one reads and that each tile fills anew.
func (t *tiling) spentTables() map[*stage][]*table {
	lastReaders, spent := map[*table]*stage{}, map[*stage][]*table{}
	for _, s := range t.stages {
		s.root.walk(func(n *node) bool { lastReaders[n.table] = s; return true })
	}
	for _, s := range t.stages[:len(t.stages)-1] {
		if to := s.to.(*table); !slices.ContainsFunc(t.strands, func(along strand) bool { return along[s] == nil }) {
			spent[lastReaders[to]] = append(spent[lastReaders[to]], to)
		}
	}
	return spent
}

// tileOf is the part of s in a tile, and the index of its first element.
func (t *tiling) tileOf(s *stage, number int64) (*stage, []int64) {
	part, origin := *s, make([]int64, len(s.axes))
	part.axes = slices.Clone(s.axes)
	for i, along := range slices.Backward(t.strands) {
		whole, parts := along[s], t.parts[i]
		if place := number % parts; whole != nil {
			at, from, to := slices.Index(s.axes, whole), place*whole.extent/parts, (place+1)*whole.extent/parts
			part.axes[at], origin[at] = &axis{to - from}, from
			part.root, part.first = part.root.at(whole, shifted(part.axes[at], from)), part.first+from*s.strides[at]
		}
		number /= parts
	}
	return &part, origin
}
