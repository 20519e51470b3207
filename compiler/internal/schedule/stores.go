package schedule

import (
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Streamed results wait for the way out to memory, which cores share, and plain ones for room in the
// last-level cache. With half of each, both work at once.

// mayMix reports whether the kernel stores rows from end to end, on a core that has streaming stores.
func (p *Plan) mayMix() bool {
	return p.Program.Tier >= fuse.Mixed && p.X86 && p.storedAlong(p.X) && !p.Contraction && (p.Along || p.Scans() || p.Pointwise() && !p.transposes())
}

func mixAdvice() Rule {
	return advise("only streaming stores are mixed with plain ones", []Knob{Mix, Stream}, func(c Config) bool { return c[Mix] == 0 || c[Stream] != 0 })
}

// Mixing says how streaming and plain stores take turns. It is zero where they do not.
type Mixing struct {
	InTile bool  // the rows of a tile take turns
	Steps  int64 // or else so many steps along Y store alike; with no Y, tasks take turns
	Rows   int64 // from a row that is stored plainly to the one in its place in the next turn; 0 with no Y
}

// Mixing gives each turn about a page or more, as a core's prefetch for plain stores would fetch the lines beside them that stream.
func (p *Plan) Mixing(c Config) Mixing {
	a, streamed := p.streamedStore(c)
	if !streamed || c[Mix] == 0 {
		return Mixing{}
	}
	y, rowBytes := p.TilingY(c), max(p.X.Size, 1)*int64(a.load.Buffer.Elem.Bytes())
	rowsInPage := max((pageBytes+rowBytes/2)/rowBytes, 1)
	switch {
	case p.Y.Size <= 1:
		return Mixing{Steps: 1}
	case y.Band > 0:
		return Mixing{InTile: true, Rows: rowsInPage}
	case rowsInPage == 1 && y.Tile%2 == 0:
		return Mixing{InTile: true, Rows: y.Tile}
	}
	steps := ceilDiv(rowsInPage, y.Tile)
	return Mixing{Steps: steps, Rows: 2 * steps * y.Tile}
}

// lastCacheBytes is a usual size of the last-level cache that a few cores share.
const lastCacheBytes = 32 << 20

// touchedBytes counts a tensor once, however many sweeps or taps read it.
func (p *Plan) touchedBytes() (bytes float64) {
	largest := map[*ir.Buffer]float64{}
	for _, a := range p.traffic {
		largest[a.load.Buffer] = max(largest[a.load.Buffer], a.bytes)
	}
	for _, ofTensor := range largest {
		bytes += ofTensor
	}
	return bytes
}

// Cached is c without streaming stores, if that cache may hold all that the kernel touches. They are then up to four times slower than plain ones.
func (p *Plan) Cached(c Config) Config {
	if p.touchedBytes() < lastCacheBytes {
		c[Stream] = 0
	}
	return c
}

// Mixed is the usual schedule, or its realigned variant, with half of the results streamed, if that cache may hold all else.
func (p *Plan) Mixed(usual, variant Config) Config {
	c := usual
	if variant[Realign] != 0 {
		c = variant
	}
	if !p.mayMix() || c[Stream] == 0 || p.touchedBytes()-p.storedBytes()/2 >= lastCacheBytes {
		return usual
	}
	// It is fastest if one row of a tile streams while the other is stored.
	switch c[Mix] = 1; {
	case c[TileY] > 1 || p.Y.Size <= 1:
	case p.ShiftsStores(c):
		c[TileY] = 2
	case p.mayOverlap() && p.prefersBands() && p.X.Size <= 128*p.lanes && p.Footers == nil:
		c[ThreadX], c[TileY], c[Bands] = p.lanesOver(2), 2, 1
	}
	return c
}
