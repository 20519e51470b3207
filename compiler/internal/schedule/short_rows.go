package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// hasShortRows reports whether folding a row's lanes is much of a CPU's work, and there are rows enough for tall tiles.
func (p *Plan) hasShortRows() bool {
	return !p.GPU && p.Along && !p.Dots && p.Program.Tier >= fuse.Sweeps && p.lanes >= 4 && p.X.Size <= 8*p.lanes && p.Y.Size >= 2*p.lanes &&
		!slices.ContainsFunc(p.Sweeps, func(s Sweep) bool { return len(s.Lead) > 0 })
}

// FinishesRowsTogether reports whether such a tile is so tall that its rows' results make a vector.
func (p *Plan) FinishesRowsTogether(c Config) bool {
	rows := c[TileY]
	if p.ofWeights {
		return !p.GPU && rows > 1
	}
	tall := rows >= min(p.lanes, 8) && p.hasShortRows() || rows >= togetherDots && p.foldsDotsTogether()
	return tall && rows == ceilPower(rows) && rows <= c[Vector] && c[Bands] == 0
}

// togetherDots is how tall a tile of dot products must be. The few rows that are written out take the other registers.
const togetherDots = 4

func (p *Plan) foldsDotsTogether() bool {
	return p.Program.Tier >= fuse.Words && p.vectorFillsLine() && p.dotsInRow() > 1 && p.Y.Size >= 2*p.lanes && len(p.Sweeps[0].Lead) == 0
}

// preferShortRows takes a row for each lane, where that was faster on a Zen 5.
func (p *Plan) preferShortRows(c *Config) {
	length, suits := p.X.Size, p.X.Size <= 4*p.lanes
	if slices.ContainsFunc(p.Sweeps, func(s Sweep) bool { return len(s.Inner) > 0 && len(s.Stores)+len(s.Columns) > 0 }) {
		// Masked stores that share lines gain or lose twofold with the length, so the alternative does without.
		suits = length%c[Vector] == 0 && length <= 2*p.lanes || p.vectorFillsLine() && !p.otherCore && length > p.lanes/2 && length < p.lanes
	} else if p.onePass() {
		suits = length <= 16
	}
	if suits && p.hasShortRows() && c[Vector] >= min(p.lanes, 8) {
		c[ThreadX], c[TileY], c[Bands], c[Overlap], c[Unroll] = c[Vector], c[Vector], 0, 0, 1
	}
}
