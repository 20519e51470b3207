package schedule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A scan runs along X, where the lanes of a vector or of a warp pass their totals on, or down Y, where each lane has a column
// to itself. If workers share that axis, each part is totalled first, and a scan of those totals gives it its start.

const warpSize = 32

var scanHelp = map[Knob]string{
	BlockX:  "elements along x for each worker; if the scan runs that way, fewer than all has each part totalled first",
	BlockY:  "rows for each worker; if the scan runs down them, fewer than all has each part totalled first",
	ThreadY: "workers in a block",
	TileY:   "rows that are loaded before the first is folded",
}

// Scans reports whether the kernel is a running sum, maximum or minimum.
func (p *Plan) Scans() bool { return p.Kernel.Scan != nil }

// ScansAlong reports whether it runs along the lanes.
func (p *Plan) ScansAlong() bool { return p.Scans() && p.Kernel.Scan.Axis == p.X }

// hasWorkers reports whether the kernel has a nest of its own, in place of tiles and sweeps.
func (p *Plan) hasWorkers() bool { return p.Scatters() || p.Scans() }

func (p *Plan) chooseScan() {
	p.X, p.Y = p.heaviest(p.Kernel.Outer), p.Kernel.Scan.Axis
	if rest := fuse.Without(p.Kernel.Outer, p.X); p.X == p.Y && len(rest) > 0 {
		p.Y = p.heaviest(rest)
	} else if p.X == p.Y {
		p.Y = unitAxis()
	}
}

// Carried is the type of a scan's running result. A long sum in f32 would lose the small terms.
func (p *Plan) Carried() graph.DType {
	r := p.Sweeps[0].Reductions[0]
	if r.Fold == ir.Add && r.Result.Elem == graph.F32 {
		return graph.F64
	}
	return r.Result.Elem
}

// scanTilingX covers X with t. A GPU's worker keeps its columns' results in registers, and so has one step of them.
func (p *Plan) scanTilingX(t Tiling, c Config) Tiling {
	if p.ScansAlong() {
		return t.sharing(c[BlockX], p.X)
	} else if p.GPU {
		return t.covering(1, p.X)
	}
	return t.covering(c[BlockX], p.X)
}

func (p *Plan) scanTilingY(c Config) Tiling {
	t := Tiling{Tile: c[TileY], Threads: 1, Lanes: 1}
	if p.ScansAlong() {
		return t.covering(c[BlockY], p.Y)
	}
	return t.sharing(c[BlockY], p.Y)
}

// scanParts is the number of workers that share the scanned axis.
func (p *Plan) scanParts(c Config) int64 {
	if p.ScansAlong() {
		return p.TilingX(c).Blocks(p.X.Size)
	}
	return p.TilingY(c).Blocks(p.Y.Size)
}

func (p *Plan) offerScan(o *offers) {
	x, y, along := p.X.Size, p.Y.Size, p.ScansAlong()
	switch {
	case p.GPU && along:
		o[ThreadX], o[TileX], o[BlockX] = []int64{4, 8, 16, warpSize}, []int64{1, 2, 4, 8}, p.shares(512, x)
	case p.GPU:
		o[ThreadX], o[TileY], o[BlockY] = clipped(x, 1, 2, 4, 8, 16, 32, 64, 128, 256), []int64{1, 2, 4, 8, 16}, p.shares(16, y)
	case along:
		if o[BlockX] = p.shares(1<<14, x); y > 1 {
			o[BlockY] = ladder(1, 4096, y)
		}
	default:
		o[BlockX], o[BlockY], o[TileY] = ladder(min(x, 64), 1<<13, x), p.shares(256, y), []int64{1, 2, 4}
	}
	if p.GPU {
		o[Vector], o[ThreadY] = clipped(p.lanes, 1, 2, 4, 8), []int64{1, 2, 4, 8, 16, warpSize}
		return
	}
	o[Vector], o[ThreadX], o[Stream] = []int64{1, max(p.lanes/2, 1), p.lanes}, clipped(x, scaled(p.lanes, 1, 2, 4)...), both
	if p.mayMix() {
		o[Mix] = both
	}
	if !along || !p.Kernel.Scan.Backward {
		o[Prefetch] = []int64{0, 1024, prefetchBytes, 2 * FarBytes}
	}
}

func (p *Plan) preferScan(c *Config) {
	split, length := BlockY, p.Y.Size
	if p.ScansAlong() {
		split, length = BlockX, p.X.Size
	}
	var wanted, shortest int64 // workers, and the part of the axis that repays one
	if p.GPU {
		wanted, shortest = p.preferScanOnGPU(c)
	} else {
		wanted, shortest = p.preferScanOnCPU(c)
	}
	// Parts read everything twice, so only a machine that would be half idle gains by them.
	c[split] = maxBlock
	if parts := min(wanted/p.blocks(*c), length/shortest); parts >= 2 && p.outputs() >= 4*taskElements {
		c[split] = ceilPower(max(length/(4*parts), shortest/2))
	}
}

func (p *Plan) preferScanOnGPU(c *Config) (workers, shortest int64) {
	const blockThreads, threadsPerProcessor = 128, 256
	for c[Vector] = min(p.lanes, 8); c[Vector] > 1 && (p.X.Size%c[Vector] != 0 && p.outputs() > p.X.Size || len(p.Program.Sizes) > 0); {
		c[Vector] /= 2
	}
	for _, a := range p.traffic {
		c[Vector] = min(c[Vector], p.VectorBytes/int64(a.load.Buffer.Elem.Bytes()))
	}
	vectors, rows := ceilPower(ceilDiv(p.X.Size, c[Vector])), ceilPower(p.outputs()/p.X.Size)
	if p.ScansAlong() {
		c[ThreadX] = min(max(vectors, 4), warpSize)
		c[TileX], shortest = max(min(vectors/c[ThreadX], 16/c[Vector], 8), 1), 2048
	} else {
		c[ThreadX], c[TileY], shortest = min(vectors, blockThreads), max(16/c[Vector], 4), 64
	}
	c[ThreadY] = max(min(blockThreads/c[ThreadX], rows, warpSize), ceilDiv(warpSize, c[ThreadX]))
	return p.Processors * threadsPerProcessor / c[ThreadX], shortest
}

func (p *Plan) preferScanOnCPU(c *Config) (workers, shortest int64) {
	c[Vector], c[ThreadX], c[Prefetch] = p.lanes, p.lanesOver(2), prefetchBytes
	if p.storedBytes() >= streamBytes && !p.Sweeps[1].StoresInPlace() {
		c[Stream] = 1
	}
	if p.ScansAlong() {
		c[BlockY] = ceilPower(taskElements / p.X.Size)
		return p.Processors, taskElements
	}
	c[BlockX] = 2048
	for c[BlockX] > 256 && p.blocks(*c) < p.Processors {
		c[BlockX] /= 2
	}
	return p.Processors, 256
}

func (p *Plan) scanRules() []Rule {
	if !p.GPU {
		return []Rule{p.blockHoldsStep(), mixAdvice(), {Name: fmt.Sprintf("scratch is at most %d bytes", p.MaxSharedBytes), Knobs: xKnobs, Holds: func(c Config) bool {
			x := p.TilingX(c)
			return p.ScansAlong() || x.Steps*x.Step()*int64(p.Carried().Bytes()) <= p.MaxSharedBytes
		}}}
	}
	wholeWarps := Rule{Name: "a block has whole warps", Knobs: []Knob{ThreadX, ThreadY}, Advice: !p.ScansAlong(), Holds: func(c Config) bool { return threads(c)%warpSize == 0 }}
	return []Rule{p.blockHoldsStep(), p.threadLimit(), wholeWarps,
		{Name: "the threads of a scan are a power of two up to 32", Knobs: []Knob{ThreadX}, Holds: func(c Config) bool { return !p.ScansAlong() || warpSize%c[ThreadX] == 0 }},
		{Name: fmt.Sprintf("a grid has at most %d blocks", p.MaxBlocks), Knobs: slices.Concat(xKnobs, yKnobs), Holds: func(c Config) bool { return p.blocks(c) <= p.MaxBlocks }}}
}

func (p *Plan) describeScan(c Config) string {
	var out strings.Builder
	fmt.Fprintf(&out, "scan along %s\n  %s\n", map[bool]string{true: "x", false: "y"}[p.ScansAlong()], p.Sweeps[0].Reductions[0].Result.Name)
	for _, axis := range p.Batch {
		describeLoop(&out, "batch", axis, "block")
	}
	describeLoop(&out, "y", p.Y, p.TilingY(c).describe(p.Y.Size))
	describeLoop(&out, "x", p.X, p.TilingX(c).describe(p.X.Size))
	if parts := p.scanParts(c); parts > 1 {
		fmt.Fprintf(&out, "  total %d parts first, and scan those\n", parts)
	}
	return out.String()
}
