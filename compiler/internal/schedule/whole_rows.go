package schedule

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// A short row leaves lanes idle, and folding them costs as much as its terms. With the row written out, each lane or thread takes one of its own.

const (
	longestWholeRow, fewestWholeRows = 32, 64
	// The elements that a lane may have of one tensor, and the operations on them. More take seconds to compile, and spill.
	mostRowElements, mostRowNodes = 128, maxUnrolledNodes
	// The shared memory that leaves a GPU's processor room for several blocks.
	mostRowBytes = 32 << 10
)

// WholeRows is the plan of the kernel with its short axes written out, or nil if X is not short or the rest is too large.
func (p *Plan) WholeRows() *Plan {
	if p.unflat != nil {
		return p.unflat.WholeRows()
	}
	if p.Program.Tier < fuse.Turns || p.hasWorkers() || p.Scores != nil || p.Footers != nil || p.Filter != nil || p.Margins != nil ||
		p.X.Size < 2 || p.X.Size > longestWholeRow {
		return nil
	}
	short, rows := p.shortAxes()
	if rows.Size < fewestWholeRows || !p.Along && !slices.Contains(short, p.X) || !p.mayWriteAllOut(short) || !p.liesInRows(rows) {
		return nil
	}
	plan := analyse(p.Program, p.Program.WholeRows(p.Kernel, short, p.MaySkipNaN), p.Machine)
	if p.GPU && (!plan.findSharedRows() || plan.sharedRowBytes(WarpSize) > mostRowBytes) {
		return nil
	}
	return plan
}

// shortAxes is the outer axes that are stored within a row, and the one that numbers the rows.
func (p *Plan) shortAxes() (short []fuse.Axis, rows fuse.Axis) {
	inwards := slices.SortedStableFunc(slices.Values(p.Kernel.Outer), func(a, b fuse.Axis) int { return cmp.Compare(p.storeStride(a), p.storeStride(b)) })
	at := slices.IndexFunc(inwards, func(a fuse.Axis) bool { return a.Size > longestWholeRow })
	if at < 0 {
		return nil, rows
	}
	return inwards[:at], inwards[at]
}

func (p *Plan) mayWriteAllOut(short []fuse.Axis) bool {
	var nodes int64
	for _, phase := range p.Kernel.Phases {
		axes := slices.Concat(short, phase.Inner)
		if slices.ContainsFunc(axes, func(a fuse.Axis) bool { return !a.Extent.IsInt(a.Size) }) || fuse.Points(axes) > mostRowNodes || fuse.Draws(phase.Values()...) ||
			phase.StoresInPlace() {
			return false
		}
		nodes += fuse.Points(axes) * max(dataNodes(phase.Values()...), 1)
	}
	return nodes <= mostRowNodes
}

// liesInRows reports whether all that runs along X lies in rows of a few elements, which no data picks.
func (p *Plan) liesInRows(rows fuse.Axis) bool {
	return !slices.ContainsFunc(p.traffic, func(a access) bool {
		picked := a.load.Args[0].ReadsMemory()
		return picked && a.strides[p.X.Var] == 1 || !picked && a.strides[rows.Var] > mostRowElements
	})
}

// offerWholeRows has few knobs, as the rows are read and written in order whatever the schedule.
func (p *Plan) offerWholeRows(o *offers) {
	if p.GPU {
		o[ThreadX], o[BlockX] = []int64{32, 64, 128, 256}, ladder(32, 1024, p.X.Size)
		return
	}
	o[Vector], o[ThreadX], o[BlockX] = []int64{p.lanes}, scaled(p.lanes, 1, 2, 4), ladder(1<<10, 1<<16, p.X.Size)
	o[Prefetch] = []int64{0, prefetchBytes, FarBytes}
	if p.hasLongChains() {
		o[Lockstep] = both
	}
}

func (p *Plan) preferWholeRows(c *Config) {
	const fewNodes = 128
	if p.GPU {
		for c[ThreadX], c[BlockX] = 128, 1; p.sharedRowBytes(c[ThreadX]) > mostRowBytes; {
			c[ThreadX] /= 2
		}
		return
	}
	c[Vector], c[ThreadX], c[BlockX], c[Prefetch], c[Lockstep] = p.lanes, p.lanes, ceilPower(4*taskElements/max(p.nodes, 1)), prefetchBytes, 1
	if p.hasLongChains() && p.nodes <= fewNodes {
		c[ThreadX] = p.lanesOver(2) // one vector of rows would wait for its own totals
	}
}
