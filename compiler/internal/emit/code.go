package emit

import "strings"

// code is the text of an expression, and how tightly its outermost operator binds.
type code struct {
	text string
	rank rank
}

type rank uint8

// C's precedences, loosest first.
const (
	rankChoice rank = iota
	rankOr
	rankAnd
	rankBitOr
	rankBitAnd
	rankCompare
	rankShift
	rankSum
	rankProduct
	rankUnary
	rankAtom
)

var operatorRanks = map[string]rank{
	"||": rankOr, "&&": rankAnd, "|": rankBitOr, "&": rankBitAnd,
	"==": rankCompare, "!=": rankCompare, "<": rankCompare, "<=": rankCompare,
	">>": rankShift, "+": rankSum, "-": rankSum, "*": rankProduct, "/": rankProduct, "%": rankProduct,
}

func (c code) String() string { return c.text }

func atom(text string) code { return code{text, rankAtom} }

// within is c as an operand that must bind at least as tightly as r.
func (c code) within(r rank) string {
	if c.rank < r {
		return "(" + c.text + ")"
	}
	return c.text
}

// infix keeps the grouping of its operands, and adds the parentheses that readers expect around bit operations.
func infix(a code, operator string, b code) code {
	r := operatorRanks[operator]
	left, right := r, r+1
	switch r {
	case rankOr:
		right = rankBitOr
	case rankBitOr, rankBitAnd, rankShift:
		right = rankUnary
	}
	if a.rank != r || r == rankCompare {
		left = right
	}
	return code{a.within(left) + " " + operator + " " + b.within(right), r}
}

// prefix applies a unary operator or a cast.
func prefix(operator string, a code) code {
	if operator == "-" && strings.HasPrefix(a.text, "-") {
		return code{"-(" + a.text + ")", rankUnary}
	}
	return code{operator + a.within(rankUnary), rankUnary}
}

func choice(condition, yes, no code) code {
	return code{condition.within(rankOr) + " ? " + yes.within(rankOr) + " : " + no.text, rankChoice}
}

func join(list []code) string {
	texts := make([]string, len(list))
	for i, c := range list {
		texts[i] = c.text
	}
	return strings.Join(texts, ", ")
}

func call(function string, args ...code) code { return atom(function + "(" + join(args) + ")") }
