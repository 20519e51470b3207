package schedule

// shortestLongRow elements leave a CPU's first-level cache before the row's next sweep.
const shortestLongRow = 8192

// offerLongRuns has the knobs for loads that no cache is likely to hold.
func (p *Plan) offerLongRuns(o *offers) {
	long := p.X.Size >= shortestLongRow
	if long && p.revisitsRows() || !p.Contraction && p.gathersFromMemory() {
		o[Near] = both
	}
	if long && p.hasSoftmax() {
		o[OneSweep] = both
	}
}

func longRowAdvice() []Rule {
	return []Rule{
		advise("only a far prefetch is brought near, and only from where that cache has room for it", []Knob{Near, Weave, Prefetch}, func(c Config) bool {
			return c[Near] == 0 || c[Weave] == 0 && c[Prefetch] >= FarBytes && c[Prefetch] <= 2*FarBytes
		}),
		advise("an online row is neither kept nor realigned", []Knob{OneSweep, Keep, Realign}, func(c Config) bool {
			return c[OneSweep] == 0 || c[Keep] == 0 && c[Realign] == 0
		}),
	}
}

// gainsOnline reports whether that is worth one of a CPU's first trials. Rows that are stored gain more from keeping their exponentials.
func (p *Plan) gainsOnline() bool {
	return !p.GPU && p.offers()[OneSweep] != nil && !p.storedAlong(p.X)
}

func (p *Plan) preferOnline(c *Config) {
	c[OneSweep], c[Keep], c[Overlap] = 1, 0, 0
	p.preferFarAhead(c)
}

// preferFarAhead asks for what a core's latency calls for. A Zen 5 wants that in the first-level cache, and a Xeon keeps few misses in flight there.
func (p *Plan) preferFarAhead(c *Config) {
	c[Weave], c[Prefetch], c[Near] = 0, 2*FarBytes, 0
	if p.vectorFillsLine() && !p.wideCore() {
		c[Near] = 1
	}
}
