package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// Gathered reports whether data picks the run's place.
func (r Run) Gathered() bool { return r.Load.Args[0].ReadsMemory() }

// gathersFromMemory reports whether data picks rows from a tensor that is too large for the caches.
func (p *Plan) gathersFromMemory() bool { return !p.transposes() && p.largestTable() >= streamBytes }

// largestTable is the bytes of the largest tensor that data picks rows from, or 0.
func (p *Plan) largestTable() (bytes int64) {
	for _, s := range p.Streams(p.X) {
		if s.Gathered() {
			bytes = max(bytes, p.Program.Bytes(s.Load.Buffer))
		}
	}
	return bytes
}

// GathersShortRows reports whether one step of c takes a whole row from such a tensor. A core fetches the end of a longer row by itself.
func (p *Plan) GathersShortRows(c Config) bool {
	return !p.Along && p.X.Size <= p.TilingX(c).Step() && p.gathersFromMemory()
}

// foldsGatheredRows reports whether data picks a row along X for each term of a CPU's one sweep.
func (p *Plan) foldsGatheredRows() bool {
	if p.GPU || p.Program.Tier < fuse.Gathers || !p.onePass() || p.X.Size < 2 {
		return false
	}
	return slices.ContainsFunc(p.traffic, func(a access) bool {
		return !a.store && a.strides[p.X.Var] == 1 &&
			!slices.ContainsFunc(p.Kernel.Phases[0].Inner, func(k fuse.Axis) bool { return a.strides[k.Var] != fuse.Irregular })
	})
}

// hasLightTerms reports whether loads outweigh the arithmetic of the first sweep. One load of a short row then beats a gather of each column, though it leaves lanes idle.
func (p *Plan) hasLightTerms() bool {
	const fewNodes = 8
	terms := p.Kernel.Phases[0].Values()
	return dataNodes(terms...) <= fewNodes && len(fuse.Containing(fuse.Costly, terms...)) == 0
}

func (p *Plan) preferGatheredRows(c *Config) {
	const cachedTable, rowsAtOnce = 512 << 10, 8
	if c[Vector] > 1 {
		c[ThreadX], c[Prefetch] = p.lanesOver(8), 512
	}
	if !p.foldsGatheredRows() {
		return
	}
	if p.X.Size > 2 && 2*p.X.Size <= p.lanes {
		c[Vector], c[ThreadX], c[Prefetch] = ceilPower(p.X.Size), ceilPower(p.X.Size), 512
	}
	if p.largestTable() <= cachedTable {
		if c[Prefetch] = 0; (p.X.Size == c[Vector] || c[Vector] == 1) && p.Y.Size >= 64 && p.Mask == nil {
			c[TileY] = 4 // one vector of sums would wait for itself
		}
	}
	if p.X.Size*(p.VectorBytes/p.lanes) >= pageBytes && p.K().Size > 2*rowsAtOnce && p.Mask == nil {
		c[SplitK], c[Prefetch] = rowsAtOnce, 0 // a core follows so few by itself, where a strip down all would use a little of each page
	}
}
