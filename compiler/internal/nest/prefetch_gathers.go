package nest

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
)

// mostTermsAhead is about the misses that a core keeps in flight. Lines that are asked for earlier only crowd its caches.
const mostTermsAhead = 32

// laterGather is the point whose gather comes about so many bytes after that of here, and the bytes to go on along its row.
// That is a later term of a long sum, a later step of a long row, or else a later row. Its indices are really read, so it must exist.
func (t *tile) laterGather(sweep schedule.Sweep, s schedule.Run, here point, bytes int64) (later point, onward int64) {
	beyond := func(from point, axis fuse.Axis, ahead int64) point {
		return from.with(axis, ir.Apply(ir.Min, plus(from[axis.Var.Ref()], ir.Int(ahead)), minus(axis.Extent, ir.Int(1))))
	}
	size, terms, inRange := int64(s.Load.Buffer.Elem.Bytes()), max(fuse.Points(sweep.Inner), 1), here
	row, step := max(t.X.Size*size, cacheLine), max(min(t.x.Step(), t.X.Size)*size, cacheLine)
	if t.rows.partial {
		inRange = beyond(here, t.Y, 0)
	}
	followsTerms, steps := len(sweep.Inner) == 1 && s.Load.Uses(sweep.Main.Var), max(bytes/(step*terms), 1)
	switch {
	case t.Along:
	case followsTerms && terms >= 4*mostTermsAhead && terms*step > bytes:
		return beyond(inRange, sweep.Main, min(max(bytes/step, 1), mostTermsAhead)), 0
	case row >= 4*steps*step:
		return inRange, steps * step
	}
	return beyond(here, t.Y, max(bytes/(row*terms), t.rows.Tile)), 0
}

// straddlesLines reports whether a gathered row may reach into one cache line more than its length takes.
func (t *tile) straddlesLines(s schedule.Run) bool {
	row := t.X.Size * s.Stride * int64(s.Load.Buffer.Elem.Bytes())
	return row%cacheLine != 0 && cacheLine%row != 0
}
