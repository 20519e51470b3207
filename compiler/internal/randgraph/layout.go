package randgraph

import (
	"fmt"
	"slices"
	"strings"
)

const maxRank = 4

func (g *generator) transpose(x *value) *value {
	if len(x.shape) < 2 || !g.spend(x.shape.points()) {
		return nil
	}
	if g.chance(0.6) {
		s := slices.Clone(x.shape)
		slices.Reverse(s)
		return g.define(s, x.category, "%s.T", x.name)
	}
	order := g.rng.Perm(len(x.shape))
	return g.define(permuted(x.shape, order), x.category, "%s.transpose(%s)", x.name, joinInts(order))
}

func (g *generator) reshape(x *value) *value {
	rank := len(x.shape)
	if rank == 0 || !g.spend(x.shape.points()) {
		return nil
	}
	axis := g.rng.IntN(rank)
	e, s := x.shape[axis], x.shape
	factor := pick(g, 2, 3, 4)
	switch {
	case axis > 0 && g.chance(0.5):
		s = slices.Concat(s[:axis-1], shape{s[axis-1].times(e)}, s[axis+1:])
	case axis > 0 && g.chance(0.6): // cuts the elements into rows of another length
		s = slices.Concat(s[:axis-1], shape{e, s[axis-1]}, s[axis+1:])
	case rank < maxRank && e.value%factor == 0:
		s = s.with(axis, extent{fmt.Sprintf("(%s // %d)", e.text, factor), e.value / factor}, extent{fmt.Sprint(factor), factor})
	case rank < maxRank:
		s = s.with(axis, pick(g, shape{e, one}, shape{one, e})...)
	}
	asked := s
	if !s.empty() && g.chance(0.3) {
		asked = s.with(g.rng.IntN(len(s)), extent{text: "-1"})
	}
	return g.define(s, x.category, "%s.reshape(%s)", x.name, asked)
}

func (g *generator) pad(x *value) *value {
	var s shape
	var widths []string
	for _, e := range x.shape {
		before, after := pick(g, 0, 0, 1, 2), pick(g, 0, 0, 1, 3)
		s, widths = append(s, e.plus(before+after)), append(widths, fmt.Sprintf("(%d, %d)", before, after))
	}
	if len(s) == 0 || !g.spend(s.points()) {
		return nil
	}
	filler := ""
	if x.category != booleans {
		filler = pick(g, "", ", constant_values=2")
	}
	return g.define(s, x.category, "pad(%s, [%s]%s)", x.name, strings.Join(widths, ", "), filler)
}
