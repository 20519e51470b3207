package schedule

// mayPrefetchNear reports whether the kernel waits for lines that a far prefetch has left in the second-level cache.
func (p *Plan) mayPrefetchNear() bool {
	return p.X.Size >= shortestLongRow && p.revisitsRows() || !p.Contraction && p.gathersFromMemory()
}

func nearAdvice() Rule {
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
