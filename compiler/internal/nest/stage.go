package nest

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// staged is a copy of an operand, laid out in the order that the tile reads it.
// It holds whatever the operand computes, so a padded, converted or
// gathered operand costs its arithmetic once and not at each use.
type staged struct {
	schedule.Operand
	schedule.Copy
	layout schedule.Layout
	buffer *ir.Buffer
}

// side is one dimension of a staged copy.
type side struct {
	axis     fuse.Axis
	origin   *ir.Expr
	capacity int64
	stride   int64
}

func (b *builder) allocateCopies() {
	for _, operand := range b.Operands {
		if b.config.Copies(operand) {
			s := b.stage(b.Plan, operand, b.config)
			if b.copies = append(b.copies, s); b.config[schedule.TensorCores] == 0 {
				b.shared = append(b.shared, &ir.Alloc{Buffer: s.buffer})
			}
		}
	}
}

func (b *builder) stage(p *schedule.Plan, operand schedule.Operand, c schedule.Config) staged {
	name := fuse.Loads(operand.Value)[0].Buffer.Name + "_tile"
	buffer := ir.NewBuffer(name, p.CopyType(operand, c), ir.Shared, ir.Int(p.CopyLen(operand, c)))
	if c.Fetches(operand) {
		buffer = privateFloats(name, p.FetchedLen(c, b.config[schedule.ThreadX]*b.config[schedule.ThreadY]))
	}
	buffer.Swizzled = p.CopiesToTiles(c)
	return staged{operand, p.Copy(operand, c), p.Layout(operand, c), buffer}
}

// copied lists the copies that are filled from their operands, and not by a running softmax.
func (b *builder) copied() []staged {
	return slices.DeleteFunc(slices.Clone(b.copies), func(s staged) bool { return s.Switch == schedule.Always })
}

// reducedSides lists the sides of a copy along the run of K and the trailing axes.
func (b *builder) reducedSides(s staged, run *cursor) []side {
	if run == nil {
		return nil
	}
	sides := []side{{run.axis, horner(run.block, run.Steps, zero), run.Steps, s.layout.K}}
	for i, axis := range b.sweeps[0].Trail {
		sides = append(sides, side{axis, zero, axis.Size, s.layout.Trail[i]})
	}
	return sides
}

// readCopies is the cell's point, knowing where the staged operands are.
func (t *tile) readCopies(c cell) point {
	at := t.readWindows(c, c.at)
	for _, s := range t.copies {
		if at[s.Value] == nil {
			at = at.knowing(s.Value, t.inCopy(s, c).Load())
		}
	}
	return at
}

// inCopy is where a cell's operand lies in its copy.
func (t *tile) inCopy(s staged, c cell) ir.Access {
	position := horner(c.k, s.layout.K, t.current(s))
	for i, stride := range s.layout.Trail {
		position = horner(c.at[t.sweeps[0].Trail[i].Var.Ref()], stride, position)
	}
	row, col := c.row.offset, c.col.offset
	if !t.GPU {
		row, col = horner(c.row.step, t.y.Step(), row), horner(c.col.step, s.layout.StepX, col)
	}
	if !t.GPU && s.AlongX && s.AlongY { // rows of the panel are whole, and a step may start anywhere in them
		col = horner(t.x.block, -t.x.Steps*t.x.Step(), c.col.index)
	}
	if s.AlongY {
		position = horner(row, s.layout.Y, position)
	}
	if s.AlongX {
		position = plus(position, col)
	}
	return s.buffer.At(position)
}

// readsGlobal reports whether the first sweep loads along axis other than from a staged copy or the input of a filter.
func (b *builder) readsGlobal(axis fuse.Axis) bool {
	values := b.sweeps[0].Values()
	along, seen, found := fuse.Users(axis.Var, values...), map[*ir.Expr]bool{}, false
	visit := func(e *ir.Expr) bool {
		if seen[e] || !along[e] || b.Filter != nil && b.Filter.Value == e || slices.ContainsFunc(b.copies, func(s staged) bool { return s.Value == e }) {
			return false
		}
		seen[e], found = true, found || e.Op == ir.Load
		return true
	}
	for _, value := range values {
		value.Walk(visit)
	}
	return found
}

// copyTo stores the operand at a point, or zero where that is not valid.
func (s staged) copyTo(to ir.Access, at point, valid *ir.Expr) stmts {
	return storeOrZero(to, s.Value, s.buffer.Elem, at, valid)
}

func storeOrZero(to ir.Access, value *ir.Expr, elem graph.DType, at point, valid *ir.Expr) stmts {
	body, values := at.compute(nil, value)
	nothing := ir.Number(elem, 0)
	if len(body) > 0 && to.Buffer.Memory == ir.Private {
		// A masked store to a register blends with what is there.
		return append(stmts{store(to, nothing)}, when(valid, append(body, store(to, values[0])))...)
	}
	if len(body) > 0 {
		return choose(valid, append(body, store(to, values[0])), stmts{store(to, nothing)})
	}
	if !valid.IsInt(1) {
		values[0] = ir.Apply(ir.Select, valid, values[0], nothing)
	}
	return stmts{store(to, values[0])}
}
