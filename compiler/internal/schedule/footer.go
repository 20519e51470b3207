package schedule

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// Each block of rows keeps a running result for every column, and a last launch folds those of all blocks.

// splitOffFooters leaves the kernel with the phases that run for each row.
func (p *Plan) splitOffFooters() {
	if first := slices.IndexFunc(p.Kernel.Phases, func(phase *fuse.Phase) bool { return phase.IsFooter }); first >= 0 {
		rows := *p.Kernel
		rows.Phases, p.Footers = p.Kernel.Phases[:first], p.Kernel.Phases[first:]
		p.Kernel = &rows
	}
}

// chooseFooterRows takes as Y the longest axis that all columns are folded over.
func (p *Plan) chooseFooterRows() {
	p.Along = true
	for _, axis := range p.Kernel.Outer {
		if axis.Size >= p.Y.Size && !slices.ContainsFunc(p.Footers, func(footer *fuse.Phase) bool { return Keeps(footer, axis) }) {
			p.Y = axis
		}
	}
}

// Keeps reports whether a footer has a result for each place along axis. Its index tells, as axes may have merged since it was made.
func Keeps(footer *fuse.Phase, axis fuse.Axis) bool {
	return footer.Stores[0].To.Index[0].Uses(axis.Var)
}

// Columns lists what the kernel folds down its columns.
func (p *Plan) Columns() (columns []fuse.Reduction) {
	for _, phase := range p.Kernel.Phases {
		columns = append(columns, phase.Columns...)
	}
	return columns
}

// columnValues is how many running results a GPU's thread holds.
func (p *Plan) columnValues(c Config) int64 {
	if !p.GPU || p.Footers == nil {
		return 0
	}
	return p.KeptLen(c) * int64(len(p.Columns()))
}

// columnBytes bounds the shared memory in which the threads along Y fold those.
func (p *Plan) columnBytes(c Config) (bytes int64) {
	if p.GPU && c[ThreadY] > 1 {
		for _, r := range p.Columns() {
			bytes += threads(c)*p.KeptLen(c)*max(int64(r.Result.Elem.Bytes()), 4) + cacheLine
		}
	}
	return bytes
}

func (p *Plan) footerRules() []Rule {
	if !p.GPU || p.Footers == nil {
		return nil
	}
	return []Rule{{Name: fmt.Sprintf("a thread has at most %d results of columns", maxThreadValues), Knobs: stepKnobs,
		Holds: func(c Config) bool { return p.columnValues(c) <= maxThreadValues }}}
}

// fewestFooterRows in a block make its partial results a small share of what it reads.
const fewestFooterRows = 8

func (p *Plan) footerRows() []int64 { return ladder(fewestFooterRows/2, maxSerialTerms, p.Y.Size) }

// preferFooterRows leaves just enough blocks for the machine.
func (p *Plan) preferFooterRows(c *Config) {
	const valuesOfThread, mostThreads = 8, 512
	blocks := 2 * p.Processors
	if p.GPU {
		// The columns' results take as many registers as the row does.
		c[ThreadX] = min(max(ceilPower(ceilDiv(p.X.Size, max(valuesOfThread, c[Vector]))), c[ThreadX]), mostThreads)
		c[ThreadY] = max(128/c[ThreadX], 1)
		resident := int64(1024)
		if len(p.Columns()) > 1 { // a thread then needs up to 80
			resident = 768
		}
		blocks = p.Processors * max(resident/threads(*c), 1)
	} else if len(p.Sweeps[p.LastAlong()].Stores) == 0 && p.prefersBands() {
		// Several rows add to a column while it is in a register.
		c[ThreadX], c[TileY], c[Bands], c[Overlap], c[Prefetch], c[Weave] = p.lanesOver(2), readStreams, 1, 0, prefetchBytes, 0
	}
	rows := min(max(ceilDiv(p.outputs(), blocks), fewestFooterRows), maxSerialTerms)
	c[BlockY] = roundUp(rows, p.TilingY(*c).Step())
}
