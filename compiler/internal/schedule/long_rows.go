package schedule

// shortestLongRow elements leave a CPU's first-level cache before the row's next sweep.
const shortestLongRow = 8192

func (p *Plan) mayGoOnline() bool { return p.X.Size >= shortestLongRow && p.hasSoftmax() }

func onlineAdvice() Rule {
	return advise("an online row is neither kept nor realigned", []Knob{OneSweep, Keep, Realign}, func(c Config) bool {
		return c[OneSweep] == 0 || c[Keep] == 0 && c[Realign] == 0
	})
}

// gainsOnline reports whether that is worth one of a CPU's first trials. Rows that are stored gain more from keeping their exponentials.
func (p *Plan) gainsOnline() bool {
	return !p.GPU && p.mayGoOnline() && !p.storedAlong(p.X)
}

func (p *Plan) preferOnline(c *Config) {
	c[OneSweep], c[Keep], c[Overlap] = 1, 0, 0
	p.preferFarAhead(c)
}
