package cut

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// maxGroup bounds the steps of a group, and so the time that one kernel takes to compile.
const maxGroup = 64

// group is the steps of one fusion, without the aliases and views that they read through.
type group struct {
	steps []*step
	// users are the groups that read its results.
	users     map[*group]bool
	attention bool
	// kept holds the values that the model returns, or gives to what is left out.
	kept map[*value]bool
}

// heart is the first of the costliest steps.
func (g *group) heart() *step {
	return slices.MaxFunc(g.steps, func(a, b *step) int { return cmp.Compare(a.class, b.class) })
}

// source is the step whose stored result v is, or is a view of.
func (v *value) source() *step { return v.behind(alias, view).step }

// groupSteps gives the groups in an order in which they can run.
func groupSteps(steps []*step, results []*value) []*group {
	kept := map[*value]bool{}
	for _, v := range results {
		if v != nil {
			kept[v.behind(alias)] = true
		}
	}
	steps = linkLive(steps, kept)
	var groups []*group
	for _, s := range steps {
		if s.reclassify(kept); s.class <= view {
			continue
		}
		g := s.host()
		if g == nil {
			g = &group{users: map[*group]bool{}, kept: kept}
			groups = append(groups, g)
		}
		g.add(s)
	}
	for _, g := range groups {
		g.joinAttention()
	}
	for _, g := range groups {
		g.joinAsPrologue()
	}
	return inOrder(groups)
}

// linkLive drops the steps that nothing needs, and tells the others who reads them.
func linkLive(steps []*step, kept map[*value]bool) []*step {
	dead := func(s *step) bool { return !kept[s.result] && len(s.readers) == 0 }
	for _, s := range slices.Backward(steps) {
		for _, operand := range s.operands {
			if operand.step != nil && !dead(s) {
				operand.step.readers = append(operand.step.readers, s)
			}
		}
	}
	return slices.DeleteFunc(steps, dead)
}

// reclassify decides between storing a step and leaving it to its readers, now that they are known.
func (s *step) reclassify(kept map[*value]bool) {
	x := s.operands[0]
	readBy := func(kind class) bool {
		return !slices.ContainsFunc(s.readers, func(reader *step) bool { return reader.class != kind })
	}
	switch {
	case s.class == view && s.aligned && (kept[s.result] || x.is(product, pointwise) && len(x.step.readers) == 1 && readBy(alias)):
		s.class = pointwise // stored in the new order, so that the reshape after it is free
	case s.class == view && kept[s.result]:
		s.class = gather
	case s.class == pointwise && s.scales() && x.is(alias, view) && !kept[s.result] && readBy(product):
		s.class = view // the scale of a query or a key
	}
}

// scales reports whether s multiplies or divides its first operand by one constant.
func (s *step) scales() bool {
	varies := func(v *value) bool { return !v.isConstant() || v.count() > 1 }
	return (s.node.Operator == "Mul" || s.node.Operator == "Div") && !slices.ContainsFunc(s.operands[1:], varies)
}

// host is the group that s can join, if any.
func (s *step) host() *group {
	if s.class != pointwise && s.class != reduction {
		return nil
	}
	var best *group
	for _, operand := range s.operands {
		if source := operand.source(); source != nil && source.group.takes(s) && (best == nil || source.group.outranks(best)) {
			best = source.group
		}
	}
	return best
}

func (g *group) outranks(other *group) bool {
	a, b := g.heart(), other.heart()
	return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.position, b.position)) > 0
}

func (g *group) takes(s *step) bool {
	heart := g.heart()
	for _, operand := range s.operands {
		source := operand.source()
		switch {
		case source == nil:
		case source.group != g && g.feeds(source.group, map[*group]bool{}):
			return false // the two would wait for each other
		case source.group == g && heart.class == product && !isAligned(operand):
			return false
		}
	}
	sameRows := func() bool {
		return s.operands[0].count() == heart.operands[0].count() && slices.Equal(s.result.shape, heart.result.shape)
	}
	switch {
	case len(g.steps) >= maxGroup:
		return false
	case heart.class == product:
		return s.class == pointwise && s.result.count() == heart.result.count() && !s.startsNorm()
	case heart.class == reduction && s.class == reduction:
		return sameRows()
	}
	return true
}

// startsNorm reports whether s is only the term of a reduction, over a value that is stored anyway.
func (s *step) startsNorm() bool {
	x := s.operands[0]
	return len(s.operands) == 1 && len(s.readers) == 1 && s.readers[0].class == reduction && len(x.step.readers) > 1
}

func isAligned(v *value) bool {
	for ; v.is(alias, view); v = v.step.operands[0] {
		if !v.step.aligned {
			return false
		}
	}
	return true
}

func (g *group) feeds(other *group, seen map[*group]bool) bool {
	seen[g] = true
	for user := range g.users {
		if user == other || !seen[user] && user.feeds(other, seen) {
			return true
		}
	}
	return false
}

func (g *group) add(s *step) {
	s.group, g.steps = g, append(g.steps, s)
	for _, operand := range s.operands {
		if source := operand.source(); source != nil && source.group != g {
			source.group.users[g] = true
		}
	}
}

// sources lists the groups whose results g reads.
func (g *group) sources() (sources []*group) {
	for _, s := range g.steps {
		for _, operand := range s.operands {
			if source := operand.source(); source != nil && source.group != g && !slices.Contains(sources, source.group) {
				sources = append(sources, source.group)
			}
		}
	}
	return sources
}

// soleUser is the one group that reads what g makes, if nothing else needs any of it.
func (g *group) soleUser() *group {
	if len(g.users) != 1 || slices.ContainsFunc(g.steps, func(s *step) bool { return g.kept[s.result] }) {
		return nil
	}
	return slices.Collect(maps.Keys(g.users))[0]
}

// moveInto leaves g empty.
func (g *group) moveInto(user *group) {
	for _, source := range g.sources() {
		delete(source.users, g)
		source.users[user] = true
	}
	for _, s := range g.steps {
		s.group = user
	}
	user.steps = append(user.steps, g.steps...)
	slices.SortFunc(user.steps, func(a, b *step) int { return cmp.Compare(a.position, b.position) })
	g.steps, g.users = nil, nil
}

// joinAttention makes one group of a softmax, the product before it and the product after it.
func (g *group) joinAttention() {
	after := g.soleUser()
	if after == nil || !slices.ContainsFunc(g.steps, func(s *step) bool { return s.softmax }) || after.attention || !after.isMatrixProduct() {
		return
	}
	weights := after.heart().operands[0].source()
	if weights == nil || weights.group != g {
		return
	}
	for _, before := range g.sources() {
		if before.soleUser() == g && !before.attention && before.isMatrixProduct() && before.heart().result.count() == weights.result.count() {
			before.moveInto(g)
			g.moveInto(after)
			after.attention = true
			return
		}
	}
}

func (g *group) isMatrixProduct() bool {
	return g.heart().class == product && !strings.HasPrefix(g.heart().node.Operator, "Conv")
}

// joinAsPrologue saves storing cheap work that one group reads. A product would repeat it for every row or column.
func (g *group) joinAsPrologue() {
	user := g.soleUser()
	if user != nil && g.heart().class <= gather && user.heart().class != product && len(g.steps)+len(user.steps) <= maxGroup {
		g.moveInto(user)
	}
}

func inOrder(groups []*group) (ordered []*group) {
	placed := map[*group]bool{}
	var place func(g *group)
	place = func(g *group) {
		if placed[g] || len(g.steps) == 0 {
			return
		}
		placed[g] = true
		for _, source := range g.sources() {
			place(source)
		}
		ordered = append(ordered, g)
	}
	for _, g := range groups {
		place(g)
	}
	return ordered
}
