package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
)

// mayTurnY reports whether a GPU's product can be one of plain arithmetic that stages an operand for its rows.
func (p *Plan) mayTurnY() bool {
	return p.Program.Tier >= fuse.Swathes && p.Scores == nil && !p.ofScores && !p.matrices() && p.Y.Size >= Fragment &&
		slices.ContainsFunc(p.Operands, func(o Operand) bool { return o.Switch == StageY })
}

// TurnsY reports whether the copies for a tile's rows have those side by side. Each thread then takes neighbouring rows.
func (c Config) TurnsY() bool { return c[TurnY]*c[StageY] != 0 && c[TensorCores] == 0 }
