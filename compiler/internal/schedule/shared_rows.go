package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Threads that each take a whole row would use a fraction of every sector. So a block moves its rows through shared memory, as one run.

// SharedRows is a tensor with a row for each place along X.
type SharedRows struct {
	Buffer *ir.Buffer
	Length int64
	Stored bool
	Places map[*ir.Expr]int64 // within the row, by the index of each access
}

// BankPieces accesses of the widest kind take all banks once.
const BankPieces = 8

// Lanes is the elements in the widest access that divides a run of so many.
func (r SharedRows) Lanes(run int64) int64 {
	return min(run&-run, widestRun(r.Buffer), mostLanes)
}

// Len is the elements that hold so many rows.
func (r SharedRows) Len(rows int64) int64 {
	return roundUp(rows*r.Length, BankPieces*r.Lanes(r.Length))
}

// findSharedRows is false if some access that threads would scatter is not to such a tensor, or leaves gaps in a result.
func (p *Plan) findSharedRows() bool {
	for _, a := range p.traffic {
		index, length := a.load.Args[0], a.strides[p.X.Var]
		if length <= 1 || index.ReadsMemory() {
			continue
		}
		place := prove.Linear(index).Plus(-length, prove.Linear(p.X.Var.Ref()))
		spare := prove.Linear(a.load.Buffer.Len()).Plus(-length, prove.Linear(p.X.Extent))
		if a.load.Mask != nil || len(place.Terms) > 0 || place.Const < 0 || place.Const >= length || !spare.Expr().IsInt(0) {
			return false
		}
		at := slices.IndexFunc(p.SharedRows, func(r SharedRows) bool { return r.Buffer == a.load.Buffer })
		if at < 0 {
			at, p.SharedRows = len(p.SharedRows), append(p.SharedRows, SharedRows{a.load.Buffer, length, a.store, map[*ir.Expr]int64{}})
		}
		p.SharedRows[at].Places[index] = place.Const
	}
	return p.Y.Size == 1 && !slices.ContainsFunc(p.SharedRows, func(r SharedRows) bool { return r.Stored && int64(len(r.Places)) != r.Length })
}

func (p *Plan) sharedRowBytes(threads int64) (bytes int64) {
	for _, r := range p.SharedRows {
		bytes += r.Len(threads)*int64(r.Buffer.Elem.Bytes()) + cacheLine
	}
	return bytes
}
