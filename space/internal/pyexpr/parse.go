package pyexpr

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A node is a piece of syntax. Its op is an operator or one of the constants below.
type node struct {
	op       string
	value    Value    // of a literal
	names    []string // a name, the function called, a loop's variable, or the operators of a chained comparison
	operands []*node
}

const (
	literalNode    = "literal"
	nameNode       = "name"
	callNode       = "call"
	listNode       = "list"
	comparisonNode = "comparison"
	choiceNode     = "choice" // condition, then, else
	forNode        = "for"    // a list and, for each of its items, a list to append to the result
)

// binaryLevels lists the left-associative operators from the loosest to the tightest.
var binaryLevels = [][]string{{"|"}, {"^"}, {"&"}, {"<<", ">>"}, {"+", "-"}, {"*", "/", "//", "%"}}

var (
	tokenPattern = regexp.MustCompile(`^(?:0[xX][0-9a-fA-F]+|(?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|[\pL_][\pL\d_]*|'[^'\\]*'|"[^"\\]*"|\*\*|//|<<|>>|[<>=!]=|&&|\|\||(?s:.))`)
	namePattern  = regexp.MustCompile(`^[\pL_]`)
	keywords     = []string{"and", "or", "not", "if", "else", "for", "in", "is", "lambda", "import"}
	advice       = map[string]string{"&&": "write and", "||": "write or", "!": "write not", "=": "write == to compare", ".": "attributes are not available"}
)

type parser struct {
	source string
	token  string // "" at the end
	offset int    // of the token
	depth  int
}

func parse(source string) *node {
	p := &parser{source: source}
	p.advance()
	n := p.expression()
	p.expect("")
	return n
}

func (p *parser) advance() string {
	taken := p.token
	rest := strings.TrimLeft(p.source[p.offset+len(taken):], " \t\r\n")
	p.offset, p.token = len(p.source)-len(rest), tokenPattern.FindString(rest)
	return taken
}

func (p *parser) accept(token string) bool {
	if p.token != token {
		return false
	}
	p.advance()
	return true
}

func (p *parser) expect(token string) {
	if !p.accept(token) {
		p.unexpected()
	}
}

func (p *parser) unexpected() {
	if p.token == "" {
		fail("it ends too soon")
	}
	if hint, known := advice[p.token]; known {
		fail("unexpected %q at column %d: %s", p.token, p.offset+1, hint)
	}
	fail("unexpected %q at column %d", p.token, p.offset+1)
}

// nested bounds the recursion through which every nested construct passes.
func (p *parser) nested(parse func() *node) *node {
	if p.depth++; p.depth > maxDepth {
		fail("it nests more than %d deep", maxDepth)
	}
	defer func() { p.depth-- }()
	return parse()
}

func apply(op string, operands ...*node) *node { return &node{op: op, operands: operands} }

func literal(v Value) *node { return &node{op: literalNode, value: v} }

func (p *parser) expression() *node {
	n := p.or()
	if !p.accept("if") {
		return n
	}
	condition := p.or()
	p.expect("else")
	return apply(choiceNode, condition, n, p.nested(p.expression))
}

func (p *parser) chain(operand func() *node, ops ...string) *node {
	n := operand()
	for slices.Contains(ops, p.token) {
		n = apply(p.advance(), n, operand())
	}
	return n
}

func (p *parser) or() *node  { return p.chain(p.and, "or") }
func (p *parser) and() *node { return p.chain(p.not, "and") }

func (p *parser) not() *node {
	if p.accept("not") {
		return apply(choiceNode, p.nested(p.not), literal(Bool(false)), literal(Bool(true)))
	}
	n := apply(comparisonNode, p.binary(0))
	for comparisons[p.token] != nil || p.token == "not" {
		op := p.advance()
		if op == "not" {
			p.expect("in")
			op = "not in"
		}
		n.names, n.operands = append(n.names, op), append(n.operands, p.binary(0))
	}
	if len(n.names) == 0 {
		return n.operands[0]
	}
	return n
}

func (p *parser) binary(level int) *node {
	if level == len(binaryLevels) {
		return p.unary()
	}
	return p.chain(func() *node { return p.binary(level + 1) }, binaryLevels[level]...)
}

func (p *parser) unary() *node {
	switch {
	case p.token == "-" || p.token == "+":
		return apply(p.advance(), literal(Int(0)), p.nested(p.unary))
	case p.accept("~"):
		return apply("^", literal(Int(-1)), p.nested(p.unary))
	}
	n := p.nested(p.atom)
	for p.accept("[") {
		n = apply("[]", n, p.nested(p.expression))
		p.expect("]")
	}
	if p.accept("**") {
		return apply("**", n, p.nested(p.unary))
	}
	return n
}

func (p *parser) atom() *node {
	switch {
	case p.accept("["):
		n, _ := p.sequence("]")
		return n
	case p.accept("("):
		n, single := p.sequence(")")
		if single {
			return n.operands[0]
		}
		return n // a tuple serves as a list
	case p.token == "True" || p.token == "False":
		return literal(Bool(p.advance() == "True"))
	case namePattern.MatchString(p.token):
		return p.nameOrCall()
	case len(p.token) > 1 && (p.token[0] == '\'' || p.token[0] == '"'):
		text := p.advance()
		return literal(String(text[1 : len(text)-1]))
	}
	return literal(p.number())
}

func (p *parser) number() Value {
	defer p.advance()
	if n, err := strconv.ParseInt(p.token, 0, 64); err == nil {
		return Int(n)
	}
	x, err := strconv.ParseFloat(p.token, 64)
	if err != nil {
		p.unexpected()
	}
	return Float(x)
}

func (p *parser) name() string {
	if !namePattern.MatchString(p.token) || slices.Contains(keywords, p.token) {
		p.unexpected()
	}
	return p.advance()
}

func (p *parser) nameOrCall() *node {
	name := p.name()
	if name == "math" && p.accept(".") {
		name = p.name()
	}
	if !p.accept("(") {
		return &node{op: nameNode, names: []string{name}}
	}
	args, _ := p.sequence(")")
	if args.op == forNode {
		args = apply(listNode, args)
	}
	return &node{op: callNode, names: []string{name}, operands: args.operands}
}

// sequence reads items or a comprehension, and the closing bracket. single means one item and no comma.
func (p *parser) sequence(closing string) (n *node, single bool) {
	n = apply(listNode)
	for !p.accept(closing) {
		n.operands = append(n.operands, p.expression())
		if len(n.operands) == 1 && p.token == "for" {
			n = p.clauses(n)
			p.expect(closing)
			return n, false
		}
		if !p.accept(",") {
			p.expect(closing)
			return n, len(n.operands) == 1
		}
	}
	return n, false
}

// clauses wraps the one-item list in a comprehension's loops and filters.
func (p *parser) clauses(item *node) *node {
	rest := func() *node { return p.clauses(item) }
	switch {
	case p.accept("for"):
		variable := p.name()
		p.expect("in")
		return &node{op: forNode, names: []string{variable}, operands: []*node{p.or(), p.nested(rest)}}
	case p.accept("if"):
		return apply(choiceNode, p.or(), p.nested(rest), apply(listNode))
	}
	return item
}
