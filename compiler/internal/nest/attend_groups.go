package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// groupAttention is 16-bit attention by groups of warps. A trip multiplies the keys of one run and the values of the run
// before, so there is one more trip than there are runs. Every other group weighs its scores at the start of the next
// trip, and the rest at the end of this one, so that one has the tensor cores while the other has the exponentials.
type groupAttention struct {
	attention
	at             point
	first, count   *ir.Expr   // of the runs
	scored, halves *ir.Buffer // of the run under way
}

// weightScale keeps small weights, which are at most 1, out of the subnormal numbers of f16.
const weightScale = 1 << 15

func (a attention) runsInGroups(at point, first, count *ir.Expr, queries stmts) stmts {
	g := groupAttention{attention: a, at: at, first: first, count: count}
	length := g.run(zero).Steps / fragment * perLane
	g.scored, g.halves = privateFloats("scores", length), ir.NewBuffer("weights", a.copies[0].buffer.Elem, ir.Private, ir.Int(2*length))
	body := stmts{&ir.Alloc{Buffer: g.scored}, &ir.Alloc{Buffer: g.halves}, &ir.Barrier{}}
	if ahead := g.buffers() - 1; ahead > 0 {
		body = append(body, loop("ahead", ir.Serial, ir.Int(ahead), func(trip *ir.Expr) stmts {
			return append(g.startRuns(trip), &ir.Intrinsic{Instruction: ir.CommitCopies})
		})...)
	}
	return slices.Concat(body, queries, g.trip(zero, false, true),
		loop(a.K().Var.Name+"_chunk", ir.Serial, tidy(minus(count, ir.Int(1))), func(run *ir.Expr) stmts { return g.trip(plus(run, ir.Int(1)), true, true) }),
		g.trip(count, true, false), stmts{&ir.Barrier{}}, g.scale(g.products, 1.0/weightScale))
}

func (g groupAttention) run(number *ir.Expr) cursor { return g.chunk(plus(g.first, number)) }

func (g groupAttention) buffers() int64 { return max(g.keys.Buffers, g.copies[0].Buffers) }

// startRuns starts the copies for a trip, if there is such a trip.
func (g groupAttention) startRuns(trip *ir.Expr) stmts {
	keys, depth := g.scoresTile(g.run(trip), g.keys)
	before := g.run(minus(trip, ir.Int(1)))
	return append(when(tidy(less(trip, g.count)), keys.fillAsync(g.at, depth, trip)),
		when(tidy(ir.All(less(zero, trip), ir.Apply(ir.Le, trip, g.count))), g.fillAsync(g.at, &before, trip))...)
}

func (g groupAttention) trip(number *ir.Expr, hasValues, hasKeys bool) stmts {
	var body, early, products, late stmts
	last, buffers := minus(number, ir.Int(1)), g.buffers()
	body, g.slot = bind(body, "slot", by(ir.Mod, number, buffers))
	if g.keys.Buffers == 1 || g.copies[0].Buffers == 1 {
		body = append(body, &ir.Barrier{})
	}
	if before := g.run(last); hasValues {
		body, early, products = append(body, g.fillShared(g.at, &before)...), g.weigh(last), g.startWeighing()
	}
	if hasKeys {
		keys, depth := g.scoresTile(g.run(number), g.keys)
		body, late = append(body, keys.fillShared(g.at, depth)...), g.weigh(number)
		products = slices.Concat(eachOf(g.scored, func(score ir.Access) ir.Stmt { return store(score, ir.Number(graph.F32, 0)) }),
			products, g.scoresOf(number).startProducts(), stmts{finished(g.scored)})
	}
	var commit stmts
	if buffers > 1 {
		body = append(body, await(ir.AwaitCopies, buffers-2))
	}
	if next := plus(number, ir.Int(buffers-1)); buffers > 1 && hasKeys {
		early, late, commit = append(g.startRuns(next), early...), append(g.startRuns(next), late...), stmts{&ir.Intrinsic{Instruction: ir.CommitCopies}}
	}
	return stmts{&ir.Block{Body: slices.Concat(body, published(), g.inEveryOtherGroup(1, early), products, stmts{finished(g.products)}, g.inEveryOtherGroup(0, late), commit)}}
}

func (g groupAttention) scoresOf(run *ir.Expr) warpTile {
	scores := g.scores(g.run(run))
	scores.products = g.scored
	return scores
}

// weigh turns the scores of a run into the halves of their weights.
func (g groupAttention) weigh(run *ir.Expr) stmts {
	scores := g.scoresOf(run)
	return slices.Concat(g.ownRows(func(row fragmentRow) stmts { return g.weighRow(g.at, scores, row) }), g.scale(g.scored, weightScale),
		loop("square", ir.Unrolled, ir.Int(scores.across), func(square *ir.Expr) stmts {
			return stmts{&ir.Intrinsic{Instruction: ir.SplitWeights, Operands: []ir.Access{
				lanesAt(g.halves, horner(square, 2*perLane, zero), 2*perLane), lanesAt(g.scored, horner(square, perLane, zero), perLane),
			}}}
		}))
}

func (g groupAttention) startWeighing() stmts {
	values := g.copies[0]
	return loop("depth", ir.Unrolled, ir.Int(g.Chunk(g.config)/tileSide), func(depth *ir.Expr) stmts {
		return stmts{&ir.Intrinsic{Instruction: ir.StartWeighing, Transposed: [2]bool{false, g.transposed(values)}, Operands: []ir.Access{
			allOf(g.products), lanesAt(g.halves, horner(depth, tileSide, zero), tileSide),
			lanesAt(values.buffer, horner(depth, g.width(values)*tileSide, g.current(values)), tileSide),
		}}}
	})
}

// scale multiplies an array by a factor if the halves are f16.
func (g groupAttention) scale(array *ir.Buffer, factor float64) stmts {
	if g.halves.Elem != graph.F16 {
		return nil
	}
	return eachOf(array, func(entry ir.Access) ir.Stmt { return fold(ir.Mul, entry, ir.Float(graph.F32, factor)) })
}

func finished(sums *ir.Buffer) ir.Stmt {
	return &ir.Intrinsic{Instruction: ir.FinishProducts, Operands: []ir.Access{allOf(sums)}}
}
