package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// Blocks of groups are so large that a last wave which leaves most processors idle costs as much as a full one.
// So their tile and the parts of their sums are chosen together, by a rough model of an H100. Its unit is a nanosecond.

// groupTile is a block's tile, and what a run of K and the stores cost it.
type groupTile struct{ rows, cols, run, stores int64 }

var (
	// A run of 128 bytes costs what its loads do. Small tiles hide half of their stores behind other blocks.
	tilesOfWholes = []groupTile{
		{128, 256, 672, 5000}, {128, 128, 448, 1500}, {192, 192, 720, 5600}, {128, 192, 560, 3800}, {64, 128, 336, 560}, {128, 64, 336, 650}, {64, 64, 224, 330},
	}
	tilesOfHalves = []groupTile{{128, 128, 1300, 2500}, {128, 64, 730, 1300}, {64, 128, 760, 650}, {64, 64, 430, 330}}
)

// quickestTile also gives the parts of each sum. A run has so many terms, and a block of one group that has a processor to itself takes alone times as long.
func (p *Plan) quickestTile(tiles []groupTile, terms int64, alone float64) (best groupTile, parts int64) {
	const launch, bytesInNanosecond, fewRuns = 4000, 3000, 4
	runs, least := fuse.Points(p.Sweeps[0].Lead)*ceilDiv(p.K().Size, terms), 0.0
	for _, t := range tiles {
		for n := int64(1); n == 1 || p.splitsK() && n*fewRuns <= runs && n <= 2*p.Processors; n *= 2 {
			waves := float64(ceilDiv(p.tilesOf(t.rows, t.cols)*n, p.Processors))
			if t.rows == 64 {
				waves = max(waves, alone)
			}
			time := waves * float64(ceilDiv(runs, n)*t.run+t.stores)
			if n > 1 {
				time += launch + float64(8*n*p.outputs())/bytesInNanosecond
			}
			if parts == 0 || time < least {
				best, parts, least = t, n, time
			}
		}
	}
	return best, parts
}

func (p *Plan) tilesOf(rows, cols int64) int64 {
	return fuse.Points(p.Batch) * ceilDiv(p.X.Size, cols) * ceilDiv(p.Y.Size, rows)
}

// shareAmong cuts each sum into about so many parts: along the Lead as far as that goes, and then along K.
func (p *Plan) shareAmong(c *Config, parts int64) {
	if lead := p.Lead().Size; lead > 1 && parts > 1 {
		c[BlockLead] = ceilDiv(lead, parts)
		parts /= ceilDiv(lead, c[BlockLead])
	}
	if parts > 1 {
		c[BlockK] = roundUp(ceilDiv(p.K().Size, parts), c[SplitK])
	}
}

// giveTile shares a tile among so many threads for its last stores.
func (c *Config) giveTile(rows, cols, threads int64) {
	const fewestAcross = 16
	vectors := cols / c[Vector]
	c[ThreadX] = max(min(vectors&-vectors, fewestAcross), threads/rows)
	c[ThreadY], c[TileX] = threads/c[ThreadX], max(vectors/c[ThreadX], 1)
	c[TileY] = rows / c[ThreadY]
}
