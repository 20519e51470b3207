package irtext

import (
	"slices"
	"strconv"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

const (
	maxLanes   = 1 << 10
	maxNesting = 10_000
)

// Parse reads a module. Its error is an *Error.
func Parse(text string) (m *ir.Module, err error) {
	defer func() {
		if r := recover(); r != nil {
			fault, ok := r.(*Error)
			if !ok {
				panic(r)
			}
			m, err = nil, fault
		}
	}()
	p := &parser{tokens: scan(text)}
	m = p.header()
	m.Body = p.list()
	if p.peek(0).kind != endToken {
		p.unexpected("a statement")
	}
	return m, nil
}

type parser struct {
	tokens  []token
	at      int
	nesting int
	scope   []definition
}

func (p *parser) peek(ahead int) token { return p.tokens[min(p.at+ahead, len(p.tokens)-1)] }

func (p *parser) next() token {
	p.at++
	return p.peek(-1)
}

func (p *parser) sees(text string) bool { return p.peek(0).text == text }

func (p *parser) accept(text string) bool {
	if !p.sees(text) {
		return false
	}
	p.at++
	return true
}

func (p *parser) unexpected(wanted string) {
	p.peek(0).fail("expected %s, found %s", wanted, p.peek(0))
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

// descend counts one level of nesting until the returned function is called.
func (p *parser) descend() func() {
	if p.nesting++; p.nesting > maxNesting {
		p.peek(0).fail("nested more than %d deep", maxNesting)
	}
	return func() { p.nesting-- }
}

// commas calls item for each entry of a list, and consumes the closing sign.
func (p *parser) commas(closing string, item func()) {
	for !p.accept(closing) {
		item()
		if !p.sees(closing) && !p.accept(",") {
			p.unexpected(`"," or ` + strconv.Quote(closing))
		}
	}
}

func (p *parser) name() token {
	if p.peek(0).kind != nameToken {
		p.unexpected("a name")
	}
	return p.next()
}

func (p *parser) label() string {
	if text, err := strconv.Unquote(p.peek(0).text); err == nil {
		p.at++
		return text
	}
	return p.name().text
}

func (p *parser) count() int64 {
	n, err := strconv.ParseInt(p.peek(0).text, 10, 64)
	if err != nil {
		p.unexpected("a whole number")
	}
	p.at++
	return n
}

func (p *parser) typeName() ir.Type {
	t, ok := parseType(p.peek(0).text)
	if !ok {
		p.unexpected("a type such as f32, index or f32x8")
	}
	p.at++
	return t
}

// valueType reads the type of a variable or constant.
func (p *parser) valueType() ir.Type {
	t := p.typeName()
	if t.Elem != t.Elem.Computed() {
		p.peek(-1).fail("%s is for buffers only: compute in f32 and use round_%[1]s", t.Elem)
	}
	return t
}

func (p *parser) define(name token, what ir.Param) ir.Param {
	if reserved(name.text) {
		name.fail("%s is built in and cannot be defined", name.text)
	}
	p.scope = append(p.scope, definition{what, name.text})
	return what
}

func (p *parser) defineVar(name token, t ir.Type) *ir.Var {
	return p.define(name, ir.Param{Var: ir.NewVar(name.text, t)}).Var
}

func (p *parser) lookUp(name token) ir.Param {
	for _, d := range slices.Backward(p.scope) {
		if d.name == name.text {
			return d.of
		}
	}
	axis, ok := hardwareAxis(name.text)
	if !ok {
		name.fail("%s is not defined here", name.text)
	}
	return ir.Param{Var: axis.Var()}
}

func (p *parser) buffer() *ir.Buffer {
	name := p.name()
	b := p.lookUp(name).Buffer
	if b == nil {
		name.fail("%s is a variable, not a buffer", name.text)
	}
	return b
}

func (p *parser) header() *ir.Module {
	m := &ir.Module{}
	if !p.accept("module") {
		return m
	}
	if !p.sees("(") {
		m.Name = p.label()
	}
	p.expect("(")
	// Shapes are read last, as they may use sizes that are declared after them.
	var shapes []func()
	p.commas(")", func() {
		params, shapeAt := p.parameters()
		m.Params = append(m.Params, params...)
		for _, param := range params {
			if param.Buffer != nil {
				shapes = append(shapes, func() { p.at = shapeAt; p.shape(param.Buffer) })
			}
		}
	})
	end := p.at
	for _, read := range shapes {
		read()
	}
	p.at = end
	return m
}

// parameters reads names that share a type. It skips the shape of buffers and returns its place.
func (p *parser) parameters() (params []ir.Param, shapeAt int) {
	names := []token{p.name()}
	for p.peek(0).kind == nameToken {
		names = append(names, p.next())
	}
	t, isBuffer := ir.IndexType, false
	if p.accept(":") {
		if isBuffer = p.peek(1).text == "["; isBuffer {
			t = p.typeName()
		} else {
			t = p.valueType()
		}
	}
	for _, name := range names {
		if slices.ContainsFunc(p.scope, func(d definition) bool { return d.name == name.text }) {
			name.fail("there is already a parameter %s", name.text)
		}
		if isBuffer {
			params = append(params, p.define(name, ir.Param{Buffer: newBuffer(name, t, ir.Global)}))
		} else {
			params = append(params, ir.Param{Var: p.defineVar(name, t)})
		}
	}
	shapeAt = p.at
	if isBuffer {
		p.skipBrackets()
		p.flags(&ir.Buffer{})
	}
	return params, shapeAt
}

func (p *parser) skipBrackets() {
	p.expect("[")
	for open := 1; open > 0; p.at++ {
		switch t := p.peek(0); {
		case t.kind == endToken:
			p.unexpected(`"]"`)
		case t.text == "[":
			open++
		case t.text == "]":
			open--
		}
	}
}

func newBuffer(name token, t ir.Type, memory ir.Memory) *ir.Buffer {
	b := ir.NewBuffer(name.text, t.Elem, memory)
	b.Lanes = t.Lanes
	return b
}

// shape reads what follows the element type of b.
func (p *parser) shape(b *ir.Buffer) {
	if p.accept("[") {
		p.commas("]", func() { b.Shape = append(b.Shape, p.expr().as(graph.Index)) })
	}
	p.flags(b)
}

func (p *parser) flags(b *ir.Buffer) {
	b.Traits = ir.Traits{Zeroed: p.accept("zeroed"), Volatile: p.accept("volatile"), Dense: p.accept("dense"), Swizzled: p.accept("swizzled")}
}
