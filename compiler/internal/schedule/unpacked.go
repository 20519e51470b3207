package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// Where few rows or columns meet a large matrix, a CPU multiplies that as it lies. With no prefetch, it then waits for memory and computes in turns.

// findMatrix marks such an operand.
func (p *Plan) findMatrix() {
	const fewColumns = 64
	if p.GPU || p.Program.Tier < fuse.Words || !p.Contraction || p.Scores != nil || len(p.Sweeps[0].Inner) != 1 {
		return
	}
	for i, o := range p.Operands {
		if o.AlongX && !o.plain {
			p.Operands[i].Weights = p.quantised(o)
		}
		tall := o.AlongY && o.Contiguous == p.K().Var && p.X.Size <= fewColumns && p.Y.Size > p.X.Size
		wide := o.AlongX && o.Contiguous == p.X.Var && p.X.Size > p.Y.Size
		p.Operands[i].large = (tall || wide) && !slices.ContainsFunc(fuse.Loads(o.Value), func(load *ir.Expr) bool {
			return load.Args[0].ReadsMemory() || p.Program.Stride(load.Args[0], o.Contiguous) > 1
		})
	}
}

// quantised is the tensor of integers that an operand along X reads for nearly each of its elements, or nil.
func (p *Plan) quantised(o Operand) *ir.Buffer {
	loads := fuse.Loads(o.Value)
	for _, a := range p.traffic {
		if slices.Contains(loads, a.load) && isPlainLoad(a.load) && !a.load.Type.Elem.IsFloat() && a.strides[o.Contiguous] == 1 &&
			4*p.Program.Bytes(a.load.Buffer) >= p.X.Size*p.depth() {
			return a.load.Buffer
		}
	}
	return nil
}

// largeMatrix is the first operand that findMatrix marked. Any others have the same switch.
func (p *Plan) largeMatrix() (matrix Operand, ok bool) {
	at := slices.IndexFunc(p.Operands, func(o Operand) bool { return o.large })
	if at < 0 {
		return matrix, false
	}
	return p.Operands[at], true
}

// Unpacked is that matrix, if c reads it as it lies and in plain runs of K.
func (p *Plan) Unpacked(c Config) (matrix Operand, ok bool) {
	matrix, ok = p.largeMatrix()
	return matrix, ok && !c.Copies(matrix) && c[Streams] == 0
}

// prefetchKnobs decide whether a product has anything to prefetch.
func (p *Plan) prefetchKnobs() []Knob {
	if _, ok := p.largeMatrix(); !ok {
		return []Knob{Prefetch, StageX, DotScores}
	}
	return []Knob{Prefetch, StageX, StageY, Streams}
}

// preferUnpacked prefetches the matrix, and leaves a wide one unpacked for more rows than would do without that.
func (p *Plan) preferUnpacked(c *Config) {
	const shortestRow = 64 // a core follows shorter ones by itself
	matrix, ok := p.largeMatrix()
	if !ok || !p.wideCore() {
		return
	}
	switch {
	case matrix.AlongY && c[StageY] == 0 && p.K().Size*c[LaneK] >= shortestRow && (p.isFar(p.Y.Size*p.depth()) || p.batchIsBeyondCaches(p.Y.Size*p.depth())):
		c[Prefetch] = FarBytes
	case matrix.AlongX && c[LaneK] == 1 && p.gainsUnpacked(matrix):
		c[StageX], c[StageY], c[XOuter], c[BlockX], c[SplitK], c[Unroll], c[Prefetch] = 0, 0, 1, 16*p.lanes, 128, 2, FarBytes
		if p.computesRows() {
			c[StageY] = 1
		}
	}
}

// gainsUnpacked reports whether all tiles of rows should take a wide matrix in turn, as it lies. Short runs of K suit a skinny product better, while that is near.
func (p *Plan) gainsUnpacked(matrix Operand) bool {
	const fewestRows, mostWidened, mostRows, near = 4, 24, 32, 1 << 21
	most := int64(mostRows)
	if matrix.Value.Op != ir.Load || matrix.Value.Buffer.Elem != matrix.Value.Type.Elem {
		most = mostWidened
	}
	return p.Y.Size >= fewestRows && p.Y.Size <= most && p.X.Size >= wideRow && p.mayReadWideOperand() && p.wideOperandIsCheap() &&
		(!p.skinny() || p.X.Size*p.depth() >= near || p.batchIsBeyondCaches(p.X.Size*p.depth()))
}

// preferUnpackedImage reads a channels-first image as it lies, with masks for its padding, if so few filters would not repay packing it for each tap.
func (p *Plan) preferUnpackedImage(c *Config) {
	const mostFilters, fewestTerms, longestRun = 32, 16, 64
	sweep := p.Sweeps[0]
	if p.Program.Tier < fuse.Words || p.otherCore || c[LaneK] > 1 || len(sweep.Lead) > 0 || len(sweep.Trail) == 0 || !p.wideOperandLiesAlongX() {
		return
	}
	manyMasks := fuse.Points(sweep.Trail) > UnrolledTrail && p.Y.Size > 8 // each tile of filters works them out again
	costly := func(o Operand) bool {
		return o.AlongX && (o.Source == nil || o.Guarded() && (manyMasks || o.Source.Buffer.Elem != o.Value.Type.Elem))
	}
	if p.Y.Size <= mostFilters && (p.depth() >= fewestTerms || p.Y.Size <= 2*tileRows) && !slices.ContainsFunc(p.Operands, costly) {
		c[StageX], c[XOuter], c[BlockX], c[SplitK] = 0, 1, 4*c[ThreadX], longestRun
	}
}
