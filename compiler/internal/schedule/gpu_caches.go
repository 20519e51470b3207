package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// A later sweep finds its terms in the second-level cache only if all blocks together have read little since.
// More threads for each result make for fewer results under way.

const longRowThreads = 512

// keepRowsCached is for rows too long for the registers of a usual block.
func (p *Plan) keepRowsCached(c *Config) {
	const longRow, longestCached, mostKept = 32 << 10, 128 << 10, 32
	bytes := p.depth() * p.VectorBytes / p.lanes
	if p.Program.Tier < fuse.Layouts || !p.Normalises() || bytes < longRow || p.X.Size < 8*c[ThreadX]*c[Vector] {
		return
	}
	if c[ThreadX], c[ThreadY] = longRowThreads, 1; bytes > 2*longRow {
		c[ThreadX] *= 2
	}
	switch storesRows := len(p.Sweeps[len(p.Sweeps)-1].Inner) > 0; {
	case !storesRows || bytes > longestCached:
	case len(p.Kept) > 0 && p.X.Size <= mostKept*c[ThreadX] && c[Vector] == 4 && mostKept*p.nodes <= maxUnrolledNodes:
		c[Keep], c[OneSweep], c[Unroll] = 1, 0, 1
	case c[ThreadX] > longRowThreads: // a second reading is then cheaper than twice the exponentials
		c[OneSweep], c[Unroll] = 0, 2
	}
}

func (p *Plan) keepColumnsCached(c *Config) {
	const termsEach, blockThreads, mostValues = 6, 256, 2048
	if k := p.K().Size; p.Program.Tier < fuse.Layouts || !p.Normalises() || k < 2*termsEach || k >= tallColumn {
		return
	}
	c[ThreadK], c[Vector] = min(ceilPower(p.K().Size/termsEach), mostSharers), min(c[Vector], 4)
	for c[ThreadK]*c[ThreadX]*c[Vector] > mostValues {
		if c[Vector] > 2 {
			c[Vector] /= 2
		} else {
			c[ThreadX] /= 2
		}
	}
	if c[ThreadK] == mostSharers && p.K().Size < 512 {
		c[ThreadX] = min(c[ThreadX], 16)
	}
	c[ThreadY] = min(max(blockThreads/(c[ThreadX]*c[ThreadK]), 1), ceilPower(p.Y.Size))
	for c[ThreadK] == mostSharers && c[ThreadX]*c[Vector] > sectorElements && p.blocks(*c) < p.Processors {
		c[ThreadX] /= 2
	}
}
