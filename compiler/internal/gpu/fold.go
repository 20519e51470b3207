package gpu

import (
	"math"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

var integerRanges = map[graph.DType][2]int64{
	graph.Bool:  {0, 1},
	graph.I8:    {math.MinInt8, math.MaxInt8},
	graph.U8:    {0, math.MaxUint8},
	graph.I32:   {math.MinInt32, math.MaxInt32},
	graph.I64:   {math.MinInt64, math.MaxInt64},
	graph.Index: {-math.MaxInt64, math.MaxInt64},
}

// identity is the value of type t that fold ignores; zero for a sum or a broadcast.
func identity(fold ir.Op, t graph.DType) *ir.Expr {
	switch {
	case fold == ir.Max && t.IsFloat():
		return ir.Float(t, math.Inf(-1))
	case fold == ir.Min && t.IsFloat():
		return ir.Float(t, math.Inf(1))
	case fold == ir.Max:
		return ir.Number(t, integerRanges[t][0])
	case fold == ir.Min:
		return ir.Number(t, integerRanges[t][1])
	}
	return ir.Number(t, 0)
}

// strand is one part of a collective, in the type that carries it between threads.
type strand struct {
	name  string
	fold  ir.Op
	value *ir.Expr
}

func newStrand(part ir.Part) strand {
	value := part.Value
	if value.Type.Elem == graph.Index { // whose width is not known yet
		value = ir.Convert(graph.I64, value)
	}
	return strand{part.To.Buffer.Name, part.Fold, value}
}

func (s strand) elem() graph.DType { return s.value.Type.Elem }

func (s strand) identity() *ir.Expr { return identity(s.fold, s.elem()) }

func (s strand) combine(a, b *ir.Expr) *ir.Expr {
	switch {
	case s.elem() != graph.Bool:
		return ir.Apply(s.fold, a, b)
	case s.fold == ir.Min:
		return ir.Apply(ir.And, a, b)
	}
	return ir.Apply(ir.Or, a, b)
}

// code is a statement list under construction. Its methods take and return one value for each strand.
type code []ir.Stmt

func (c *code) add(stmts ...ir.Stmt) { *c = append(*c, stmts...) }

// bind evaluates values here, once.
func (c *code) bind(strands []strand, values []*ir.Expr) []*ir.Expr {
	bound := make([]*ir.Expr, len(values))
	for i, value := range values {
		if bound[i] = value; value.Op != ir.Ref {
			v := ir.NewVar(strands[i].name, value.Type)
			c.add(&ir.Let{Var: v, Value: value})
			bound[i] = v.Ref()
		}
	}
	return bound
}

// exchange trades values with the lane that is xor away, and merges what each thread had with what it got.
func (c *code) exchange(strands []strand, values []*ir.Expr, xor int, merge func(s strand, own, other *ir.Expr) *ir.Expr) []*ir.Expr {
	merged := make([]*ir.Expr, len(values))
	for i, own := range values {
		sent := own
		if own.Type.Elem.Bytes() < 4 {
			sent = ir.Convert(graph.I32, own)
		}
		other := ir.NewVar("other", sent.Type)
		c.add(&ir.Shuffle{Var: other, Value: sent, Xor: xor})
		merged[i] = merge(strands[i], own, ir.Convert(own.Type.Elem, other.Ref()))
	}
	return c.bind(strands, merged)
}

// butterfly leaves in each lane the fold over all lanes that xors connect.
func (c *code) butterfly(strands []strand, values []*ir.Expr, xors []int) []*ir.Expr {
	for _, xor := range xors {
		values = c.exchange(strands, values, xor, strand.combine)
	}
	return values
}

// table holds numbered rows of one value for each strand.
type table struct {
	buffers []*ir.Buffer
	rows    *ir.Expr
	index   func(row *ir.Expr) []*ir.Expr
}

func (t table) store(row *ir.Expr, values []*ir.Expr) []ir.Stmt {
	var stores []ir.Stmt
	for i, b := range t.buffers {
		stores = append(stores, &ir.Store{To: b.At(t.index(row)...), Value: values[i], Exclusive: b.Memory == ir.Shared})
	}
	return stores
}

func (t table) load(row *ir.Expr) []*ir.Expr {
	var values []*ir.Expr
	for _, b := range t.buffers {
		values = append(values, b.At(t.index(row)...).Load())
	}
	return values
}

// gather folds every step'th row of t from first on, which is below step.
// Threads that fail cond read nothing and get the identity.
func (c *code) gather(strands []strand, t table, first *ir.Expr, step int64, cond *ir.Expr) []*ir.Expr {
	turn := ir.NewVar("turn", ir.IndexType)
	row := plus(times(turn.Ref(), ir.Int(step)), first)
	turns, inRange := ir.Apply(ir.Quot, plus(t.rows, ir.Int(step-1)), ir.Int(step)), ir.Apply(ir.Lt, row, t.rows)
	if rows, constant := t.rows.ConstInt(); constant {
		if turns = ir.Int((rows + step - 1) / step); rows%step == 0 {
			inRange = ir.True
		}
	}
	totals := make([]*ir.Expr, len(strands))
	if turns.IsInt(1) {
		conds := []*ir.Expr{cond, inRange.Substitute(map[*ir.Var]*ir.Expr{turn: ir.Int(0)})}
		for i, value := range t.load(first) {
			totals[i] = choose(conds, value, strands[i].identity())
		}
		return c.bind(strands, totals)
	}
	var folds []ir.Stmt
	for i, value := range t.load(row) {
		total := ir.NewBuffer(strands[i].name+"_total", strands[i].elem(), ir.Private)
		c.add(&ir.Alloc{Buffer: total}, &ir.Store{To: total.At(), Value: strands[i].identity()})
		totals[i] = total.At().Load()
		folds = append(folds, &ir.Store{To: total.At(), Value: strands[i].combine(totals[i], value)})
	}
	c.add(when(cond, &ir.For{Var: turn, Start: ir.Int(0), Extent: turns, Body: when(inRange, folds...)})...)
	return c.bind(strands, totals)
}

func plus(a, b *ir.Expr) *ir.Expr {
	switch {
	case a.IsInt(0):
		return b
	case b.IsInt(0):
		return a
	}
	return ir.Apply(ir.Add, a, b)
}

func times(a, b *ir.Expr) *ir.Expr {
	switch {
	case a.Op == ir.Const && b.Op == ir.Const:
		return ir.Int(a.Int * b.Int)
	case b.IsInt(1):
		return a
	case a.IsInt(1):
		return b
	}
	return ir.Apply(ir.Mul, a, b)
}

// numbering counts the points of a box, the dimension added first running fastest.
type numbering struct{ index, count *ir.Expr }

func newNumbering() numbering { return numbering{ir.Int(0), ir.Int(1)} }

func (n *numbering) add(index, extent *ir.Expr) {
	if !extent.IsInt(1) {
		n.index, n.count = plus(times(index, n.count), n.index), times(n.count, extent)
	}
}
