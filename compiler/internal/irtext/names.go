package irtext

import (
	"strconv"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// names gives variables and buffers spellings that are unique in their scope.
type names struct {
	spelling map[ir.Param]string
	taken    map[string]bool
	defined  []definition
}

type definition struct {
	of   ir.Param
	name string
}

func newNames() *names {
	return &names{spelling: map[ir.Param]string{}, taken: map[string]bool{}}
}

// use spells p. What has no definition in the text keeps its name to the end.
func (n *names) use(p ir.Param) string {
	if p.Var != nil && p.Var.Axis != ir.NoAxis {
		return p.Var.Axis.String()
	}
	if name, ok := n.spelling[p]; ok {
		return name
	}
	return n.take(p)
}

// define spells p until the current scope ends.
func (n *names) define(p ir.Param) string {
	if _, known := n.spelling[p]; known || p.Var != nil && p.Var.Axis != ir.NoAxis {
		return n.use(p) // a fault in the IR, which the text should show
	}
	name := n.take(p)
	n.defined = append(n.defined, definition{p, name})
	return name
}

func (n *names) take(p ir.Param) string {
	var hint string
	if p.Var != nil {
		hint = legalName(p.Var.Name)
	} else {
		hint = legalName(p.Buffer.Name)
	}
	name := hint
	for suffix := 2; n.taken[name] || reserved(name); suffix++ {
		name = hint + "_" + strconv.Itoa(suffix)
	}
	n.spelling[p], n.taken[name] = name, true
	return name
}

// scope runs inside, then releases the names that it defined.
func (n *names) scope(inside func()) {
	outer := len(n.defined)
	inside()
	for _, d := range n.defined[outer:] {
		delete(n.spelling, d.of)
		delete(n.taken, d.name)
	}
	n.defined = n.defined[:outer]
}
