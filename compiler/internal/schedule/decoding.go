package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// In decoding, a few queries meet many keys. A CPU would spend most of its time on packing those and the values, and on waiting for them.

func (p *Plan) hasFewQueries() bool {
	most := int64(32)
	if p.Program.Tier >= fuse.Words {
		most = 64
	}
	return !p.GPU && p.Scores != nil && p.Y.Size <= most
}

// SkipsWholeRuns reports whether all tiles of a block take the same runs of K, and all of each. Only the other runs' values must then be probed.
func (p *Plan) SkipsWholeRuns(c Config) bool { return p.GPU || c[DotScores] != 0 }

// KeyRow is a load that has a row of memory along Axis for each key.
type KeyRow struct {
	Load *ir.Expr
	Axis fuse.Axis
}

// KeyRows lists the keys and the values whose next run a CPU can ask for.
func (p *Plan) KeyRows() (keys, values []KeyRow) {
	if !p.hasFewQueries() {
		return nil, nil
	}
	return p.rowsAlong(p.Scores.Operands, p.Scores.K()), p.rowsAlong(p.Operands, p.X)
}

func (p *Plan) hasKeyRows() bool {
	keys, values := p.KeyRows()
	return len(keys)+len(values) > 0
}

func (p *Plan) rowsAlong(operands []Operand, axis fuse.Axis) (rows []KeyRow) {
	for _, o := range operands {
		if !o.AlongX || o.Contiguous != axis.Var || p.Program.Tier < fuse.Words && !isPlainLoad(o.Value) {
			continue
		}
		for _, load := range fuse.Loads(o.Value) {
			// A table of pages is really read, so no condition may be what keeps that in range.
			tables := fuse.Loads(load.Args[0])
			safe := len(tables) == 0 || load.Mask == nil && !slices.ContainsFunc(tables, func(e *ir.Expr) bool { return e.Mask != nil || e.Uses(axis.Var) })
			if safe && load.Args[0].Uses(p.K().Var) && p.Program.Stride(load.Args[0], axis.Var) == 1 {
				rows = append(rows, KeyRow{load, axis})
			}
		}
	}
	return rows
}

// mayDotScores reports whether the lanes can run along the depth of the scores, as the keys lie. Their sums wait among the weights, and so must have that type.
func (p *Plan) mayDotScores() bool {
	if p.Program.Tier < fuse.Words || !p.hasFewQueries() || len(p.Scores.Sweeps[0].Inner) != 1 || p.Scores.SumType() != p.Kernel.Weight().Type.Elem {
		return false
	}
	across := func(a access) bool { return a.strides[p.K().Var] != 0 && a.strides[p.Scores.K().Var] > 1 }
	return slices.ContainsFunc(p.Scores.Operands, func(o Operand) bool { return o.AlongY }) && !slices.ContainsFunc(p.Scores.traffic, across)
}

// KeysAbreast is the number of keys whose dot products with a tile's rows are under way at once.
func (p *Plan) KeysAbreast(c Config) int64 {
	keys := min(8, c[Vector])
	for keys > 1 && keys*c[TileY] > 3*p.VectorRegisters/4 {
		keys /= 2
	}
	return keys
}

// gainsByDotScores reports whether packing would cost more than folding each score's lanes, and than the tiles of a mask that are no longer skipped.
func (p *Plan) gainsByDotScores() bool {
	queries, keys, depth := p.Y.Size, p.K().Size, p.Scores.K().Size
	return p.mayDotScores() && depth >= p.lanes && (depth >= 2*queries || depth >= 2*p.lanes && depth >= queries) &&
		keys >= max(p.lanes, 2*queries) && (p.Mask == nil || keys >= 8*queries)
}

// preferDecoding takes short runs, which leave the nearest caches room for the next.
func (p *Plan) preferDecoding(c *Config) {
	const manyKeys, tallTile = 256, 8
	queries, keys := p.Y.Size, p.K().Size
	if !p.gainsByDotScores() {
		if p.hasKeyRows() && keys >= manyKeys {
			c[SplitK], c[Prefetch] = 64, FarBytes
		}
		return
	}
	c[DotScores], c[Unroll], c[SplitK] = 1, 2, 128
	if keys < 2*manyKeys {
		c[SplitK] = 64
	} else if queries > tallTile {
		c[SplitK] = 256
	}
	if p.VectorRegisters >= 4*tallTile && (queries == tallTile-1 || queries%tallTile == 0) { // each key and value is then loaded less often
		c[ThreadX], c[TileY] = min(c[ThreadX], 2*p.lanes), min(queries, tallTile)
	}
	if p.wideOperandLiesAlongX() && p.wideOperandIsCheap() {
		c[StageX] = 0
	}
	if p.hasKeyRows() && (keys >= manyKeys || p.isFar(2*fuse.Points(p.Batch)*keys*p.X.Size)) {
		p.preferNear(c)
	}
}
