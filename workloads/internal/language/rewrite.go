package language

import (
	"errors"
	"fmt"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/autotune/autotune/compiler/graph"
)

// Functions that only rewritten code calls. No file can spell these names.
const (
	truthName    = "$truth"
	leftSideName = "$left"
)

// rewrite routes through this package what Starlark would decide by itself, wrongly and in silence:
//
//	a < b    becomes   $left(a, "<") | b
//	if c:    becomes   if $truth(c):
//
// A comparison stays a binary expression so that it can be changed in place and keeps its position.
func rewrite(file *syntax.File) {
	syntax.Walk(file, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.IfStmt:
			checkTruth(&node.Cond, node.If)
		case *syntax.WhileStmt:
			checkTruth(&node.Cond, node.While)
		case *syntax.CondExpr:
			checkTruth(&node.Cond, node.If)
		case *syntax.IfClause:
			checkTruth(&node.Cond, node.If)
		case *syntax.UnaryExpr:
			if node.Op == syntax.NOT {
				checkTruth(&node.X, node.OpPos)
			}
		case *syntax.BinaryExpr:
			if _, compares := comparisons[node.Op]; compares {
				op := &syntax.Literal{Token: syntax.INT, TokenPos: node.OpPos, Value: int64(node.Op)}
				node.X, node.Op = callAt(node.OpPos, leftSideName, node.X, op), syntax.PIPE
			} else if node.Op == syntax.AND || node.Op == syntax.OR {
				checkTruth(&node.X, node.OpPos)
			}
		}
		return true
	})
}

func checkTruth(condition *syntax.Expr, at syntax.Position) {
	*condition = callAt(at, truthName, *condition)
}

func callAt(at syntax.Position, name string, args ...syntax.Expr) syntax.Expr {
	return &syntax.CallExpr{Fn: &syntax.Ident{NamePos: at, Name: name}, Lparen: at, Args: args, Rparen: at}
}

// truth passes its argument on, unless that has no truth value.
func (c call) truth() (starlark.Value, error) {
	if s, ok := c.args[0].(interface{ test() (starlark.Bool, error) }); ok {
		if _, err := s.test(); err != nil {
			return nil, err
		}
	}
	return c.args[0], nil
}

// comparisons gives the graph's kind for each operator; > and >= swap their operands.
var comparisons = map[syntax.Token]graph.Kind{
	syntax.EQL: graph.Eq, syntax.NEQ: graph.Ne, syntax.LT: graph.Lt, syntax.LE: graph.Le,
	syntax.GT: graph.Lt, syntax.GE: graph.Le, syntax.IN: 0, syntax.NOT_IN: 0,
}

// comparison is a left operand and an operator, waiting for the right operand.
type comparison struct {
	starlark.Value
	op syntax.Token
	b  *builder
}

func (c call) leftSide() (starlark.Value, error) {
	op, err := starlark.AsInt32(c.args[1])
	return comparison{c.args[0], syntax.Token(op), c.builder}, err
}

func (c comparison) Binary(_ syntax.Token, right starlark.Value, _ starlark.Side) (starlark.Value, error) {
	left, kind := c.Value, comparisons[c.op]
	if kind == 0 || !isSymbolic(left) && !isSymbolic(right) {
		return c.ofPlainValues(right)
	}
	operands, err := convertAll(starlark.Tuple{left, right}, toOperand)
	switch {
	case (!given(left) || !given(right)) && (c.op == syntax.EQL || c.op == syntax.NEQ):
		return starlark.Bool(c.op == syntax.NEQ), nil
	case err != nil:
		return nil, fmt.Errorf("%s: %w", c.op, err)
	case c.op == syntax.GT || c.op == syntax.GE:
		return c.b.apply(kind, operands[1], operands[0])
	}
	return c.b.apply(kind, operands...)
}

// ofPlainValues compares as Starlark does, but sees the sizes in x.shape == (4, 5) and n in [1, 2] as numbers.
func (c comparison) ofPlainValues(right starlark.Value) (starlark.Value, error) {
	left, err := plain(c.Value, 0)
	if err != nil {
		return nil, err
	}
	if right, err = plain(right, 0); err != nil {
		return nil, err
	}
	if comparisons[c.op] == 0 {
		return starlark.Binary(c.op, left, right)
	}
	holds, err := starlark.Compare(c.op, left, right)
	return starlark.Bool(holds), err
}

// plain replaces the sizes in v, and in the lists within it, by their current values.
func plain(v starlark.Value, depth int) (starlark.Value, error) {
	if e, ok := v.(element); ok {
		if n, ok := e.fixed(); ok {
			return n, nil
		}
	}
	if isSymbolic(v) {
		return nil, errors.New("tensors and indices cannot be compared in lists or with `in`; compare them one by one and join the results with & or |")
	}
	_, isTuple := v.(starlark.Tuple)
	if _, isList := v.(*starlark.List); !isList && !isTuple || depth > starlark.CompareLimit {
		return v, nil
	}
	list, _ := items(v)
	for i, item := range list {
		var err error
		if list[i], err = plain(item, depth+1); err != nil {
			return nil, err
		}
	}
	if isTuple {
		return starlark.Tuple(list), nil
	}
	return starlark.NewList(list), nil
}
