package bundle

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// Domain is the sizes at which a graph has a meaning, in a form that a launcher can test. The
// graph's own prover cannot run there, so reads are bounded by intervals over the sizes instead.
type Domain struct {
	// margins are 0 or more within the domain.
	margins []extent
	tuned   map[string]int64
	free    []string
	random  *rand.Rand
}

// NewDomain fails if the graph's prover refuses sizes that the intervals would let through.
func NewDomain(g *graph.Graph) (*Domain, error) {
	d := &Domain{tuned: map[string]int64{}, random: rand.New(rand.NewPCG(1, 1))}
	for _, size := range g.Sizes() {
		if d.tuned[size.Name] = size.Value; !size.Fixed {
			d.free = append(d.free, size.Name)
		}
	}
	for _, name := range d.free {
		if _, err := g.Resize(map[string]int64{name: 0}); err != nil {
			d.require(apply("-", extent{Size: name}, number(1)))
		}
	}
	for _, v := range g.Values() {
		for _, e := range slices.Concat(v.Shape(), v.Strides()) {
			d.require(extentOf(e))
		}
	}
	for _, op := range g.Ops() {
		for _, e := range graph.Subexpressions(op.Bodies()...) {
			d.admit(op, e)
		}
	}
	return d, d.crossCheck(g)
}

// Free lists the sizes that may differ from the graph's.
func (d *Domain) Free() []string { return d.free }

// Holds reports whether the launcher accepts these values for all sizes.
func (d *Domain) Holds(sizes map[string]int64) bool {
	return !slices.ContainsFunc(d.margins, func(e extent) bool { return at(e, sizes) < 0 })
}

func at(e extent, sizes map[string]int64) int64 {
	value, _ := e.Eval(sizes) // all sizes are given
	return value
}

// require drops a margin that the tuned sizes break. The graph is valid there, so it
// is that of a read under a condition, which crossCheck then has to vouch for.
func (d *Domain) require(margin extent) (holds bool) {
	known := func(other extent) bool { return other.String() == margin.String() }
	holds = at(margin, d.tuned) >= 0
	if holds && !d.isEvident(margin) && !slices.ContainsFunc(d.margins, known) {
		d.margins = append(d.margins, margin)
	}
	return holds
}

// isEvident finds the margins that no sizes can break: sums and products of sizes, and polynomials that cancel.
func (d *Domain) isEvident(margin extent) bool {
	var only func(e extent, ops ...string) bool
	only = func(e extent, ops ...string) bool {
		return e.Op == "" && e.Value >= 0 || slices.Contains(ops, e.Op) && only(e.Args[0], ops...) && only(e.Args[1], ops...)
	}
	anywhere := maps.Clone(d.tuned)
	for _, name := range d.free {
		anywhere[name] = d.random.Int64N(1 << 62)
	}
	return only(margin, "+", "*", "//", "%", "min", "max") || only(margin, "+", "-", "*") && at(margin, anywhere) == at(margin, d.tuned)
}

func (d *Domain) admit(op *graph.Op, e *graph.Expr) {
	switch e.Kind {
	case graph.Read:
		for axis, index := range e.Args {
			if reach, known := d.reach(index); known {
				d.require(reach.least)
				d.require(apply("-", apply("-", extentOf(op.Operands()[e.Operand].Shape()[axis]), number(1)), reach.most))
			}
		}
	case graph.Reduce:
		for _, axis := range e.Axes {
			if d.require(extentOf(axis.Extent)); e.Fold != graph.Add {
				d.require(apply("-", extentOf(axis.Extent), number(1)))
			}
		}
	case graph.Cast:
		if reach, known := d.reach(e.Args[0]); known && reach.isPoint() && e.Type.IsInteger() && e.Type.Bytes() < 8 {
			_, most := tensor.Limits(e.Type)
			d.require(apply("-", number(most), reach.most))
		}
	}
}

type interval struct{ least, most extent }

func (i interval) isPoint() bool { return i.least.String() == i.most.String() }

// reach is not known for an index that comes from data.
func (d *Domain) reach(e *graph.Expr) (r interval, known bool) {
	const mostNodes = 64 // shared operands would otherwise be written out exponentially often
	switch {
	case e.Type != graph.Index || treeSize(e, mostNodes) > mostNodes:
		return r, false
	case e.Kind == graph.Const || e.Kind == graph.SizeRef:
		return interval{extentOf(e), extentOf(e)}, true
	case e.Kind == graph.AxisRef:
		return interval{number(0), apply("-", extentOf(e.Axis.Extent), number(1))}, true
	case e.Kind == graph.Neg:
		a, known := d.reach(e.Args[0])
		return interval{apply("-", number(0), a.most), apply("-", number(0), a.least)}, known
	case extentOps[e.Kind] == "":
		return r, false
	}
	a, knownA := d.reach(e.Args[0])
	b, knownB := d.reach(e.Args[1])
	if !knownA || !knownB {
		return r, false
	}
	return d.combine(extentOps[e.Kind], a, b)
}

func treeSize(e *graph.Expr, limit int) int {
	size := 1
	for _, arg := range e.Args {
		if size <= limit {
			size += treeSize(arg, limit-size)
		}
	}
	return size
}

func (d *Domain) combine(op string, a, b interval) (r interval, known bool) {
	rising := interval{apply(op, a.least, b.least), apply(op, a.most, b.most)}
	switch {
	case a.isPoint() && b.isPoint(), op == "+", op == "min", op == "max":
		return rising, true
	case op == "-":
		return interval{apply(op, a.least, b.most), apply(op, a.most, b.least)}, true
	case op == "*":
		return rising, d.require(a.least) && d.require(b.least)
	case op == "//":
		return rising, b.isPoint() && d.require(b.least)
	}
	remainder := interval{number(0), apply("-", b.most, number(1))}
	if at(a.least, d.tuned) >= 0 && at(a.most, d.tuned) < at(remainder.most, d.tuned) && d.require(a.least) {
		remainder.most = apply("min", a.most, remainder.most)
	}
	return remainder, d.require(b.least)
}

// crossCheck asks the graph's prover about sizes near the tuned ones and far from them.
func (d *Domain) crossCheck(g *graph.Graph) error {
	const probes = 100
	for range probes * min(len(d.free), 1) {
		sizes := maps.Clone(d.tuned)
		for _, name := range d.free {
			n := sizes[name]
			choices := []int64{0, 1, 2, 3, 4, 7, n / 2, max(n-1, 0), n, n, n + 1, 2*n + 1, 8*n + 3}
			sizes[name] = choices[d.random.IntN(len(choices))]
		}
		if !d.Holds(sizes) {
			continue
		}
		if _, err := g.Resize(sizes); err != nil {
			return fmt.Errorf("a launcher could not tell the sizes that it allows from others (%w)", err)
		}
	}
	return nil
}

// indexLimits finds the inputs all of whose elements are used as indices, and the extents that bound those.
func indexLimits(g *graph.Graph) map[*graph.Value][]extent {
	limits := map[*graph.Value][]extent{}
	for _, op := range g.Ops() {
		for _, e := range unconditionalReads(op) {
			for axis, index := range e.Args {
				for index.Kind == graph.Cast && index.Type.Bytes() == 8 && index.Type.IsInteger() {
					index = index.Args[0]
				}
				if index.Kind == graph.Read && index.Type.IsInteger() && readsAll(index, op.Operands()[index.Operand]) {
					source := op.Operands()[index.Operand]
					limits[source] = append(limits[source], extentOf(op.Operands()[e.Operand].Shape()[axis]))
				}
			}
		}
	}
	return limits
}

func unconditionalReads(op *graph.Op) (reads []*graph.Expr) {
	seen := map[*graph.Expr]bool{}
	for pending := slices.Clone(op.Bodies()); len(pending) > 0; pending = pending[1:] {
		e := pending[0]
		if seen[e] {
			continue
		}
		if seen[e] = true; e.Kind == graph.Read {
			reads = append(reads, e)
		}
		if e.Kind == graph.Select {
			pending = append(pending, e.Args[0])
		} else {
			pending = append(pending, e.Args...)
		}
	}
	return reads
}

func readsAll(read *graph.Expr, v *graph.Value) bool {
	axes := map[*graph.Axis]bool{}
	for i, index := range read.Args {
		if index.Kind != graph.AxisRef || axes[index.Axis] || extentOf(index.Axis.Extent).String() != extentOf(v.Shape()[i]).String() {
			return false
		}
		axes[index.Axis] = true
	}
	return true
}
