package cut

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.starlark.net/syntax"
)

// printed is the text of a group. Values are named by their order, so equal groups have equal bodies.
type printed struct {
	group           *group
	body            string
	inputs, outputs []*value

	names  map[*value]string
	counts map[string]int
	ranges map[*value]string
	steps  []*step // with the views that they read through
}

func printGroup(g *group) *printed {
	p := &printed{group: g, names: map[*value]string{}, counts: map[string]int{}, ranges: map[*value]string{}}
	for _, s := range g.steps {
		p.name(s.result)
		for operand, limits := range s.ranges {
			p.ranges[operand.behind(alias, view)] = limits
		}
		if p.escapes(s) {
			p.outputs = append(p.outputs, s.result)
		}
	}
	var text strings.Builder
	for _, v := range p.inputs {
		text.WriteString(declare(p.names[v], v, p.ranges[v.behind(alias)]))
	}
	for _, s := range p.steps {
		fmt.Fprintf(&text, "%s = %s\n", p.names[s.result], s.spell(p.name))
	}
	for i, v := range p.outputs {
		fmt.Fprintf(&text, "output(\"y%d\", %s)\n", i, p.names[v])
	}
	p.body = text.String()
	return p
}

// name lists v among the inputs or the steps when it first meets it.
func (p *printed) name(v *value) string {
	if p.names[v] != "" {
		return p.names[v]
	}
	stem := "x"
	if stored := v.behind(alias); stored.is(view) || stored.step != nil && stored.step.group == p.group {
		for _, operand := range v.step.operands {
			p.name(operand)
		}
		stem, p.steps = "t", append(p.steps, v.step)
	} else if p.inputs = append(p.inputs, v); v.isConstant() {
		stem = "w"
	}
	p.names[v] = fmt.Sprint(stem, p.counts[stem])
	p.counts[stem]++
	return p.names[v]
}

// escapes reports whether the result of s is needed outside the group.
func (p *printed) escapes(s *step) bool {
	return p.group.kept[s.result] || slices.ContainsFunc(s.readers, func(reader *step) bool {
		if reader.class <= view {
			return p.escapes(reader)
		}
		return reader.group != p.group
	})
}

func (p *printed) fusion(dimensions map[string]int64) *Fusion {
	f := &Fusion{Operators: operatorsOf(p.steps)}
	hash := sha256.Sum256([]byte(p.body))
	f.Name = fmt.Sprintf("%s_%x", p.title(), hash[:4])
	f.Text = "# " + strings.Join(f.Operators, ", ") + "\n"
	// The sizes say which run of the model a result belongs to.
	for _, name := range slices.Sorted(maps.Keys(dimensions)) {
		f.Text += fmt.Sprintf("if size(%s, %d) != %[2]d:\n    fail(\"these shapes are fixed: cut the model again for other dimensions\")\n",
			syntax.Quote(name, false), dimensions[name])
	}
	f.Text += p.body
	return f
}

// title is the operator at the heart of the group, and the last one.
func (p *printed) title() string {
	if p.group.attention {
		return "attention"
	}
	ends := []*step{p.group.heart(), p.group.steps[len(p.group.steps)-1]}
	return strings.ToLower(strings.Join(slices.Compact(operatorsOf(ends)), "_"))
}

func operatorsOf(steps []*step) (operators []string) {
	for i, s := range steps {
		if !slices.ContainsFunc(steps[:i], func(earlier *step) bool { return earlier.node == s.node }) {
			operators = append(operators, s.node.Operator)
		}
	}
	return operators
}
