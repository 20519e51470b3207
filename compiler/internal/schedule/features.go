package schedule

import "math"

// Features says what c implies that its knobs do not show one by one, each on a
// scale that a model can compare: how well it fills the machine, what it holds
// close, how wide it moves data, and how often it reads the same bytes.
func (p *Plan) Features(c Config) []float64 {
	x, y := p.TilingX(c), p.TilingY(c)
	blocks := float64(p.blocks(c) * p.Parts(c))
	if p.Scatters() {
		blocks = p.scatterBlocks(c)
	}
	waves := math.Ceil(blocks / float64(p.Processors))
	log := func(n int64) float64 { return math.Log2(float64(n + 1)) }
	return []float64{
		blocks / (waves * float64(p.Processors)),
		log(p.residentThreads(c)),
		log(x.Tile * y.Tile),
		log(x.Lanes),
		log(p.sharedBytes(c)),
		math.Log2(p.bytesMoved(c) + 1),
	}
}

// residentThreads estimates occupancy from threads and shared memory. Registers are known only after a build.
func (p *Plan) residentThreads(c Config) int64 {
	const threadSlots, blockSlots = 2048, 32
	if !p.GPU {
		return 1
	}
	resident := min(threadSlots/roundUp(threads(c), 32), p.MaxSharedBytes/max(p.sharedBytes(c), 1), blockSlots)
	return resident * threads(c)
}

// bytesMoved counts an operand again for each block along an axis that reuses it.
func (p *Plan) bytesMoved(c Config) (bytes float64) {
	for _, a := range p.traffic {
		times := int64(1)
		if a.strides[p.Y.Var] == 0 {
			times *= p.TilingY(c).Blocks(p.Y.Size)
		}
		if a.strides[p.X.Var] == 0 {
			times *= p.TilingX(c).Blocks(p.X.Size)
		}
		bytes += a.bytes * float64(times)
	}
	return bytes
}
