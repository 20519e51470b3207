package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// chooseFilter takes as Y the axis that a window slides down, if a CPU's kernel has one.
func (p *Plan) chooseFilter() bool {
	if p.GPU || p.Program.Tier < fuse.Images || !p.onePass() || len(p.Kernel.Phases[0].Stores) > 0 {
		return false
	}
	first := p.Kernel.Phases[0]
	if p.Filter = p.Program.FindFilter(first.Values(), p.Kernel.Outer, first.Inner, p.X); p.Filter != nil {
		p.Y = p.Filter.Rows
	}
	return p.Filter != nil
}

// filterSweep has the taps that the rows share as its one trailing axis.
func (p *Plan) filterSweep(phase *fuse.Phase) Sweep {
	others := fuse.Without(phase.Inner, p.Filter.Taps)
	if len(others) == 0 {
		others = append(others, unitAxis())
	}
	return Sweep{phase, others[:len(others)-1], others[len(others)-1], []fuse.Axis{p.Filter.Taps}}
}

// SharesInputs reports whether c writes out the taps of a Filter, so that the rows of a tile share its input.
func (p *Plan) SharesInputs(c Config) bool {
	const mostTerms = 1024
	return p.Filter != nil && p.Filter.Taps.Size*c[TileY]*p.TilingX(c).Tile*c[Unroll] <= mostTerms
}

// Rereading lists the axes of a window along which a run finds only what it reads for other results too.
func (p *Plan) Rereading(run Run) []fuse.Axis {
	stride := func(a fuse.Axis) int64 { return p.Program.Stride(run.Load.Args[0], a.Var) }
	return slices.DeleteFunc(slices.Clone(p.Sweeps[0].Inner), func(tap fuse.Axis) bool {
		return tap != p.Filter.Taps && stride(tap) != 0 && !slices.ContainsFunc(p.Kernel.Outer, func(a fuse.Axis) bool {
			return stride(a) != 0 && stride(tap)%stride(a) == 0 && stride(tap) <= fuse.WidestHop*stride(a) || a == p.X && stride(tap) < stride(a)
		})
	})
}

// preferFilter fills the registers with sums and inputs. Long rows get a wide tile, as stores down a strip of them miss the cache.
func (p *Plan) preferFilter(c *Config) {
	const shortRow, longRow, fewTaps, fewestSums = 32, 128, 5, 8
	f := p.Filter
	vectors := min(ceilDiv(p.X.Size, c[Vector]), p.VectorRegisters/8)
	tall := p.loadsBindFilter()
	if len(p.Sweeps[0].Inner) == 1 || tall {
		vectors = min(vectors, 2) // a tall tile takes fewer loads from the second-level cache
	}
	weighsEachLane := slices.ContainsFunc(p.traffic, func(a access) bool { return p.sharedByRows(a) && a.strides[p.X.Var] != 0 && a.strides[f.Taps.Var] != 0 })
	if c[Vector] > 1 && (weighsEachLane || p.X.Size <= shortRow && f.RowStep == 1) {
		vectors = 1
	}
	rows := max((p.VectorRegisters-2)/vectors/(int64(len(p.Sweeps[0].Reductions))+f.RowStep), 1)
	if vectors > 1 {
		rows = max(rows, ceilDiv(fewestSums, vectors)) // fewer would wait for each other
	}
	if vectors > 1 && !tall && (f.RowStep > 1 || f.Taps.Size <= 3) {
		rows = min(rows, 2) // memory binds these
	}
	c[ThreadX], c[TileY] = vectors*c[Vector], ceilDiv(p.Y.Size, ceilDiv(p.Y.Size, rows))
	large := p.X.Size >= longRow && p.storedBytes() >= streamBytes
	if large {
		c[Prefetch] = 2 * FarBytes // a core's own prefetch loses its way among a tile's rows
	} else if p.Program.Tier >= fuse.Tall && p.wideCore() && p.touchedBytes() > 4*panelBytes && p.X.Size <= 32*p.lanes {
		c[Prefetch] = prefetchBytes // and among short rows, which share their pages, even within the last-level cache
	}
	if !large || !p.vectorFillsLine() {
		c[Stream] = 0
	}
	c[BlockY] = roundUp(max(c[BlockY], min(p.Y.Size, 64)), c[TileY])
	if c[Unroll] = p.K().Size; c[Unroll] > fewTaps || tall || !p.SharesInputs(*c) || !p.codeFits(*c) {
		c[Unroll] = 1
	}
}

// loadsBindFilter reports whether a large window slides along X where every unaligned load takes two cache lines. A still larger one has arithmetic enough to hide those.
func (p *Plan) loadsBindFilter() bool {
	const fewestPoints, mostTaps = 25, 9
	return p.Program.Tier >= fuse.Tall && p.vectorFillsLine() && p.Filter.RowStep == 1 && p.Filter.Taps.Size <= mostTaps && p.depth() >= fewestPoints &&
		slices.ContainsFunc(p.Streams(p.X), func(s Run) bool { return s.Stride == 1 && p.Program.Stride(s.Load.Args[0], p.K().Var) == 1 })
}

// preferTaps suits a window that no rows share. If it slides along X, taps a vector apart are taken together, as neighbouring vectors then share their loads.
func (p *Plan) preferTaps(c *Config) {
	const mostTogether = 8
	c[ThreadX] = p.lanesOver(8)
	slides := slices.ContainsFunc(p.traffic, func(a access) bool { return a.strides[p.X.Var] == 1 && a.strides[p.K().Var] == 1 })
	if together := min(p.K().Size/p.lanes, mostTogether); slides && together > 1 && len(p.Sweeps[0].Trail) == 0 {
		c[Unroll], c[Streams] = together, 1
		if p.K().Size >= (mostTogether+1)*p.lanes {
			c[SplitK] = mostTogether * p.lanes
		}
	}
}
