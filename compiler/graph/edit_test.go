package graph

import (
	"strings"
	"sync"
	"testing"
)

func TestF1_OperationDefinesItsResultsAndUsesItsOperandsWhileLive(t *testing.T) {
	g, _, in := vectors("p")
	square := g.must(Mul, in[0], in[0])
	same(t, "results", square.Def().Results(), square)
	same(t, "operands", square.Def().Operands(), in[0])
	same(t, "uses while dead", in[0].Uses())
	accept(t, g.AddOutput("y", square))
	same(t, "uses while live", in[0].Uses(), square.Def())
}

func TestF2_NodesOfAnotherGraphAreRefused(t *testing.T) {
	g, n, in := vectors("x")
	own := g.must(Exp, in[0])
	accept(t, g.AddOutput("y", own))
	other, _, theirs := vectors("stranger")
	computed := other.must(Neg, theirs[0])
	for _, edit := range []func() error{
		func() error { return errorOf(g.Apply(Add, in[0], theirs[0])) },
		func() error { return errorOf(redefine(g, own, Neg, theirs[0])) },
		func() error { return errorOf(redefine(g, computed, Neg, in[0])) },
		func() error { return errorOf(g.AddUpdate("z", own, theirs[0])) },
		func() error { return errorOf(g.Input("z", F32, n, Must(other.Size("m", 2)))) },
		func() error { return g.AddInput(theirs[0]) },
		func() error { return g.AddOutput("z", computed) },
		func() error { return g.ReplaceOutput(own, computed) },
		func() error { return g.RemoveValue(computed) },
		func() error { return g.RemoveOp(computed.Def()) },
		func() error { return g.RemoveInput(theirs[0]) },
		func() error { return g.RemoveOutput(computed) },
	} {
		refuse(t, g, "does not belong to graph", edit)
	}
}

func TestF2_RegisteringTwiceChangesNothing(t *testing.T) {
	g, _, in := vectors("x")
	y := g.must(Exp, in[0])
	accept(t, g.AddOutput("y", y), g.AddOutput("y", y), g.AddInput(in[0]))
	same(t, "inputs", g.Inputs(), in[0])
	same(t, "outputs", g.Outputs(), y)
}

func TestF3_NewDefinitionRemovesTheOldOperation(t *testing.T) {
	g, _, in := vectors("a", "b")
	y := g.must(Exp, in[0])
	accept(t, g.AddOutput("y", y))
	same(t, "uses of a before", in[0].Uses(), y.Def())
	op := Must(redefine(g, y, Neg, in[1]))
	same(t, "operations", g.Ops(), op)
	same(t, "uses of a", in[0].Uses())
	same(t, "uses of b", in[1].Uses(), op)
	if text := g.Math(true); y.Def() != op || strings.Contains(text, "exp") {
		t.Errorf("the old operation is still there:\n%s", text)
	}
}

func TestDefinitionsThatDoNotFitAreRefused(t *testing.T) {
	g, n, in := vectors("x")
	g.SetPosition(Position{"w.star", 7, 3})
	first := g.must(Exp, in[0])
	last := g.must(Neg, g.must(Sin, first))
	refuse(t, g, "w.star:7:3: t0 would depend on itself", func() error { return errorOf(redefine(g, first, Neg, last)) })
	refuse(t, g, "cycle", func() error { return errorOf(redefine(g, last, Neg, last)) })
	refuse(t, g, "is an input", func() error { return errorOf(redefine(g, in[0], Neg, last)) })
	whole, short := Must(g.NewTensor("whole", I32, n)), Must(g.NewTensor("short", F32, Int(3)))
	refuse(t, g, "has type i32", func() error { return errorOf(redefine(g, whole, Neg, last)) })
	refuse(t, g, "has shape [3]", func() error { return errorOf(g.Define([]*Value{short}, NewAxes(n), []*Expr{Float(0)})) })
}

func TestF4_OperationsAreListedOnceProducersFirst(t *testing.T) {
	g, n, in := vectors("x")
	late := Must(g.NewTensor("late", F32, n))
	left, right := g.must(Exp, late), g.must(Neg, late)
	y := g.must(Add, left, right)
	g.must(Sin, y)
	Must(redefine(g, late, Abs, in[0]))
	accept(t, g.AddOutput("y", y), g.AddOutput("left", left))
	same(t, "operations", g.Ops(), late.Def(), left.Def(), right.Def(), y.Def())
}

func TestF4_WalkStopsAtAComputedValueThatBecameAnInput(t *testing.T) {
	g, _, in := vectors("x")
	middle := g.must(Exp, in[0])
	y := g.must(Neg, middle)
	accept(t, g.AddOutput("y", y), g.AddInput(middle))
	same(t, "operations", g.Ops(), y.Def())
	same(t, "uses of x", in[0].Uses())
	accept(t, g.RemoveInput(middle))
	same(t, "operations once it is unlisted", g.Ops(), middle.Def(), y.Def())
}

func TestF5_UsesFollowTheOutputs(t *testing.T) {
	g, _, in := vectors("x")
	a, b, c := g.must(Exp, in[0]), g.must(Neg, in[0]), g.must(Sin, in[0])
	accept(t, g.AddOutput("a", a))
	same(t, "after adding", in[0].Uses(), a.Def())
	accept(t, g.AddOutput("b", b))
	same(t, "after adding another", in[0].Uses(), a.Def(), b.Def())
	accept(t, g.ReplaceOutput(a, c))
	same(t, "after replacing", in[0].Uses(), c.Def(), b.Def())
	accept(t, g.RemoveOutput(b))
	same(t, "after removing", in[0].Uses(), c.Def())
}

func TestF6_RemovedOperationLeavesItsResultsUndefined(t *testing.T) {
	g, _, in := vectors("x")
	mean, variance, count, err := g.Moments(in[0], Over{})
	accept(t, err, g.AddOutput("mean", mean))
	op := mean.Def()
	accept(t, g.RemoveOp(op))
	same(t, "definitions", []*Op{mean.Def(), variance.Def(), count.Def()}, nil, nil, nil)
	same(t, "uses", in[0].Uses())
	accept(t, g.AddOutput("count", count))
	refuse(t, g, "does not belong", func() error { return g.RemoveOp(op) })
}

func TestF7_RemovedValueTakesItsDefinitionAndReadersAlong(t *testing.T) {
	g, _, in := vectors("x")
	middle := g.must(Exp, in[0])
	y, dead := g.must(Neg, middle), g.must(Sin, middle)
	accept(t, g.AddOutput("y", y))
	refuse(t, g, "x is an input or an output", func() error { return g.RemoveValue(in[0]) })
	refuse(t, g, "t1 is an input or an output", func() error { return g.RemoveValue(y) })
	accept(t, g.RemoveValue(middle))
	same(t, "definitions", []*Op{middle.Def(), y.Def(), dead.Def()}, nil, nil, nil)
	same(t, "uses of x", in[0].Uses())
	refuse(t, g, "does not belong", func() error { return g.AddOutput("z", middle) })
}

func TestF19_CopyIsEqualAndIndependent(t *testing.T) {
	g := New("copied")
	g.SetType("dtype", F16)
	n := Must(g.Size("n", 2))
	shape := []*Expr{n, Int(3), Int(4), Int(5)}
	b, a := Must(g.Input("b", F32, shape...)), Must(g.Input("a", F32, shape...))
	sum, product := g.must(Add, a, b), g.must(Mul, a, b)
	g.must(Exp, sum)
	accept(t, g.SetOrder(a, 0, 2, 3, 1), g.SetOrder(sum, 3, 2, 1, 0), g.AddOutput("sum", sum), errorOf(g.AddUpdate("product", product, a)))
	text := g.Math(true)

	c, to := g.Copy()
	if c.Math(true) != text || c.Hash() != g.Hash() || c.Types()["dtype"] != F16 || !strings.Contains(text, "strides [60, 1, 15, 3]") {
		t.Errorf("copy:\n%s\noriginal:\n%s", c.Math(true), text)
	}
	same(t, "inputs", c.Inputs(), to.Values[b], to.Values[a])
	same(t, "outputs", c.Outputs(), to.Values[sum], to.Values[product])
	same(t, "operations", c.Ops(), to.Ops[sum.Def()], to.Ops[product.Def()])
	same(t, "aliases", c.Aliases(), Alias{Output: 1, Input: 1})
	for old, copied := range to.Values {
		if g.owns(copied) == nil || old.Def() != nil && old.Def() == copied.Def() {
			t.Errorf("%s is shared", old.Name())
		}
	}

	c.Fix(n)
	c.SetType("dtype", F64)
	accept(t, c.RemoveOp(to.Ops[sum.Def()]), c.SetOrder(to.Values[a], 0, 1, 2, 3), c.RemoveInput(to.Values[b]), c.RemoveOutput(to.Values[sum]))
	if g.Math(true) != text || g.Sizes()[0].Fixed || g.Types()["dtype"] != F16 {
		t.Errorf("editing the copy changed the original:\n%s", g.Math(true))
	}
	text = c.Math(true)
	g.Clear()
	if c.Math(true) != text {
		t.Errorf("clearing the original changed the copy:\n%s", c.Math(true))
	}
}

func buildNoise(g *Graph) *Value {
	n := Must(g.Size("n", 4))
	y := g.must(Add, Must(g.Input("x", F32, n)), Must(g.Rand(n)))
	if err := g.AddOutput("y", y); err != nil {
		panic(err)
	}
	return y
}

func TestF20_ClearedGraphIsAsNew(t *testing.T) {
	used, fresh := New("g"), New("g")
	old := buildNoise(used)
	same(t, "uses", old.Def().Operands()[0].Uses(), old.Def())
	used.Clear()
	same(t, "operations", used.Ops())
	refuse(t, used, "does not belong", func() error { return used.AddOutput("y", old) })
	buildNoise(used)
	buildNoise(fresh)
	same(t, "text", []string{used.Math(true)}, fresh.Math(true))
}

func TestF20_GoroutinesDoNotInteract(t *testing.T) {
	shared := New("g")
	buildNoise(shared)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			own := New("g")
			buildNoise(own)
			c, _ := shared.Copy()
			same(t, "text", []string{own.Math(true), c.Math(true)}, shared.Math(true), shared.Math(true))
		})
	}
	group.Wait()
}
