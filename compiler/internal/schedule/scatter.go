package schedule

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// A scatter's Y is its bins, and its X another outer axis, if it has one that suits the lanes. A worker has a part of the
// terms and a range of the bins. Each part has its own copy of all bins, and each range reads all keys of its part, so no
// two workers update one element. With atomic adds there is one copy and one range.

var scatterHelp = map[Knob]string{
	BlockY:  "bins for each worker, which reads all keys of its terms and skips those of other bins",
	BlockK:  "terms for each worker; fewer than all gives each part a copy of the bins, unless it adds atomically",
	ThreadY: "workers in a block",
	StageY:  "with atomic adds, a block first adds to bins of its own in shared memory",
	Unroll:  "copies of the body of the loop over terms",
	Stream:  "clear the bins, or with sort store them, past the caches",
	Combine: "how the parts come together: in a second launch, or by atomic adds",
}

// Scatters reports whether the kernel takes each term to its bin.
func (p *Plan) Scatters() bool { return p.Kernel.Scatter != nil }

func (p *Plan) chooseScatter() {
	p.Y = p.Kernel.Scatter.Bins
	alongTerms := p.merit(p.heaviest(p.Kernel.Phases[0].Inner))
	unfit := func(a fuse.Axis) bool { return a == p.Y || p.KeyedAlong(a) && p.merit(a) <= alongTerms }
	if lines := slices.DeleteFunc(slices.Clone(p.Kernel.Outer), unfit); len(lines) > 0 {
		p.X = p.heaviest(lines)
	}
}

// KeyedAlong reports whether each place along an axis has keys of its own.
func (p *Plan) KeyedAlong(a fuse.Axis) bool { return len(fuse.Users(a.Var, p.Kernel.Scatter.Key)) > 0 }

// scattersVectors reports whether a CPU can take neighbouring terms to their bins together.
func (p *Plan) scattersVectors() bool { return p.X.Size > 1 && !p.KeyedAlong(p.X) }

// scatterSweep shares out the longest reduced axis.
func scatterSweep(phase *fuse.Phase) Sweep {
	main := fuse.Longest(phase.Inner)
	return Sweep{Phase: phase, Lead: fuse.Without(phase.Inner, main), Main: main}
}

// Shares is the numbers of parts, of copies of the bins and of their ranges. They hold at all sizes, so that memory and work stay linear.
func (p *Plan) Shares(c Config) (parts, copies, ranges int64) {
	parts = ceilDiv(p.K().Size, c[BlockK])
	if p.SharesBins(c) {
		parts = roundUp(parts, c[ThreadY]) // a block's workers all have the same bins
	}
	if c[Combine] == CombineAtomic {
		return parts, 1, 1
	}
	return parts, parts, ceilDiv(p.Y.Size, c[BlockY])
}

// ScattersToOutput reports whether the bins can be the output itself, which saves a kernel.
func (p *Plan) ScattersToOutput(c Config) bool {
	_, copies, _ := p.Shares(c)
	result, stores := p.Sweeps[0].Reductions[0].Result, p.Sweeps[1].Stores
	return copies == 1 && len(stores) == 1 && !stores[0].InPlace && stores[0].Value.Buffer == result &&
		stores[0].To.Buffer.Elem == result.Elem && (p.X.Size == 1 || p.storedAlong(p.X))
}

func (p *Plan) mayAddAtomically() bool {
	r := p.Sweeps[0].Reductions[0]
	return p.GPU && r.Fold == ir.Add && r.Result.Elem.Bytes() >= 4 && (!p.Deterministic || r.Result.Elem.IsInteger())
}

const mostRanges = 4096

func (p *Plan) offerScatter(o *offers) {
	x, k := p.X.Size, p.K().Size
	o[Unroll], o[BlockY] = []int64{1, 2, 4}, ladder(ceilDiv(p.Y.Size, mostRanges), maxBlock, p.Y.Size)
	if p.GPU {
		o[ThreadX], o[ThreadY] = clipped(x, 1, 2, 4, 8, 16, 32, 64, 128, 256), []int64{1, 2, 4, 8, 16, 32, 64, 128, 256}
		o[BlockX], o[BlockK], o[Combine] = ladder(min(x, 32), 1024, x), p.shares(1, k), []int64{CombineLaunch}
		o[BlockK] = append(o[BlockK], clipped(k, 1, 4, 16, 64, 256, 1024)...)
		if p.mayAddAtomically() {
			o[Combine] = append(o[Combine], CombineAtomic)
		}
		if p.mayShareBins() {
			o[StageY] = both
		}
		return
	}
	if o[BlockK] = p.shares(1<<12, k); x > 1 {
		o[BlockX] = ladder(min(x, 16), 1<<20, x)
	}
	if p.scattersVectors() {
		o[Vector], o[ThreadX], o[Stream] = []int64{max(p.lanes/2, 1), p.lanes}, clipped(x, scaled(p.lanes, 1, 2, 4, 8)...), both
	}
	if p.maySort() {
		o[Sort] = both
	}
}

// fillingParts is the most parts whose copies of the bins are much less work than the terms.
func (p *Plan) fillingParts() int64 { return max(fuse.Points(p.Sweeps[0].Inner)/(4*p.Y.Size), 1) }

func (p *Plan) preferScatter(c *Config) {
	batch := fuse.Points(p.Batch)
	var parts, ranges int64
	if p.GPU {
		const threadsPerBlock, threadsPerProcessor, usualRanges, atomicTerms = 128, 512, 256, 4
		c[ThreadX], c[Unroll] = min(ceilPower(p.X.Size), threadsPerBlock), 4
		c[BlockX], c[ThreadY] = c[ThreadX], threadsPerBlock/c[ThreadX]
		workers := ceilDiv(p.Processors*threadsPerProcessor, batch*p.X.Size)
		parts = min(workers, p.fillingParts())
		ranges = min(ceilDiv(workers, parts), usualRanges)
		// Few bins make atomic adds wait for one another, and leave room for enough copies.
		if (parts < workers/8) != p.otherCore && p.mayAddAtomically() {
			c[Combine], parts, ranges = CombineAtomic, ceilDiv(p.K().Size, atomicTerms), 1
		}
	} else {
		c[Vector], c[ThreadX] = p.lanes, p.lanes*min(ceilPower(ceilDiv(p.X.Size, p.lanes)), 4)
		workers := ceilDiv(p.Processors, batch)
		parts, ranges = min(workers, p.fillingParts()), 1
		if p.roundsSums() {
			parts = max(parts, p.fillingParts()/maxSerialTerms)
		}
		if workers = ceilDiv(workers, parts); !p.scattersVectors() {
			c[BlockX] = max(ceilDiv(p.X.Size, workers), cacheLine)
		} else if p.X.Size >= 4*p.lanes { // a key out of range costs a wrong guess of a branch, which only a long run repays
			ranges = workers
		}
	}
	c[BlockK], c[BlockY] = ceilDiv(p.K().Size, parts), ceilDiv(p.Y.Size, ranges)
	if p.GPU {
		p.preferSharedBins(c)
	}
	p.preferSorted(c)
}

func (p *Plan) scatterRules() []Rule {
	rules := []Rule{
		p.blockHoldsStep(),
		advise("the parts' copies of the bins are not much larger than the terms", []Knob{BlockK, Combine}, func(c Config) bool {
			_, copies, _ := p.Shares(c)
			return copies <= max(8*p.fillingParts(), 4)
		}),
	}
	if !p.GPU {
		return append(rules, p.sortingAdvice())
	}
	return append(append(rules, p.binRules()...),
		advise("a block has whole warps", []Knob{ThreadX, ThreadY}, func(c Config) bool { return threads(c)%32 == 0 }),
		advise("atomic adds need no ranges", []Knob{BlockY, Combine}, func(c Config) bool { return c[Combine] != CombineAtomic || c[BlockY] >= p.Y.Size }),
		p.threadLimit(),
		Rule{Name: "a scatter has combine=launch, or atomic for a sum of f32, f64, i32 or i64, which for floats is not deterministic", Knobs: []Knob{Combine},
			Holds: func(c Config) bool {
				return c[Combine] == CombineLaunch || c[Combine] == CombineAtomic && p.mayAddAtomically()
			}},
		Rule{Name: fmt.Sprintf("a grid has at most %d blocks", p.MaxBlocks), Knobs: []Knob{BlockX, ThreadX, BlockY, ThreadY, BlockK, Combine, StageY},
			Holds: func(c Config) bool { return p.scatterBlocks(c) <= float64(p.MaxBlocks) }})
}

func (p *Plan) scatterBlocks(c Config) float64 {
	parts, _, ranges := p.Shares(c)
	workers := float64(fuse.Points(p.Batch)) * float64(parts) * float64(ranges)
	return math.Ceil(workers/float64(c[ThreadY])) * float64(p.TilingX(c).Blocks(p.X.Size))
}

func (p *Plan) describeScatter(c Config) string {
	var out strings.Builder
	parts, copies, ranges := p.Shares(c)
	fmt.Fprintf(&out, "scatter\n  %s\n", p.Sweeps[0].Reductions[0].Result.Name)
	for _, axis := range p.Batch {
		describeLoop(&out, "batch", axis, "block")
	}
	describeLoop(&out, "y", p.Y, fmt.Sprintf("the bin that a key names, in %d range(s)", ranges))
	describeLoop(&out, "x", p.X, p.TilingX(c).describe(p.X.Size))
	for _, axis := range p.Sweeps[0].Lead {
		describeLoop(&out, "inner", axis, "serial")
	}
	describeLoop(&out, "k", p.K(), fmt.Sprintf("%d part(s) x serial %d", parts, ceilDiv(p.K().Size, parts)))
	if p.SharesBins(c) {
		fmt.Fprintf(&out, "  add to each block's own bins first, in %d bytes of shared memory\n", p.sharedBinBytes(c))
	}
	if copies > 1 || c[Combine] == CombineAtomic {
		fmt.Fprintf(&out, "  combine %d parts by %s\n", parts, descriptions[Combine].Labels[c[Combine]])
	}
	return out.String() + p.describeSorting(c)
}
