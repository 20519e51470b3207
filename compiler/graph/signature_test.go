package graph

import "testing"

func TestF8_InputsAndOutputsKeepTheirOrderAndAreGlobal(t *testing.T) {
	g, _, in := vectors("c", "a", "b")
	alpha := Must(g.NewScalar("alpha", F32, 2))
	middle := g.must(Mul, in[0], alpha)
	p, q := g.must(Exp, middle), g.must(Neg, middle)
	accept(t, g.AddInput(alpha), g.AddOutput("q", q), g.AddOutput("p", p))
	same(t, "inputs", g.Inputs(), in[0], in[1], in[2], alpha)
	same(t, "outputs", g.Outputs(), q, p)
	same(t, "global", []bool{in[1].IsGlobal(), q.IsGlobal(), alpha.IsGlobal(), middle.IsGlobal()}, true, true, false, false)

	accept(t, g.RemoveInput(in[1]), g.RemoveOutput(q))
	same(t, "global once unlisted", []bool{in[1].IsGlobal(), q.IsGlobal()}, false, false)
	accept(t, g.AddInput(in[1]), g.AddOutput("q", q))
	same(t, "inputs listed again", g.Inputs(), in[0], in[2], alpha, in[1])
	same(t, "outputs listed again", g.Outputs(), p, q)
}

func TestF9_ConstantsAndIndicesAreNoInputs(t *testing.T) {
	g, n, _ := vectors()
	constant, position := Must(g.ComputeScalar(Float(2))), Must(g.NewScalar("position", Index, 0))
	refuse(t, g, "t0 is a constant", func() error { return g.AddInput(constant) })
	refuse(t, g, "position has the index type", func() error { return g.AddInput(position) })
	refuse(t, g, "rows has the index type", func() error { return errorOf(g.Input("rows", Index, n)) })
}

func TestF10_ReplacementTakesEveryPositionAndTheAlias(t *testing.T) {
	g, _, in := vectors("w", "x")
	p, q, other := g.must(Exp, in[0]), g.must(Neg, in[0]), g.must(Sin, in[0])
	accept(t, errorOf(g.AddUpdate("first", p, in[1])), g.AddOutput("second", other), g.AddOutput("third", p))
	refuse(t, g, "t1 is not an output", func() error { return g.ReplaceOutput(q, p) })
	total := Must(g.Reduce(Add, q, Over{}))
	refuse(t, g, "cannot update x", func() error { return g.ReplaceOutput(p, total) })
	accept(t, g.ReplaceOutput(p, q))
	same(t, "outputs", g.Outputs(), q, other, q)
	same(t, "names", []string{g.OutputName(0), g.OutputName(2)}, "first", "third")
	same(t, "global", []bool{p.IsGlobal(), q.IsGlobal()}, false, true)
	same(t, "aliases", g.Aliases(), Alias{Output: 0, Input: 1})
}

func TestF11_LiveLeavesMustBeInputsConstantsOrSizes(t *testing.T) {
	g, n, in := vectors("a", "b", "unread")
	loose := Must(g.NewTensor("loose", F32, n))
	y := g.must(Mul, g.must(Div, g.must(Add, in[1], in[0]), n), Must(g.ComputeScalar(Float(2))))
	z := g.must(Add, y, loose)
	same(t, "leaves of y", y.Leaves(), in[1], in[0])
	same(t, "leaves of z", z.Leaves(), in[1], in[0], loose)
	refuse(t, g, "has no output", g.Validate)
	accept(t, g.AddOutput("y", y), g.Validate(), g.AddOutput("z", z))
	refuse(t, g, "loose, which is neither an input nor computed", g.Validate)
	accept(t, g.AddInput(loose), g.Validate())
}

func TestF12_UsedValuesIncludeUnreadResults(t *testing.T) {
	g, _, in := vectors("x", "unread")
	mean, variance, count, err := g.Moments(in[0], Over{})
	y := g.must(Div, mean, variance)
	g.must(Exp, count)
	accept(t, err, g.AddOutput("y", y))
	same(t, "values", g.Values(), in[0], mean, variance, count, y)
	same(t, "terminal values", g.TerminalValues(), count, y)
}

func TestF13_TerminalOutputsLeadToNoOther(t *testing.T) {
	g, _, in := vectors("x")
	u := g.must(Sin, in[0])
	w := g.must(Exp, g.must(Neg, u))
	accept(t, g.AddOutput("u", u), g.AddOutput("w", w), g.AddOutput("again", w))
	same(t, "terminal outputs", g.TerminalOutputs(), w)
	accept(t, g.RemoveOutput(w))
	same(t, "terminal outputs without w", g.TerminalOutputs(), u)
}

func TestF14_SourcesAreInputsAndResultsMadeFromNoTensor(t *testing.T) {
	g, n, in := vectors("x")
	level := Must(g.NewScalar("level", F32, 1))
	axes := NewAxes(n)
	fill, iota, noise := Must(g.Compute(NewAxes(n), Must(level.At()))), Must(g.Compute(axes, axes[0].Ref())), Must(g.Rand(n))
	Must(g.Rand(n))
	accept(t, g.AddInput(level), g.AddOutput("y", g.must(Add, g.must(Add, fill, iota), noise)))
	same(t, "sources", g.Sources(), in[0], level, fill, iota, noise)
}

func TestF15_OnlyLiveRandomnessMakesAGraphStochastic(t *testing.T) {
	g, n, in := vectors("x")
	noisy := g.must(Add, in[0], Must(g.Rand(n)))
	accept(t, g.AddOutput("y", g.must(Exp, in[0])))
	dead := g.Stochastic()
	accept(t, g.AddOutput("z", noisy))
	same(t, "stochastic", []bool{dead, g.Stochastic()}, false, true)
}

func TestF16_UpdateBecomesAnOutputInTheInputsBuffer(t *testing.T) {
	g, n, in := vectors("x", "w")
	accept(t, g.SetStrides(in[0], Int(3)))
	doubled, listed := g.must(Mul, in[0], Int(2)), g.must(Neg, in[0])
	accept(t, g.AddOutput("listed", listed), errorOf(g.AddUpdate("x", doubled, in[0])))
	same(t, "outputs", g.Outputs(), listed, doubled)
	same(t, "strides", doubled.Strides(), in[0].Strides()...)

	alpha, cell := Must(g.NewScalar("alpha", F32, 1)), Must(g.Input("cell", F32))
	accept(t, g.AddInput(alpha))
	for _, c := range []struct {
		result, target *Value
		want           string
	}{
		{listed, in[1], "already an output"},
		{g.must(Exp, in[0]), in[0], "already updated"},
		{g.must(Exp, cell), alpha, "not scalars"},
		{Must(g.ComputeScalar(Float(1))), cell, "not scalars"},
		{Must(g.Reshape(listed, n, Int(1))), in[1], "shape [n=8, 1] cannot update w of shape [n=8]"},
		{Must(g.Rand(Int(7))), in[1], "shape [7] cannot update w"},
	} {
		refuse(t, g, c.want, func() error { return errorOf(g.AddUpdate("y", c.result, c.target)) })
	}
}

func TestF17_UpdateLooksThroughCastsAndCastsItsResult(t *testing.T) {
	g, n, _ := vectors()
	x := Must(g.Input("x", F16, n))
	wide := Must(g.Cast(x, F32))
	result, negated := g.must(Exp, wide), g.must(Neg, x)
	axes := NewAxes(n)
	first := Must(g.Compute(axes, Must(x.At(Int(0))).As(F32)))
	for _, target := range []*Value{negated, first} {
		refuse(t, g, "can only update an input", func() error { return errorOf(g.AddUpdate("y", result, target)) })
	}
	out := Must(g.AddUpdate("y", result, wide))
	same(t, "outputs", g.Outputs(), out)
	same(t, "operands of the output", out.Def().Operands(), result)
	same(t, "aliases", g.Aliases(), Alias{Output: 0, Input: 0})
	if out.Type() != F16 || out.Def().Bodies()[0].Kind != Cast || result.IsGlobal() {
		t.Errorf("the output is not a cast to f16:\n%s", g.Math(false))
	}
}

func TestF18_AliasQueries(t *testing.T) {
	g, _, in := vectors("a", "b", "c")
	accept(t, errorOf(g.AddUpdate("c", g.must(Exp, in[0]), in[2])), g.AddOutput("plain", g.must(Sin, in[0])), errorOf(g.AddUpdate("b", g.must(Neg, in[0]), in[1])))
	same(t, "pairs", g.Aliases(), Alias{0, 2}, Alias{2, 1})
	if input, ok := g.AliasedInput(0); input != 2 || !ok {
		t.Errorf("output 0 updates input %d, %t", input, ok)
	}
	if _, ok := g.AliasedInput(1); ok {
		t.Error("the plain output updates an input")
	}
	accept(t, g.RemoveInput(in[1]))
	same(t, "pairs without input b", g.Aliases(), Alias{0, 1})
}
