package irtext

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Print spells m: one line for its parameters, then its body.
func Print(m *ir.Module) string {
	p := newPrinter()
	p.header(m)
	p.list(m.Body)
	return p.out.String()
}

// PrintBody spells a list of statements.
func PrintBody(body []ir.Stmt) string {
	p := newPrinter()
	p.list(body)
	return p.out.String()
}

// PrintExpr spells e.
func PrintExpr(e *ir.Expr) string { return newPrinter().expr(e, anyType) }

type printer struct {
	out   strings.Builder
	names *names
	depth int
}

func newPrinter() *printer { return &printer{names: newNames()} }

func (p *printer) line(format string, args ...any) {
	p.out.WriteString(strings.Repeat("  ", p.depth))
	fmt.Fprintf(&p.out, format+"\n", args...)
}

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

func (p *printer) header(m *ir.Module) {
	params := make([]string, len(m.Params))
	for i, param := range m.Params {
		params[i] = p.names.define(param)
	}
	for i, param := range m.Params {
		if param.Buffer != nil {
			params[i] += ": " + p.bufferType(param.Buffer)
		} else if param.Var.Type != ir.IndexType {
			params[i] += ": " + PrintType(param.Var.Type)
		}
	}
	p.line("module%s(%s)", when(m.Name != "", " "+label(m.Name)), strings.Join(params, ", "))
}

func (p *printer) bufferType(b *ir.Buffer) string {
	text := PrintType(ir.Type{Elem: b.Elem, Lanes: b.Lanes})
	if b.Memory != ir.Register || len(b.Shape) > 0 {
		text += "[" + p.exprs(b.Shape, graph.Index) + "]"
	}
	return text + when(b.Zeroed, " zeroed") + when(b.Volatile, " volatile") + when(b.Dense, " dense") + when(b.Swizzled, " swizzled")
}

func (p *printer) list(body []ir.Stmt) {
	for _, s := range body {
		p.stmt(s)
	}
}

func (p *printer) indented(body []ir.Stmt) {
	p.depth++
	p.names.scope(func() { p.list(body) })
	p.depth--
}

func (p *printer) braced(head string, body []ir.Stmt) {
	p.line("%s{", head)
	p.indented(body)
	p.line("}")
}

func (p *printer) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.For:
		p.loop(s)
	case *ir.If:
		p.branch(s)
	case *ir.Block:
		p.braced(when(s.Producer != "", "produce "+label(s.Producer)+" "), s.Body)
	case *ir.Launch:
		p.launch(s)
	case *ir.Collective:
		p.collective(s)
	default:
		p.line("%s", p.simple(s))
	}
}

// simple spells a statement that has no others inside it.
func (p *printer) simple(s ir.Stmt) string {
	switch s := s.(type) {
	case *ir.Let:
		return p.binding(s.Var, s.Value.Type, p.expr(s.Value, anyType))
	case *ir.Shuffle:
		return p.binding(s.Var, s.Value.Type, fmt.Sprintf("shuffle(%s, %d)", p.expr(s.Value, anyType), s.Xor))
	case *ir.Alloc:
		kind := p.bufferType(s.Buffer) + when(s.Offset != 0, fmt.Sprint(" at ", s.Offset))
		return memoryWords[s.Buffer.Memory] + " " + p.names.define(ir.Param{Buffer: s.Buffer}) + ": " + kind
	case *ir.Free:
		return "free " + p.buffer(s.Buffer)
	case *ir.Store:
		return when(s.Exclusive, "exclusive ") + when(s.Streaming, "streaming ") + p.assignment(s.To, "=", s.Value)
	case *ir.AtomicAdd:
		update := "atomic " + p.assignment(s.To, "+=", s.Value)
		if s.Old == nil {
			return update
		}
		return p.binding(s.Old, s.To.Load().Type, update)
	case *ir.Barrier:
		return "barrier"
	case *ir.Fence:
		return "fence"
	case *ir.Prefetch:
		return "prefetch " + when(s.Far, "far ") + p.access(s.From)
	case *ir.Intrinsic:
		return p.intrinsic(s)
	case *ir.Call:
		return p.call(s)
	}
	return fmt.Sprintf("<%T>", s)
}

func (p *printer) binding(v *ir.Var, implied ir.Type, value string) string {
	return "let " + p.names.define(ir.Param{Var: v}) + when(v.Type != implied, ": "+PrintType(v.Type)) + " = " + value
}

func (p *printer) assignment(to ir.Access, sign string, value *ir.Expr) string {
	return p.access(to) + " " + sign + " " + p.expr(value, to.Buffer.Elem.Computed())
}

func (p *printer) intrinsic(s *ir.Intrinsic) string {
	var args []string
	for i, a := range s.Operands {
		args = append(args, p.access(a)+when(i > 0 && s.Transposed[i-1], " transposed"))
	}
	if s.Instruction == ir.SwapLanes {
		args = append(args, fmt.Sprint(s.Xor))
	}
	return ir.Instructions[s.Instruction] + "(" + strings.Join(args, ", ") + when(s.Instruction.Awaits(), fmt.Sprint(s.Pending)) + ")"
}

func (p *printer) call(s *ir.Call) string {
	var args []string
	for _, b := range s.Buffers {
		args = append(args, "&"+p.buffer(b))
	}
	for _, arg := range s.Args {
		args = append(args, p.expr(arg, anyType))
	}
	return "call " + label(s.Name) + "(" + strings.Join(args, ", ") + ")"
}

func (p *printer) loop(s *ir.For) {
	word := loopWords[s.Kind]
	if s.Axis != ir.NoAxis {
		word += "." + strings.TrimPrefix(s.Axis.String(), axisPrefix(s.Kind))
	}
	extent := p.operand(s.Extent, graph.Index, sumLevel)
	bounds := "<" + extent
	if !ir.Equal(s.Start, ir.Int(0)) {
		bounds = " in " + p.operand(s.Start, graph.Index, sumLevel) + ":+" + extent
	}
	p.names.scope(func() { p.braced(word+" "+p.names.define(ir.Param{Var: s.Var})+bounds+" ", s.Body) })
}

func (p *printer) branch(s *ir.If) {
	p.line("if %s {", p.expr(s.Cond, anyType))
	p.indented(s.Then)
	if len(s.Else) > 0 {
		p.line("} else {")
		p.indented(s.Else)
	}
	p.line("}")
}

func (p *printer) launch(s *ir.Launch) {
	box := func(extents []*ir.Expr) string {
		for len(extents) > 1 && ir.Equal(extents[len(extents)-1], ir.Int(1)) {
			extents = extents[:len(extents)-1]
		}
		return p.exprs(extents, graph.Index)
	}
	p.braced(fmt.Sprintf("launch %sgrid(%s) block(%s) %s%s", when(s.Name != "", label(s.Name)+" "), box(s.Grid[:]), box(s.Block[:]),
		when(s.SharedBytes != 0, fmt.Sprint("shared ", s.SharedBytes, " ")), when(s.Narrow, "narrow ")), s.Body)
}

func (p *printer) collective(s *ir.Collective) {
	over := make([]string, len(s.Over))
	for i, v := range s.Over {
		over[i] = p.names.use(ir.Param{Var: v})
	}
	parts := make([]string, len(s.Parts))
	for i, part := range s.Parts {
		parts[i] = when(part.Fold != 0, foldWords[part.Fold]+" ") + p.assignment(part.To, "=", part.Value)
	}
	p.line("collective %s { %s }", strings.Join(over, ", "), strings.Join(parts, "; "))
}
