package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// The blocks that run at once read least from memory if their results make a square. Row by row, those
// of a wide product would read all of one operand for every few rows of the other.

// waveSide is about the side of that square on a GPU for data centres.
const waveSide = 2048

func (p *Plan) swathes() []int64 {
	if p.Program.Tier < fuse.Swathes || p.Scores != nil || !p.OfferSwathes && (p.X.Size <= waveSide || p.Y.Size <= 2*Fragment) {
		return nil
	}
	return []int64{1, waveSide}
}

// BlocksAbreast is how many blocks along Y go along X together. Swathes are equally high, so that the last has few blocks to spare.
func (p *Plan) BlocksAbreast(c Config) int64 {
	if p.OfferSwathes && c[Swathe] >= max(p.Y.Size, 2) {
		return 2
	}
	return max(ceilDiv(p.TilingY(c).Blocks(p.Y.Size), max(ceilDiv(p.Y.Size, c[Swathe]), 1)), 1)
}
