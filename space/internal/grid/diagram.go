package grid

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
)

// diagramSteps bounds the work of counting one group exactly to a fraction of a second.
const diagramSteps = 3_000_000

// A diagram holds a group's valid points as the paths of an acyclic graph. Two partial points
// share a node when they agree on the axes that undecided rules still look at, so a long chain
// of small rules has a small diagram however many points it has.
type diagram struct {
	axes  []int
	nodes []node
	edges []edge
	root  int32
}

type node struct {
	first, end int32 // its edges
	paths      float64
}

type edge struct{ position, to int32 }

// The two nodes with which every diagram starts.
const (
	deadEnd int32 = iota
	accepted
)

type diagramBuilder struct {
	*group
	result  *diagram
	point   Point
	steps   int
	live    [][]int            // by depth, the assigned axes that still matter
	shared  []map[string]int32 // by depth; nil where no two partial points can meet
	judges  [][]Rule           // the group's decided rules, which remember their verdicts
	pending []edge
}

// buildDiagram returns nil if the group is too large.
func (g *group) buildDiagram() *diagram {
	b := diagramBuilder{
		group:  g,
		result: &diagram{axes: g.axes, nodes: []node{deadEnd: {}, accepted: {paths: 1}}},
		point:  make(Point, len(g.sizes)),
		steps:  diagramSteps,
		live:   make([][]int, len(g.axes)),
		shared: make([]map[string]int32, len(g.axes)),
		judges: make([][]Rule, len(g.decided)),
	}
	for depth, rules := range g.decided {
		for _, r := range rules {
			b.judges[depth] = append(b.judges[depth], remembering(r, g.sizes))
		}
	}
	for depth := 1; depth < len(g.axes); depth++ {
		b.live[depth] = g.liveAxes(depth)
		varies := g.sizes[g.axes[depth-1]] > 1
		if len(b.live[depth]) < len(b.live[depth-1]) || varies && len(b.live[depth]) == len(b.live[depth-1]) {
			b.shared[depth] = map[string]int32{}
		}
	}
	b.result.root = b.node(0)
	if b.steps < 0 {
		return nil
	}
	return b.result
}

// remembering is r for one goroutine, judged once for each place on its own axes. The builder meets that again with every value of the other live axes.
func remembering(r Rule, sizes []int) Rule {
	const mostPlaces, holds, broken = 1 << 20, 1, 2
	places := 1
	for _, axis := range r.Axes {
		if places *= sizes[axis]; places > mostPlaces {
			return r
		}
	}
	verdicts, judge := make([]byte, places), r.Holds
	r.Holds = func(p Point) bool {
		place := 0
		for _, axis := range r.Axes {
			place = place*sizes[axis] + p[axis]
		}
		if verdicts[place] == 0 {
			if verdicts[place] = broken; judge(p) {
				verdicts[place] = holds
			}
		}
		return verdicts[place] == holds
	}
	return r
}

func (g *group) liveAxes(depth int) []int {
	undecided := slices.Concat(g.decided[depth:]...)
	return slices.DeleteFunc(slices.Clone(g.axes[:depth]), func(axis int) bool {
		return g.sizes[axis] == 1 || !slices.ContainsFunc(undecided, func(r Rule) bool { return slices.Contains(r.Axes, axis) })
	})
}

func (b *diagramBuilder) node(depth int) int32 {
	if depth == len(b.axes) {
		return accepted
	}
	if b.shared[depth] == nil {
		return b.expand(depth)
	}
	key := make([]byte, 0, 32)
	for _, axis := range b.live[depth] {
		key = binary.AppendUvarint(key, uint64(b.point[axis]))
	}
	id, known := b.shared[depth][string(key)]
	if !known {
		id = b.expand(depth)
		b.shared[depth][string(key)] = id
	}
	return id
}

func (b *diagramBuilder) expand(depth int) int32 {
	axis, mark, d := b.axes[depth], len(b.pending), b.result
	paths := 0.0
	for position := range b.sizes[axis] {
		if b.steps--; b.steps < 0 {
			return deadEnd
		}
		b.point[axis] = position
		if firstBroken(b.judges[depth], b.point) != nil {
			continue
		}
		if to := b.node(depth + 1); to != deadEnd {
			b.pending = append(b.pending, edge{int32(position), to})
			paths += d.nodes[to].paths
		}
	}
	if paths == 0 {
		return deadEnd
	}
	first := len(d.edges)
	d.edges = append(d.edges, b.pending[mark:]...)
	b.pending = b.pending[:mark]
	d.nodes = append(d.nodes, node{int32(first), int32(len(d.edges)), paths})
	return int32(len(d.nodes) - 1)
}

func (d *diagram) paths() float64 { return d.nodes[d.root].paths }

// sample follows a path drawn uniformly.
func (d *diagram) sample(p Point, rng *rand.Rand) { d.follow(d.nodes[d.root], d.axes, p, rng) }

// sampleEitherSide gives each position on the first axis the same chance, however few paths it has.
func (d *diagram) sampleEitherSide(p Point, rng *rand.Rand) {
	root := d.nodes[d.root]
	side := d.edges[root.first+rng.Int32N(root.end-root.first)]
	p[d.axes[0]] = int(side.position)
	d.follow(d.nodes[side.to], d.axes[1:], p, rng)
}

func (d *diagram) follow(at node, axes []int, p Point, rng *rand.Rand) {
	for _, axis := range axes {
		left := rng.Float64() * at.paths
		for _, e := range d.edges[at.first:at.end] {
			p[axis], at = int(e.position), d.nodes[e.to]
			if left -= at.paths; left < 0 {
				break
			}
		}
	}
}
