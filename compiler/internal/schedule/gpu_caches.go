package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// A later sweep finds its terms in the second-level cache only if all blocks together have read little since.
// More threads for each result make for fewer results under way.

// keepRowsCached is for rows too long for the registers.
func (p *Plan) keepRowsCached(c *Config) {
	const longRow, longestCached = 32 << 10, 128 << 10
	bytes := p.depth() * p.VectorBytes / p.lanes
	if p.Program.Tier < fuse.Layouts || !p.Normalises() || bytes < longRow || p.X.Size < 8*c[ThreadX]*c[Vector] {
		return
	}
	if c[ThreadX], c[ThreadY] = 512, 1; bytes > 2*longRow {
		c[ThreadX] = 1024
	}
	if storesRows := len(p.Sweeps[len(p.Sweeps)-1].Inner) > 0; storesRows && bytes <= longestCached {
		c[OneSweep] = 0 // a second reading is then cheaper than twice the exponentials
	}
}

func (p *Plan) keepColumnsCached(c *Config) {
	const termsEach, mostSharers, blockThreads, mostValues = 6, 32, 256, 2048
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
}
