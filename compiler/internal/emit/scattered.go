package emit

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// scattered names the helper for a gather or a scatter, with the arguments that say where its lanes are.
func (p *printer) scattered(a ir.Access, op string) (string, []code) {
	name, index := p.name(a.Buffer, a.Buffer.Name), a.Index[0]
	length, literal := a.Buffer.Len().ConstInt()
	// gcc may assume that no whole vector is read from an array that it knows to be shorter.
	whole := a.Mask == nil && a.Buffer.Memory != ir.Private
	if whole && literal && op == "gather" && length <= p.longestTable(a) {
		return "lookup", []code{name, p.constant(ir.Int(length)), p.expr(ir.Convert(graph.I32, inFewestBits(index)))}
	}
	var shared *ir.Expr
	offsets := index
	if index.Op == ir.Add && index.Args[0].Op == ir.Splat {
		shared, offsets = index.Args[0].Args[0], index.Args[1]
	}
	// Indices that are worked out, as those of a resize or a reflected edge are, mostly lie close together. Data seldom does.
	if offsets = inFewestBits(offsets); whole && !offsets.ReadsMemory() {
		if op += "near"; p.isWide(offsets.Type) && literal && length <= math.MaxInt32 {
			shared, offsets = nil, ir.Convert(graph.I32, index)
		}
	}
	if shared != nil {
		name = prefix("&", p.element(a.Buffer.At(shared)))
	}
	return op + "_" + p.tag(offsets.Type), []code{name, p.expr(offsets)}
}

// pick reads a table that is a run of memory piece by piece, as it may be wider than any vector.
func (p *printer) pick(e *ir.Expr) code {
	table := e.Args[0]
	if table.Op != ir.Load || table.Buffer.Memory != ir.Global || table.Mask != nil || table.Access().Scattered() {
		return p.helper(helpers[e.Op], e.Type, p.exprs(e.Args)...)
	}
	picked := table.Access()
	picked.Lanes = e.Type.Lanes
	return p.widen(picked, p.helper("pickrun", stored(table.Buffer, picked.Lanes),
		prefix("&", p.element(picked)), p.constant(ir.Int(int64(table.Type.Lanes))), p.expr(e.Args[1])))
}

// drawsAnywhere prints a Pack of random numbers from one stream with a generator in each lane.
func (p *printer) drawsAnywhere(pack *ir.Expr) (code, bool) {
	first := pack.Args[0]
	if p.target.cuda() || pack.Type.Lanes < 4 {
		return code{}, false
	}
	var places []*ir.Expr
	whole := true
	for lane, draw := range pack.Args {
		if draw.Op != ir.Random || !ir.Equal(draw.Args[0], first.Args[0]) || !ir.Equal(draw.Args[1], first.Args[1]) {
			return code{}, false
		}
		place := draw.Args[2]
		places = append(places, place)
		whole = whole && place.Op == ir.Lane && place.Int == int64(lane) && ir.Equal(place.Args[0], places[0].Args[0])
	}
	positions := ir.Apply(ir.Pack, places...)
	if whole && places[0].Args[0].Type.Lanes == len(places) {
		positions = places[0].Args[0]
	}
	return p.helper("randomat_"+p.tag(positions.Type), pack.Type, p.expr(first.Args[0]), p.expr(first.Args[1]), p.expr(positions)), true
}

// longestTable is the most elements that a's lanes are picked from sooner than they are gathered.
func (p *printer) longestTable(a ir.Access) int64 {
	t := stored(a.Buffer, a.Lanes)
	switch bytes := t.Elem.Bytes(); {
	case p.isWide(t) || a.Lanes < 8 || a.Lanes > 16:
	case p.target.tags["avx512"] && bytes >= 2:
		return int64(a.Lanes * a.Lanes)
	case p.target.tags["avx2"] && bytes == 4:
		return 32
	}
	return 0
}

// inFewestBits leaves an i32 as it is, where an index might be wider.
func inFewestBits(offsets *ir.Expr) *ir.Expr {
	if offsets.Op == ir.Cast && offsets.Args[0].Type.Elem.IsInteger() && offsets.Args[0].Type.Elem.Bytes() <= 4 {
		return ir.Convert(graph.I32, offsets.Args[0])
	}
	return offsets
}
