package schedule

import (
	"fmt"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// maySort reports whether a CPU's task can list its terms by bin, in tables of known size, and then finish each bin's row in one go.
func (p *Plan) maySort() bool {
	return !p.GPU && p.scattersVectors() && p.X.Size >= p.lanes && p.storedAlong(p.X) && len(p.Sweeps[0].Lead) == 0 &&
		p.K().Extent.Op == ir.Const && p.Y.Extent.Op == ir.Const && p.K().Size > 0 && sortingBytes(p.K().Size, p.Y.Size) <= p.MaxSharedBytes
}

func sortingBytes(terms, bins int64) int64 { return 4*(terms+bins+1) + 2*cacheLine }

// Sorts reports whether c does so. Parts of the terms would need copies of the bins.
func (p *Plan) Sorts(c Config) bool { return c[Sort] != 0 && c[BlockK] >= p.K().Size }

// preferSorted pays where the bins are too large for the cache, unless many short terms would then be read out of order.
func (p *Plan) preferSorted(c *Config) {
	large, longRows := p.storedBytes() >= streamBytes, p.X.Size >= 16*p.lanes
	if pays := large && (longRows || p.K().Size <= p.Y.Size); !p.maySort() || pays == p.inVariant {
		return
	}
	c[Sort], c[BlockK], c[BlockY] = 1, p.K().Size, ceilDiv(p.Y.Size, 2*p.Processors)
	if large && (longRows || p.X.Size%p.lanes == 0) {
		c[Stream] = 1
	}
}

func (p *Plan) sortingAdvice() Rule {
	return advise("sorted terms are in one part, and not unrolled", []Knob{Sort, BlockK, Unroll}, func(c Config) bool {
		return c[Sort] == 0 || p.Sorts(c) && c[Unroll] == 1
	})
}

func (p *Plan) describeSorting(c Config) string {
	if !p.Sorts(c) {
		return ""
	}
	return fmt.Sprintf("  sort the %d terms by bin first, and finish each bin at once\n", p.K().Size)
}
