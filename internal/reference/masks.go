package reference

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
)

// encloseTerms puts a where around the term of a large sum whose mask is a factor, if that makes it a scan, a scatter or a pick.
// It first works out that every term which the mask rules out is 0 on this data, and not NaN.
func (e *evaluation) encloseTerms(sum *node) (err error) {
	if !sum.isFloatSum() || !sum.isLarge() || countedArm(sum, sum.args[0]) != 0 {
		return nil
	}
	term, done := sum.args[0], false
	term.walk(func(test *node) bool {
		isMask := test.isTestOfIntegers() && slices.ContainsFunc(sum.over, test.dependsOn)
		for arm := 1; isMask && arm <= 2 && !done && err == nil; arm++ {
			zero := &node{kind: graph.Const, elem: term.elem, resolved: true}
			choice, enclosed, idle := &node{kind: graph.Select, elem: term.elem, args: []*node{test, zero, zero}}, *sum, term.assuming(test, arm == 2)
			choice.args[arm] = term.assuming(test, arm == 1)
			enclosed.args = []*node{choice.resolve()}
			if volume(idle.free)*minBins > volume(sum.free)*volume(sum.over) || !enclosed.takesLinearTime() {
				continue
			}
			if done, err = e.vanishes(idle); done {
				*sum = enclosed
			}
		}
		return test.kind != graph.Reduce
	})
	return err
}

func (n *node) takesLinearTime() bool {
	_, scans := asScan(n)
	_, scatters := asScatter(n)
	return scans || scatters || n.picksOneTerm()
}

// assuming is n with a constant in place of a test.
func (n *node) assuming(test *node, holds bool) *node {
	outcome := &node{kind: graph.Const, elem: graph.Bool, int: truth(holds), resolved: true}
	return n.with(outcome, test.free[0], func(part *node) bool { return part == test })
}

// vanishes reports whether n is 0 everywhere, with no more doubt than a few roundings of 0.
func (e *evaluation) vanishes(n *node) (bool, error) {
	const roundings = 16
	size := &node{kind: graph.Abs, elem: n.elem, args: []*node{n}}
	greatest, err := e.tabulate((&node{kind: graph.Reduce, elem: n.elem, fold: graph.Max, over: n.free, args: []*node{size}}).resolve(), nil)
	if err != nil {
		return false, err
	}
	r := newRow(1, false)
	greatest.fetch(r, 0)
	return r.floats[0] == 0 && r.bounds[0] <= roundings*precisionOf(n.elem).smallest, nil
}

// isMask reports whether e only numbers an axis, compares two elements or makes numbers of a boolean. A table of that would hide a scan or a scatter.
func isMask(e *graph.Expr) bool {
	plain := func(e *graph.Expr) *graph.Expr {
		if e.Kind == graph.Cast {
			return e.Args[0]
		}
		return e
	}
	isLeaf := func(e *graph.Expr) bool { return plain(e).Kind == graph.AxisRef || plain(e).Kind == graph.Read }
	switch e = plain(e); {
	case e.Kind == graph.Select:
		return isMask(e.Args[0]) && plain(e.Args[1]).Kind == graph.Const && plain(e.Args[2]).Kind == graph.Const
	case isComparison(e.Kind):
		return isLeaf(e.Args[0]) && isLeaf(e.Args[1])
	}
	return e.Kind == graph.AxisRef || e.Kind == graph.Read && e.Type == graph.Bool
}
