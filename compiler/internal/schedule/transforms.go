package schedule

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

// Transforms describes, tensor by tensor, the loops that c gives the kernel.
func (p *Plan) Transforms(c Config) string {
	if p.Scatters() {
		return p.describeScatter(c)
	}
	if p.Scans() {
		return p.describeScan(c)
	}
	inWords := c[LaneK] > 1 && !p.hasIdleWords()
	p = p.Packed(c)
	var out strings.Builder
	fmt.Fprintln(&out, p.structure())
	if inWords {
		fmt.Fprintf(&out, "  multiply words of %d terms\n", c[LaneK])
	}
	for _, sweep := range p.Sweeps {
		var names []string
		for _, r := range sweep.Reductions {
			names = append(names, r.Result.Name)
		}
		for _, s := range sweep.Stores {
			names = append(names, fmt.Sprintf("%q", s.To.Buffer.Name))
		}
		for _, r := range sweep.Columns {
			names = append(names, r.Result.Name+" of each column")
		}
		fmt.Fprintf(&out, "  %s\n", strings.Join(names, ", "))
		p.describeLoops(&out, sweep, c)
	}
	for _, operand := range p.Operands {
		if c.Copies(operand) {
			fmt.Fprintf(&out, "  stage %d elements of %q\n", p.CopyLen(operand, c), fuse.Loads(operand.Value)[0].Buffer.Name)
		}
	}
	for _, r := range p.SharedRows {
		fmt.Fprintf(&out, "  stage %d rows of %q\n", c[ThreadX], r.Buffer.Name)
	}
	if c.TurnsY() {
		fmt.Fprintln(&out, "  turn the copies for the rows, and read them in vectors")
	}
	if abreast := p.BlocksAbreast(c); abreast > 1 {
		fmt.Fprintf(&out, "  take %d blocks along y side by side\n", abreast)
	}
	if p.Pipelined(c) {
		fmt.Fprintf(&out, "  copy asynchronously, through %d buffers\n", c[Pipeline])
	}
	if c[TensorCores] != 0 {
		fmt.Fprintf(&out, "  multiply on tensor cores, %d x %d for every %d threads\n", p.TeamRows(c), p.TeamColumns(c), c.Team())
	}
	for _, s := range p.Stencils {
		if rows, cols := p.Window(s, c); c[Halo] != 0 {
			fmt.Fprintf(&out, "  stage %d x %d elements of %q, halo included\n", rows, cols, s.Buffer.Name)
		}
	}
	for _, m := range p.Margins {
		fmt.Fprintf(&out, "  take plain indices along %s, from %d inside its ends\n", m.Var.Name, m.Width)
	}
	if p.SharesInputs(c) {
		fmt.Fprintf(&out, "  share each input among the rows that %d taps read it for\n", p.Filter.Taps.Size)
	}
	if c[Keep] != 0 {
		fmt.Fprintf(&out, "  keep %d value(s) of each %s between sweeps\n", len(p.Kept), map[bool]string{true: "row", false: "column"}[p.Along])
	}
	if goesOnline(c) {
		fmt.Fprintln(&out, "  find each row's maximum and its sum of exponentials in one sweep")
	}
	if p.TilingY(c).Band > 0 {
		fmt.Fprintf(&out, "  take a tile's rows from %d bands\n", c[TileY])
	}
	if p.FinishesRowsTogether(c) {
		fmt.Fprintf(&out, "  fold and finish %d rows in the lanes of one vector\n", c[TileY])
	}
	if p.Overlaps(c) {
		fmt.Fprintln(&out, "  make each row's last sweep while the next is reduced")
	}
	if c[DotScores] != 0 {
		fmt.Fprintf(&out, "  take the scores as dot products, with %d keys at a time\n", p.KeysAbreast(c))
	}
	if c[SkipMasked] != 0 && p.Scores != nil {
		fmt.Fprintln(&out, "  skip the runs of scores that are masked")
	} else if c[SkipMasked] != 0 && p.Mask != nil && (p.Chunk(c) > 0 && !p.RunIsStreams(c) || !p.Contraction) {
		fmt.Fprintln(&out, "  skip the terms that are masked")
	}
	if c[Lockstep] != 0 {
		fmt.Fprintln(&out, "  take a step's vectors through long computations in lockstep")
	}
	for _, s := range p.Slides(c) {
		if s.Reach() < c[Vector] {
			fmt.Fprintf(&out, "  shift one value's lanes to %d neighbouring places\n", len(s)-1)
		}
	}
	if p.RealignsRows(c) {
		fmt.Fprintln(&out, "  start each row's reductions where a vector does")
	}
	if p.ShiftsStores(c) {
		fmt.Fprintln(&out, "  shift the results to whole cache lines")
	}
	if p.Footers != nil {
		fmt.Fprintf(&out, "  combine the columns of %d blocks by launch\n", p.blocks(c))
	}
	if parts := p.Parts(c); parts > 1 {
		fmt.Fprintf(&out, "  combine %d parts by %s\n", parts, descriptions[Combine].Labels[c[Combine]])
	}
	return out.String()
}

// Kind tells apart the kernels whose knobs mean different things.
func (p *Plan) Kind() string {
	if p.Contraction && !p.storedAlong(p.X) {
		return p.structure() + ", with the lanes across its results"
	}
	return p.structure()
}

func (p *Plan) structure() string {
	switch {
	case p.Scores != nil && p.Kernel.Softmax.Top == nil:
		return "contraction with a function of another"
	case p.Scores != nil:
		return "contraction with a running softmax of another"
	case p.Contraction:
		return "contraction"
	case p.Along:
		return "reduction with the lanes along the reduced axis"
	case !p.Pointwise():
		return "reduction with the lanes along a kept axis"
	case p.transposes():
		return "transpose"
	case p.Kernel.WholeRows:
		return "pointwise, with whole rows written out"
	}
	return "pointwise"
}

func describeLoop(out *strings.Builder, role string, axis fuse.Axis, loops string) {
	if !axis.Extent.IsInt(1) {
		fmt.Fprintf(out, "    %-5s %s<%s -> %s\n", role, axis.Var.Name, irtext.PrintExpr(axis.Extent), loops)
	}
}

func (p *Plan) describeLoops(out *strings.Builder, sweep Sweep, c Config) {
	line := func(role string, axis fuse.Axis, loops string) { describeLoop(out, role, axis, loops) }
	for _, axis := range p.Batch {
		line("batch", axis, "block")
	}
	line("y", p.Y, p.TilingY(c).describe(p.Y.Size))
	if !p.Along {
		line("x", p.X, p.TilingX(c).describe(p.X.Size))
	}
	for _, axis := range sweep.Lead {
		if lead := p.TilingLead(c); axis == p.Lead() && lead.Steps > 0 {
			line("lead", axis, lead.describe(axis.Size))
		} else {
			line("inner", axis, "serial")
		}
	}
	if p.Along {
		line("x", sweep.Main, p.TilingX(c).describe(sweep.Main.Size))
	} else {
		line("k", sweep.Main, p.TilingK(c).describe(sweep.Main.Size))
	}
	for _, axis := range sweep.Trail {
		line("inner", axis, "serial")
	}
}

func (t Tiling) describe(size int64) string {
	steps := t.Steps
	if steps == 0 {
		steps = ceilDiv(size, t.Step())
	}
	var loops []string
	for i, extent := range []int64{t.Blocks(size), steps, t.Tile, t.Threads, t.Lanes} {
		if extent > 1 {
			loops = append(loops, fmt.Sprint([]string{"block", "serial", "tile", "thread", "vector"}[i], " ", extent))
		}
	}
	if t.Strided && steps > 1 && t.Blocks(size) > 1 {
		loops[0], loops[1] = loops[1], loops[0]
	}
	if size%t.Step() != 0 {
		return strings.Join(loops, " x ") + ", with a guarded tail"
	}
	return strings.Join(loops, " x ")
}
