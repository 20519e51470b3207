package irtext

import (
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

var updates = map[ir.Op]string{ir.Add: "+=", ir.Sub: "-=", ir.Mul: "*="}

// list reads statements up to a closing brace or the end of the text.
func (p *parser) list() (body []ir.Stmt) {
	for !p.sees("}") && p.peek(0).kind != endToken {
		if p.accept(";") {
			continue
		}
		body = append(body, p.stmt())
		if p.peek(-1).text != "}" && !p.sees("}") && !p.sees(";") {
			p.unexpected("the end of the statement")
		}
	}
	return body
}

func (p *parser) braced() []ir.Stmt {
	defer p.descend()()
	outer := len(p.scope)
	p.expect("{")
	body := p.list()
	p.expect("}")
	p.scope = p.scope[:outer]
	return body
}

// seesTarget reports whether the next name is stored to, and so is no keyword.
func (p *parser) seesTarget() bool {
	after := p.peek(1).text
	_, update := spelled(updates, after)
	return update || after == "[" || after == "="
}

// keyword accepts word unless it is the name of a buffer that is stored to.
func (p *parser) keyword(word string) bool { return !p.seesTarget() && p.accept(word) }

func (p *parser) stmt() ir.Stmt {
	switch {
	case p.sees("{"):
		return &ir.Block{Body: p.braced()}
	case p.peek(0).kind != nameToken:
		p.unexpected("a statement")
	case p.seesTarget(), p.sees("exclusive"), p.sees("streaming"):
		return p.store()
	}
	word := p.next()
	if memory, ok := spelled(memoryWords, word.text); ok {
		return p.alloc(memory)
	}
	if instruction, ok := spelled(ir.Instructions, word.text); ok {
		return p.intrinsic(instruction)
	}
	switch word.text {
	case "if":
		return p.branch()
	case "produce":
		return &ir.Block{Producer: p.label(), Body: p.braced()}
	case "let":
		return p.binding()
	case "free":
		return &ir.Free{Buffer: p.buffer()}
	case "atomic":
		return p.atomic()
	case "barrier":
		return &ir.Barrier{}
	case "fence":
		return &ir.Fence{}
	case "collective":
		return p.collective()
	case "prefetch":
		return &ir.Prefetch{Far: p.keyword("far"), From: p.access()}
	case "call":
		return p.call()
	case "launch":
		return p.launch()
	}
	return p.loop(word)
}

func (p *parser) loop(word token) ir.Stmt {
	kindText, axisText, hasAxis := strings.Cut(word.text, ".")
	kind, ok := spelled(loopWords, kindText)
	if !ok {
		word.fail("expected a statement, found %s", word)
	}
	s := &ir.For{Kind: kind, Start: ir.Int(0)}
	if hasAxis {
		if len(axisText) == 1 {
			axisText = axisPrefix(kind) + axisText
		}
		if s.Axis, ok = hardwareAxis(axisText); !ok {
			word.fail("the axis of a loop is x, y or z")
		}
	}
	name := p.name()
	if p.accept("in") {
		s.Start = p.expr().as(graph.Index)
		p.expect(":+")
	} else {
		p.expect("<")
	}
	s.Extent = p.expr().as(graph.Index)
	s.Var = p.defineVar(name, ir.IndexType)
	s.Body = p.braced()
	p.scope = p.scope[:len(p.scope)-1]
	return s
}

func (p *parser) branch() ir.Stmt {
	defer p.descend()()
	s := &ir.If{Cond: p.expr().as(anyType), Then: p.braced()}
	switch {
	case !p.accept("else"):
	case p.accept("if"):
		s.Else = []ir.Stmt{p.branch()}
	default:
		s.Else = p.braced()
	}
	return s
}

func (p *parser) alloc(memory ir.Memory) ir.Stmt {
	name := p.name()
	p.expect(":")
	s := &ir.Alloc{Buffer: newBuffer(name, p.typeName(), memory)}
	p.shape(s.Buffer)
	if p.accept("at") {
		s.Offset = p.count()
	}
	p.define(name, ir.Param{Buffer: s.Buffer})
	return s
}

func (p *parser) binding() ir.Stmt {
	name := p.name()
	var stated ir.Type
	if p.accept(":") {
		stated = p.valueType()
	}
	bind := func(implied ir.Type) *ir.Var {
		if stated.Elem == anyType {
			return p.defineVar(name, implied)
		}
		return p.defineVar(name, stated)
	}
	p.expect("=")
	switch {
	case p.peek(1).kind == nameToken && p.accept("atomic"):
		s := p.atomic()
		s.Old = bind(s.To.Load().Type)
		return s
	case p.peek(1).text == "(" && p.accept("shuffle"):
		p.expect("(")
		value := p.expr().fit(stated)
		p.expect(",")
		xor := p.count()
		p.expect(")")
		return &ir.Shuffle{Var: bind(value.Type), Value: value, Xor: int(xor)}
	}
	value := p.expr().fit(stated)
	return &ir.Let{Var: bind(value.Type), Value: value}
}

// assignment reads an access, the sign and a value for it.
func (p *parser) assignment(sign string) (ir.Access, *ir.Expr) {
	to := p.access()
	op, update := spelled(updates, p.peek(0).text)
	if update && sign == "=" {
		p.at++
		return to, ir.Apply(op, to.Load(), p.expr().fit(to.Load().Type))
	}
	p.expect(sign)
	return to, p.expr().fit(to.Load().Type)
}

func (p *parser) store() ir.Stmt {
	s := &ir.Store{Exclusive: p.keyword("exclusive"), Streaming: p.keyword("streaming")}
	s.To, s.Value = p.assignment("=")
	return s
}

func (p *parser) atomic() *ir.AtomicAdd {
	to, value := p.assignment("+=")
	return &ir.AtomicAdd{To: to, Value: value}
}

func (p *parser) collective() ir.Stmt {
	s := &ir.Collective{}
	p.commas("{", func() {
		name := p.name()
		v := p.lookUp(name).Var
		if v == nil {
			name.fail("%s is a buffer, not a loop variable", name.text)
		}
		s.Over = append(s.Over, v)
	})
	for !p.accept("}") {
		if p.accept(";") {
			continue
		}
		var part ir.Part
		if fold, ok := spelled(foldWords, p.peek(0).text); ok && p.keyword(foldWords[fold]) {
			part.Fold = fold
		}
		part.To, part.Value = p.assignment("=")
		s.Parts = append(s.Parts, part)
	}
	return s
}

func (p *parser) intrinsic(instruction ir.Instruction) ir.Stmt {
	s := &ir.Intrinsic{Instruction: instruction}
	p.expect("(")
	p.commas(")", func() {
		if instruction.Awaits() {
			s.Pending = int(p.expr().as(graph.Index).Int)
			return
		}
		if instruction == ir.SwapLanes && len(s.Operands) == 2 {
			s.Xor = int(p.expr().as(graph.Index).Int)
			return
		}
		a := p.access()
		if a.Mask != nil { // a copy has one mask for all lanes
			a.Mask = a.Mask.Unsplat()
		}
		if i := len(s.Operands) - 1; i == 0 || i == 1 {
			s.Transposed[i] = p.accept("transposed")
		}
		s.Operands = append(s.Operands, a)
	})
	return s
}

func (p *parser) call() ir.Stmt {
	s := &ir.Call{Name: p.label()}
	p.expect("(")
	p.commas(")", func() {
		if p.accept("&") {
			s.Buffers = append(s.Buffers, p.buffer())
		} else {
			s.Args = append(s.Args, p.expr().as(anyType))
		}
	})
	return s
}

func (p *parser) launch() ir.Stmt {
	s := &ir.Launch{}
	if !p.sees("{") && p.peek(1).text != "(" && p.peek(1).kind != numberToken {
		s.Name = p.label()
	}
	s.Grid, s.Block = p.box("grid"), p.box("block")
	if p.accept("shared") {
		s.SharedBytes = p.count()
	}
	s.Narrow = p.accept("narrow")
	s.Body = p.braced()
	return s
}

func (p *parser) box(word string) [3]*ir.Expr {
	extents := [3]*ir.Expr{ir.Int(1), ir.Int(1), ir.Int(1)}
	if !p.accept(word) {
		return extents
	}
	p.expect("(")
	n := 0
	p.commas(")", func() {
		if n == len(extents) {
			p.peek(0).fail("a %s has at most three extents", word)
		}
		extents[n] = p.expr().as(graph.Index)
		n++
	})
	return extents
}
