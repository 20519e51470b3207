package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// mayTurnY reports whether the kernel is a GPU's product that can use plain arithmetic, and stage an operand for its rows.
func (p *Plan) mayTurnY() bool {
	return p.Program.Tier >= fuse.Swathes && p.GPU && p.Contraction && p.Scores == nil && !p.matrices() &&
		slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.Switch == StageY })
}

// TurnsY reports whether the copies for a tile's rows have those side by side. Each thread then takes neighbouring rows.
func (c Config) TurnsY() bool { return c[TurnY]*c[StageY] != 0 && c[TensorCores] == 0 }

// Turned is the usual schedule with its tile turned, if that obeys the rules. The widest tile stands upright then, so that a warp reads fewer bytes of it.
func (p *Plan) Turned(usual Config) Config {
	if p.Y.Size < Fragment || !p.mayTurnY() {
		return usual
	}
	c := usual
	if c[TurnY], c[Pad] = 1, 4; c[TileX]*c[Vector] == 16 && c[TileY] == 8 {
		c[ThreadX], c[ThreadY], c[TileX], c[TileY], c[SplitK], c[Unroll] = 16, 8, 8/c[Vector], 16, 16, 4
	}
	if c = p.fitted(c, false); !c.obeys(p.Rules()) {
		return usual
	}
	return c
}
