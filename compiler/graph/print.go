package graph

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Math prints the graph's arithmetic, one operation to a line, and the dead operations too if withDead.
func (g *Graph) Math(withDead bool) string {
	var b strings.Builder
	names := g.valueNames()
	fmt.Fprintf(&b, "graph %s\n", spell(g.name))
	for _, size := range g.sizes {
		fmt.Fprintf(&b, "size %s = %d\n", spell(size.Name), size.Value)
	}
	for _, v := range g.inputs {
		fmt.Fprintf(&b, "input %s: %s\n", names[v], declaration(v))
	}
	live := map[*Op]bool{}
	for _, op := range g.Ops() {
		live[op] = true
		g.printOp(&b, "", op, names)
	}
	for _, op := range g.ops {
		if withDead && !live[op] {
			g.printOp(&b, "dead ", op, names)
		}
	}
	for _, out := range g.outputs {
		fmt.Fprintf(&b, "output %s: %s = %s", spell(out.name), declaration(out.value), names[out.value])
		if out.alias != nil {
			fmt.Fprintf(&b, ", in place of %s", names[out.alias])
		}
		b.WriteByte('\n')
	}
	return b.String()
}

// spell quotes a name that could be taken for anything else.
func spell(name string) string {
	odd := func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	if name == "" || strings.ContainsFunc(name, odd) || unicode.IsDigit([]rune(name)[0]) {
		return strconv.Quote(name)
	}
	return name
}

// nameSet hands out names that differ from each other.
type nameSet map[string]int

func (s nameSet) fresh(name string) string {
	unique := name
	for s[unique] > 0 {
		s[name]++
		unique = fmt.Sprint(name, "_", s[name])
	}
	s[unique]++
	return spell(unique)
}

func (g *Graph) valueNames() map[*Value]string {
	names, taken := map[*Value]string{}, nameSet{}
	for _, v := range slices.Concat(g.inputs, g.values) {
		if names[v] == "" {
			names[v] = taken.fresh(v.name)
		}
	}
	return names
}

func declaration(v *Value) string {
	if v.scalar {
		return v.dtype.String()
	}
	text := v.dtype.String() + listString(v.shape)
	if !slices.EqualFunc(v.Strides(), rowMajor(v.shape), identical) {
		text += " strides " + listString(v.Strides())
	}
	return text
}

func listString(list []*Expr) string {
	parts := make([]string, len(list))
	for i, e := range list {
		parts[i] = e.String()
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (g *Graph) printOp(b *strings.Builder, prefix string, op *Op, names map[*Value]string) {
	p := newPrinter(op.bodies...)
	for _, size := range g.sizes {
		p.taken[size.Name]++
	}
	for _, v := range op.operands {
		p.taken[v.name]++
		p.operands = append(p.operands, names[v])
	}
	domain := p.domain(op.axes)
	var targets, bodies []string
	for r, v := range op.results {
		targets = append(targets, names[v]+domain)
		bodies = append(bodies, p.text(op.bodies[r], 0))
	}
	fmt.Fprintf(b, "%s%s = %s\n", prefix, strings.Join(targets, ", "), strings.Join(bodies, ", "))
	for _, definition := range p.definitions {
		fmt.Fprintf(b, "%s    with %s\n", prefix, definition)
	}
}

// String spells e as a workload file would. Parts that it uses more than once are named $1, $2, ... after "with".
func (e *Expr) String() string {
	p := newPrinter(e)
	text := p.text(e, 0)
	if len(p.definitions) > 0 {
		text += " with " + strings.Join(p.definitions, ", ")
	}
	return text
}

// printer spells each large shared subexpression once, so its output is linear in the number of nodes.
type printer struct {
	operands    []string
	taken       nameSet
	axes        map[*Axis]string
	uses        map[*Expr]int
	names       map[*Expr]string
	definitions []string
}

func newPrinter(roots ...*Expr) *printer {
	p := &printer{taken: nameSet{}, axes: map[*Axis]string{}, uses: map[*Expr]int{}, names: map[*Expr]string{}}
	for _, e := range Subexpressions(roots...) {
		for _, arg := range e.Args {
			p.uses[arg]++
		}
	}
	for _, root := range roots {
		p.uses[root]++
	}
	return p
}

func (p *printer) axis(a *Axis) string {
	if p.axes[a] == "" {
		p.axes[a] = p.taken.fresh(a.Name)
	}
	return p.axes[a]
}

func (p *printer) domain(axes []*Axis) string {
	if len(axes) == 0 {
		return ""
	}
	parts := make([]string, len(axes))
	for i, a := range axes {
		parts[i] = p.axis(a) + " < " + a.Extent.String()
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

var precedences = map[Kind]int{Eq: 1, Ne: 1, Lt: 1, Le: 1, Or: 2, And: 3, Add: 4, Sub: 4, Mul: 5, Div: 5, FloorDiv: 5, Mod: 5, Not: 6, Neg: 6}

// text spells e as an operand of something that binds as tightly as context.
func (p *printer) text(e *Expr, context int) string {
	if p.uses[e] > 1 && e.depth > 1 {
		if p.names[e] == "" {
			text := p.spellOut(e)
			p.names[e] = fmt.Sprint("$", len(p.definitions)+1)
			p.definitions = append(p.definitions, p.names[e]+" = "+text)
		}
		return p.names[e]
	}
	if own := precedences[e.Kind]; own > 0 && own < context {
		return "(" + p.spellOut(e) + ")"
	}
	return p.spellOut(e)
}

func (p *printer) spellOut(e *Expr) string {
	switch own := precedences[e.Kind]; {
	case e.Kind == Const:
		return constString(e)
	case e.Kind == SizeRef:
		return spell(e.Name)
	case e.Kind == AxisRef:
		return p.axis(e.Axis)
	case e.Kind == Read && len(e.Args) == 0:
		return p.operand(e)
	case e.Kind == Read:
		return p.operand(e) + "[" + p.list(e.Args) + "]"
	case e.Kind == Reduce:
		return map[Kind]string{Add: "sum", Max: "max", Min: "min"}[e.Fold] + p.domain(e.Axes) + "(" + p.list(e.Args) + ")"
	case e.Kind == Random:
		return fmt.Sprintf("random(stream %d, %s)", e.Int, p.list(e.Args))
	case e.Kind == Cast:
		return e.Type.String() + "(" + p.list(e.Args) + ")"
	case own == 0:
		return e.Kind.String() + "(" + p.list(e.Args) + ")"
	case len(e.Args) == 1:
		return e.Kind.String() + p.text(e.Args[0], own+1)
	default:
		return p.text(e.Args[0], max(own, 2)) + " " + e.Kind.String() + " " + p.text(e.Args[1], own+1)
	}
}

func (p *printer) operand(read *Expr) string {
	switch {
	case read.source != nil:
		return spell(read.source.name)
	case read.Operand < len(p.operands):
		return p.operands[read.Operand]
	}
	return fmt.Sprint("operand", read.Operand)
}

func (p *printer) list(args []*Expr) string {
	parts := make([]string, len(args))
	for i, arg := range args {
		parts[i] = p.text(arg, 0)
	}
	return strings.Join(parts, ", ")
}

func constString(e *Expr) string {
	switch {
	case e.Type == Bool && e.Int != 0:
		return "True"
	case e.Type == Bool:
		return "False"
	case !e.Type.IsFloat():
		return strconv.FormatInt(e.Int, 10)
	}
	text := strconv.FormatFloat(e.Float, 'g', -1, 8*e.Type.Computed().Bytes())
	if !strings.ContainsAny(text, ".eIN") {
		text += ".0"
	}
	return text
}
