package bundle

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
)

type extent = compiler.Extent

var extentOps = map[graph.Kind]string{
	graph.Add: "+", graph.Sub: "-", graph.Mul: "*", graph.FloorDiv: "//", graph.Mod: "%", graph.Min: "min", graph.Max: "max",
}

func number(n int64) extent { return extent{Value: n} }

func isNumber(e extent) bool { return e.Size == "" && e.Op == "" }

func apply(op string, a, b extent) extent {
	e := extent{Op: op, Args: []extent{a, b}}
	is := func(e extent, n int64) bool { return isNumber(e) && e.Value == n }
	switch {
	case isNumber(a) && isNumber(b):
		n, _ := e.Eval(nil) // it has no sizes to miss
		return number(n)
	case (op == "+" || op == "-") && is(b, 0), (op == "*" || op == "//") && is(b, 1), (op == "*" || op == "//") && is(a, 0):
		return a
	case op == "+" && is(a, 0), op == "*" && is(a, 1):
		return b
	}
	return e
}

// extentOf takes an expression of sizes alone, as the graph's shapes and strides are.
func extentOf(e *graph.Expr) extent {
	switch e.Kind {
	case graph.Const:
		return number(e.Int)
	case graph.SizeRef:
		return extent{Size: e.Name}
	}
	return apply(extentOps[e.Kind], extentOf(e.Args[0]), extentOf(e.Args[1]))
}

func extentsOf(list []*graph.Expr) []extent {
	extents := make([]extent, len(list))
	for i, e := range list {
		extents[i] = extentOf(e)
	}
	return extents
}

// mentions reports whether e has a size that matches.
func mentions(e extent, matches func(size string) bool) bool {
	return e.Size != "" && matches(e.Size) || slices.ContainsFunc(e.Args, func(arg extent) bool { return mentions(arg, matches) })
}

// notation spells extents in one language.
type notation struct {
	// sizes holds the spelling of each size.
	sizes map[string]string
	// formats holds that of the operations that are not written between their operands.
	formats map[string]string
}

func (n notation) spell(e extent) string {
	switch {
	case e.Size != "":
		return n.sizes[e.Size]
	case e.Op == "":
		return strconv.FormatInt(e.Value, 10)
	case n.formats[e.Op] != "":
		return fmt.Sprintf(n.formats[e.Op], n.spell(e.Args[0]), n.spell(e.Args[1]))
	}
	return fmt.Sprintf("(%s %s %s)", n.spell(e.Args[0]), e.Op, n.spell(e.Args[1]))
}

func (n notation) list(extents []extent) string { return "[" + joined(extents, n.spell) + "]" }

// indexed spells each of names as an element of an array.
func indexed(array string, names []string) map[string]string {
	spellings := map[string]string{}
	for i, name := range names {
		spellings[name] = fmt.Sprintf("%s[%d]", array, i)
	}
	return spellings
}
