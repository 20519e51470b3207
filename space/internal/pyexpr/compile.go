package pyexpr

import (
	"maps"
	"slices"
	"strings"
)

// A compiler turns syntax into closures.
type compiler struct {
	scope     Scope
	constant  *frame // evaluates the parts that depend on no variable
	variables []string
	locals    []string // the enclosing loops' variables
	uses      int      // of variables so far
	nodes     int      // compiled so far
}

func (c *compiler) compile(n *node) code {
	c.nodes++
	uses := c.uses
	run := c.translate(n)
	if c.uses > uses || len(c.locals) > 0 || n.op == literalNode {
		return run
	}
	v, err := c.fold(run)
	return func(*frame) Value {
		if err != nil { // only now: in Python, an arm that is not taken cannot fail
			panic(failure{err})
		}
		return v
	}
}

func (c *compiler) fold(run code) (v Value, err error) {
	defer catch(&err)
	return run(c.constant), nil
}

func (c *compiler) translate(n *node) code {
	switch n.op {
	case literalNode:
		return constant(n.value)
	case nameNode:
		return c.name(n.names[0])
	case callNode:
		return c.call(n.names[0], n.operands)
	case forNode:
		return c.loop(n.names[0], n.operands[0], n.operands[1])
	}
	operands := c.compileAll(n.operands)
	switch n.op {
	case listNode:
		return func(f *frame) Value { return List(f.evalAll(operands)) }
	case comparisonNode:
		return chainedComparison(n.names, operands)
	case choiceNode:
		return func(f *frame) Value {
			if operands[0](f).Truth() {
				return operands[1](f)
			}
			return operands[2](f)
		}
	case "and", "or":
		decisive := n.op == "or"
		return func(f *frame) Value {
			if v := operands[0](f); v.Truth() == decisive {
				return v
			}
			return operands[1](f)
		}
	}
	op, left, right := operators[n.op], operands[0], operands[1]
	return func(f *frame) Value { return op(f, left(f), right(f)) }
}

func constant(v Value) code { return func(*frame) Value { return v } }

func (c *compiler) compileAll(nodes []*node) []code {
	codes := make([]code, len(nodes))
	for i, n := range nodes {
		codes[i] = c.compile(n)
	}
	return codes
}

func (f *frame) evalAll(codes []code) []Value {
	values := make([]Value, len(codes))
	for i, run := range codes {
		values[i] = run(f)
	}
	return values
}

func chainedComparison(ops []string, operands []code) code {
	tests := make([]func(*frame, Value, Value) bool, len(ops))
	for i, op := range ops {
		tests[i] = comparisons[op]
	}
	return func(f *frame) Value {
		left := operands[0](f)
		for i, test := range tests {
			right := operands[i+1](f)
			if !test(f, left, right) {
				return Bool(false)
			}
			left = right
		}
		return Bool(true)
	}
}

func (c *compiler) name(name string) code {
	for slot, local := range slices.Backward(c.locals) {
		if local == name {
			return func(f *frame) Value { return f.locals[slot] }
		}
	}
	if all, isVariable := c.scope.Variables[name]; isVariable {
		if c.scope.Pinned && len(all.items) == 1 {
			return constant(all.items[0])
		}
		c.uses++
		if !slices.Contains(c.variables, name) {
			c.variables = append(c.variables, name)
		}
		slot := slices.Index(c.variables, name)
		return func(f *frame) Value { return f.variables[slot] }
	}
	v, isConstant := c.scope.Constants[name]
	if !isConstant {
		known := slices.AppendSeq(slices.Sorted(maps.Keys(c.scope.Variables)), maps.Keys(c.scope.Constants))
		slices.Sort(known)
		fail("unknown name %s; the names here are [%s]", name, strings.Join(known, ", "))
	}
	return constant(v)
}

func (c *compiler) call(name string, args []*node) code {
	fn, known := functions[name]
	if !known {
		fail("unknown function %s; the functions are %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	if len(args) < fn.least || len(args) > fn.most {
		fail("%s cannot take %d arguments", name, len(args))
	}
	if len(args) == 1 && args[0].op == nameNode && (name == "min" || name == "max" || name == "len") {
		if all, isVariable := c.scope.Variables[args[0].names[0]]; isVariable && !slices.Contains(c.locals, args[0].names[0]) {
			args = []*node{literal(all)}
		}
	}
	operands := c.compileAll(args)
	return func(f *frame) Value { return fn.call(f, f.evalAll(operands)) }
}

func (c *compiler) loop(variable string, over, body *node) code {
	const nodesPerStep = 16 // a long body costs more, so that steps bound time
	list, slot, before := c.compile(over), len(c.locals), c.nodes
	c.locals = append(c.locals, variable)
	each := c.compile(body)
	c.locals = c.locals[:slot]
	cost := (c.nodes - before) / nodesPerStep
	return func(f *frame) Value {
		var items []Value
		for _, item := range f.visit(list(f)) {
			f.spend(cost)
			f.locals = append(f.locals[:slot], item)
			items = append(items, f.visit(each(f))...)
		}
		return List(items)
	}
}
