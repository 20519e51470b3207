package schedule

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// access is one load or store of global memory.
type access struct {
	load    *ir.Expr
	store   bool
	bytes   float64 // that it touches in all
	strides map[*ir.Var]int64
}

// measure lists the kernel's accesses and counts its nodes.
func (p *Plan) measure() {
	for _, phase := range p.Kernel.Phases {
		axes := slices.Concat(p.Kernel.Outer, phase.Inner)
		p.nodes += dataNodes(phase.Values()...)
		for _, load := range fuse.Loads(phase.Values()...) {
			if load.Buffer.Memory == ir.Global {
				p.traffic = append(p.traffic, p.access(load, false, axes))
			}
		}
		for _, s := range phase.Stores {
			p.traffic = append(p.traffic, p.access(s.To.Load(), true, axes))
		}
	}
}

func dataNodes(roots ...*ir.Expr) (n int64) {
	ir.WalkShared(func(e *ir.Expr) {
		if e.Type.Elem != graph.Index && e.Op != ir.Const && e.Op != ir.Ref {
			n++
		}
	}, roots...)
	return n
}

// countLanes fills a vector with the widest type that the lanes work on.
func (p *Plan) countLanes() {
	widest, narrowestStored := int64(4), int64(8)
	for _, phase := range p.Kernel.Phases {
		if p.Along && len(phase.Inner) == 0 {
			continue // it stores one element for each row
		}
		if len(phase.Inner) == 0 && p.outweighsEpilogue() {
			continue // a wider epilogue, as for the i64 that a sum of bytes is, should not halve the products' lanes
		}
		ir.WalkShared(func(e *ir.Expr) {
			if e.Type.Elem == graph.F64 {
				widest = 8
			}
		}, phase.Values()...)
		for _, value := range phase.Values() {
			widest = max(widest, int64(value.Type.Elem.Bytes()))
		}
	}
	for _, a := range p.traffic {
		narrowestStored = min(narrowestStored, int64(a.load.Buffer.Elem.Bytes()))
	}
	if p.GPU {
		// A GPU vector is only a wide access, so what counts is its size in memory.
		widest = max(narrowestStored, 2)
	} else if p.worksOnBytes() {
		widest = 1
	}
	p.lanes = p.VectorBytes / widest
}

func (p *Plan) outweighsEpilogue() bool {
	const manyTerms = 64
	if !p.GPU && p.Program.Tier >= fuse.Tall && p.reducesColumns() && p.onePass() && !p.hasWorkers() {
		terms := fuse.Points(p.Kernel.Phases[0].Inner)
		return 2*terms >= manyTerms && p.touchedBytes() < 3*float64(terms)*float64(fuse.Points(p.Kernel.Outer)) // or memory binds it
	}
	return p.Contraction && p.Program.Tier >= fuse.Terms && p.Kernel.Softmax == nil && !p.ofScores && fuse.Points(p.Kernel.Phases[0].Inner) >= manyTerms
}

func (p *Plan) access(load *ir.Expr, store bool, axes []fuse.Axis) access {
	a := access{load, store, float64(load.Buffer.Elem.Bytes()), map[*ir.Var]int64{}}
	for _, axis := range axes {
		if a.strides[axis.Var] = p.Program.Stride(load.Args[0], axis.Var); a.strides[axis.Var] != 0 {
			a.bytes *= float64(axis.Size)
		}
		if divides := p.Kernel.Folded && p.Program.Tier >= fuse.Sweeps; p.Pointwise() && (divides || p.repeatsAlong(load.Args[0], axis)) {
			a.strides[axis.Var] = max(a.strides[axis.Var], p.jump(load.Args[0], axis))
		}
	}
	if p.Kernel.Folded && p.Program.Tier >= fuse.Sweeps { // an index that divides may repeat itself
		a.bytes = min(a.bytes, float64(p.Program.Bytes(load.Buffer)))
	}
	return a
}

// repeatsAlong reports whether index moves along an axis, but not at the step that its stride is taken from, as in upsampling.
func (p *Plan) repeatsAlong(index *ir.Expr, axis fuse.Axis) bool {
	at := func(place int64) int64 { return p.Program.Eval(index, map[*ir.Var]int64{axis.Var: place}) }
	return p.Program.Tier >= fuse.Turns && p.Program.Stride(index, axis.Var) == 1 && at(2) == at(3)
}

// jump is how far index moves on average along an axis that stands for two, if that is far. A single step may stay within the minor one.
func (p *Plan) jump(index *ir.Expr, axis fuse.Axis) int64 {
	const steps, far = 12, 8
	if moved := (p.Program.Eval(index, map[*ir.Var]int64{axis.Var: steps}) - p.Program.Eval(index, nil)) / steps; moved >= far {
		return moved
	}
	return 0
}

// merit ranks an axis as the one for vector lanes: by the bytes that move at unit
// stride along it, less the lanes that a short axis wastes. A scattered store
// costs more than a scattered load, so stores count double.
func (p *Plan) merit(axis fuse.Axis) float64 {
	var total float64
	for _, a := range p.traffic {
		if stride := a.strides[axis.Var]; stride != 0 {
			weight := a.bytes
			if a.store {
				weight *= 2
			}
			total += weight / float64(min(stride, 16))
			total += weight / 1e3 / float64(stride) // orders axes that all miss the cache line
		}
	}
	return total * float64(min(axis.Size, 8))
}

func (p *Plan) heaviest(axes []fuse.Axis) fuse.Axis {
	best := axes[0]
	for _, axis := range axes[1:] {
		if p.merit(axis) >= p.merit(best) {
			best = axis
		}
	}
	return best
}

// storeAlong is the first store at unit stride along an axis.
func (p *Plan) storeAlong(axis fuse.Axis) (access, bool) {
	for _, a := range p.traffic {
		if a.store && a.strides[axis.Var] == 1 {
			return a, true
		}
	}
	return access{}, false
}

func (p *Plan) storedAlong(axis fuse.Axis) bool {
	_, ok := p.storeAlong(axis)
	return ok
}

func (p *Plan) storeStride(axis fuse.Axis) int64 {
	return p.traffic[slices.IndexFunc(p.traffic, func(a access) bool { return a.store })].strides[axis.Var]
}

func (p *Plan) sharedByRows(a access) bool { return p.Y.Size > 1 && a.strides[p.Y.Var] == 0 }

// storesChannels reports whether some result has the rows interleaved.
func (p *Plan) storesChannels() bool {
	return slices.ContainsFunc(p.traffic, func(a access) bool { return a.store && a.strides[p.Y.Var] == 1 && a.strides[p.X.Var] == p.Y.Size })
}

// pixelsOf is the axis along which a CPU's pointwise kernel has so few channels side by side that it can pick them from whole vectors.
func (p *Plan) pixelsOf(channels fuse.Axis) (pixels fuse.Axis, ok bool) {
	if p.GPU || p.Program.Tier < fuse.Sweeps || !p.Pointwise() || channels.Extent.Op != ir.Const || channels.Size > fuse.MostChannels {
		return pixels, false
	}
	at := slices.IndexFunc(p.Kernel.Outer, func(axis fuse.Axis) bool {
		return axis != channels && axis.Size >= 16 && !slices.ContainsFunc(p.traffic, func(a access) bool {
			stride := a.strides[axis.Var]
			return stride > channels.Size || a.store && (stride != channels.Size && a.strides[channels.Var] != 0 || p.reads(a.load.Buffer))
		})
	})
	if at < 0 {
		return pixels, false
	}
	return p.Kernel.Outer[at], true
}

func (p *Plan) reads(b *ir.Buffer) bool {
	return slices.ContainsFunc(p.traffic, func(a access) bool { return !a.store && a.load.Buffer == b })
}

func (p *Plan) storedBytes() (bytes float64) {
	for _, a := range p.traffic {
		if a.store {
			bytes += a.bytes
		}
	}
	return bytes
}

// Run is a load that moves through memory by a few elements at each step.
type Run struct {
	Load   *ir.Expr
	Stride int64
	Pitch  int64 // the stride along Y
}

// Ahead is how many elements lie between a run and what it reads so many bytes later, if it starts again for each row.
// It is 0 unless the rows are short and have wide gaps, as otherwise the run only goes on.
func (p *Plan) Ahead(run Run, bytes int64) int64 {
	row := p.X.Size * run.Stride
	rows := bytes / (row * int64(run.Load.Buffer.Elem.Bytes()))
	if run.Pitch < 4*row || p.Y.Size <= 1 || !p.Pointwise() && (!p.Along || len(p.Sweeps[0].Lead) > 0) {
		return 0
	}
	return rows * run.Pitch
}

// ReadsRowByRow reports whether the steps of c take a run along some neighbouring rows, and then along the next ones.
func (p *Plan) ReadsRowByRow(c Config, run Run) bool {
	if p.TilingX(c).Blocks(p.X.Size) > 1 && c[Weave] != 0 || p.TilingY(c).Band > 0 || p.TilingY(c).Steps <= 1 || c[Streams] != 0 || len(p.Program.Sizes) > 0 {
		return false
	}
	if p.Filter != nil {
		return len(p.Rereading(run)) == len(p.Sweeps[0].Inner)
	}
	return p.Pointwise() || p.Along && len(p.Sweeps[0].Lead) == 0
}

// Trails reports whether a run reads only what another read for an earlier row or plane, as the upper ones of a stencil do.
func (p *Plan) Trails(run Run, runs []Run) bool {
	const farthest = 8 // rows, and elements along them
	own := prove.Linear(run.Load.Args[0])
	pitch := own.Coeff(p.Y.Var.Ref())
	return pitch > 2*farthest && slices.ContainsFunc(runs, func(other Run) bool {
		gap := prove.Linear(other.Load.Args[0]).Plus(-1, own)
		behind := func(pitch, slack int64) bool {
			steps := (gap.Const + slack) / pitch
			return steps >= 1 && steps <= farthest && gap.Const-steps*pitch <= slack
		}
		return other.Load.Buffer == run.Load.Buffer && len(gap.Terms) == 0 && (behind(pitch, farthest) || slices.ContainsFunc(p.Batch, func(a fuse.Axis) bool {
			plane := own.Coeff(a.Var.Ref())
			return plane > 4*farthest*pitch && gap.Const <= 2*mostInPanel && behind(plane, farthest*(pitch+1))
		}))
	})
}

// Streams lists the loads that move at a short stride along axis and are never read again by another tile.
func (p *Plan) Streams(axis fuse.Axis) (runs []Run) {
	widest := int64(4)
	if p.Kernel.WholeRows {
		widest = mostRowElements
	}
	for _, a := range p.traffic {
		run := Run{a.load, a.strides[axis.Var], a.strides[p.Y.Var]}
		if !a.store && run.Stride >= 1 && run.Stride <= widest && !p.sharedByRows(a) && !slices.Contains(runs, run) && !p.creeps(a.load, axis) {
			runs = append(runs, run)
		}
	}
	return runs
}

// creeps reports whether a load stays in place for many steps along an axis, as that of a scale for each group of terms does.
func (p *Plan) creeps(load *ir.Expr, axis fuse.Axis) bool {
	const steps = 15
	index := load.Args[0]
	at := func(place int64) int64 { return p.Program.Eval(index, map[*ir.Var]int64{axis.Var: place}) }
	return p.Program.Tier >= fuse.Mixed && !p.GPU && p.Along && !index.ReadsMemory() && at(0) == at(steps) && at(0) == at(steps/2)
}
