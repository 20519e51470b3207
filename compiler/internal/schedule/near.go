package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// mayPrefetchNear reports whether the kernel waits for lines that a far prefetch has left in the second-level cache.
func (p *Plan) mayPrefetchNear() bool {
	return p.X.Size >= shortestLongRow && p.revisitsRows() || !p.Contraction && p.gathersFromMemory() || p.mayStripNear() || p.mayDotScores() && p.hasKeyRows() || p.slabs != nil
}

// mayStripNear reports whether the kernel is a transpose that can be in strips. Their windows cannot stay in the first-level cache, but a Zen 5 fetches faster to there.
func (p *Plan) mayStripNear() bool {
	return p.Program.Tier >= fuse.Mixed && p.vectorFillsLine() && p.transposes()
}

func (p *Plan) nearAdvice() Rule {
	if p.mayStripNear() {
		return advise("only the prefetch of strips is brought near", []Knob{Near, Prefetch, BlockX}, func(c Config) bool {
			return c[Near] == 0 || c[Prefetch] > 0 && c[BlockX] <= mostFollowed
		})
	}
	return advise("only a far prefetch is brought near, and only from where that cache has room for it", []Knob{Near, Weave, Prefetch}, func(c Config) bool {
		return c[Near] == 0 || c[Weave] == 0 && c[Prefetch] >= FarBytes && c[Prefetch] <= 2*FarBytes
	})
}

// preferFarAhead asks for what a core's latency calls for. A Zen 5 wants that in the first-level cache, and a Xeon keeps few misses in flight there.
func (p *Plan) preferFarAhead(c *Config) {
	c[Weave], c[Prefetch], c[Near] = 0, 2*FarBytes, 0
	if p.vectorFillsLine() && !p.wideCore() {
		c[Near] = 1
	}
}

// preferNear has a product's paced prefetch go to the first-level cache, except in the alternative.
func (p *Plan) preferNear(c *Config) {
	if c[Prefetch] = FarBytes; !p.otherCore {
		c[Near] = 1
	}
}
