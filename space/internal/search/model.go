package search

import (
	"slices"

	"github.com/autotune/autotune/space/internal/gp"
	"github.com/autotune/autotune/space/internal/grid"
)

const (
	modelTrials   = 128 // the most that a model is fitted to, which bounds the cost of a proposal
	openingTrials = 10  // chosen without the model
	warmTrials    = 40  // after which related problems' predictions mislead more than they help
	poolSize      = 64
)

// A model search fits a Gaussian process to the trials and proposes the candidate with the
// greatest expected improvement. Candidates are mostly small moves from the leaders.
type model struct {
	*Engine
	encoding *encoding
	supplied *supplied
	warm     *warmStart
	kernel   *gp.Kernel
	encoded  map[int][]float64 // by trial
	pool     []grid.Point      // random candidates, renewed bit by bit since sparse grids are slow to sample
	turn     int
	guided   bool // results were known before the first proposal, such as a default schedule's
}

func newModel(e *Engine) strategy {
	m := &model{Engine: e, encoding: newEncoding(e)}
	for range poolSize {
		m.pool = append(m.pool, e.Grid.Draw(e.rng))
	}
	m.supplied, m.warm = newSupplied(e.Features, m.pool), newWarmStart(e, m.encoding)
	m.reset()
	return m.suggest
}

// reset starts the kernel afresh, on the features that are now in use.
func (m *model) reset() {
	extra := gp.Feature{Weight: suppliedWeight * m.encoding.share}
	features := slices.Concat(m.encoding.features, slices.Repeat([]gp.Feature{extra}, len(m.supplied.spans)))
	if len(m.warm.models) > 0 {
		extra.Trend = true
		features = append(features, extra)
	}
	m.kernel, m.encoded = gp.NewKernel(features), map[int][]float64{}
}

func (m *model) appendFeatures(x []float64, p grid.Point) []float64 {
	x = m.supplied.appendTo(m.encoding.appendTo(x, p), p)
	if len(m.warm.models) > 0 {
		x = append(x, m.warm.predict(x))
	}
	return x
}

func (m *model) suggest() grid.Point {
	if m.turn++; m.turn == 1 {
		m.guided = len(m.trials) > 0
	}
	if len(m.trials) >= warmTrials && len(m.warm.models) > 0 {
		m.warm.models = nil
		m.reset()
	}
	standing := rank(m.trials, m.rng)
	if len(m.told) < openingTrials || len(m.trials) < openingTrials/2 {
		return m.opening(standing)
	}
	chosen := standing.digest(modelTrials)
	points, merits := m.points(chosen), standing.merits(chosen)
	if len(chosen) < modelTrials/3 { // cheap, and while there is little data each trial changes much
		m.kernel.Learn(m.kernel.Fit(points, merits))
	}
	c := contest{model: m, posterior: m.kernel.Fit(points, merits), target: merits[0], gain: -1}
	c.run(chosen)
	if len(chosen) < modelTrials/2 || m.turn%2 == 0 {
		m.kernel.Learn(c.posterior)
	}
	return c.winner
}

// points encodes the chosen trials and then the proposals that are still being measured.
func (m *model) points(chosen []int) [][]float64 {
	var points [][]float64
	for _, trial := range chosen {
		if m.encoded[trial] == nil {
			m.encoded[trial] = m.appendFeatures(nil, m.trials[trial].Point)
		}
		points = append(points, m.encoded[trial])
	}
	for _, p := range m.pending {
		points = append(points, m.appendFeatures(nil, p))
	}
	return points
}

// A contest finds the fresh candidate that promises most.
type contest struct {
	*model
	posterior    *gp.Posterior
	target, gain float64
	winner       grid.Point
	scratch      []float64
}

func (c *contest) enter(candidates ...grid.Point) {
	for _, p := range candidates {
		if c.fresh(p) {
			c.scratch = c.appendFeatures(c.scratch[:0], p)
			if gain := c.posterior.Improvement(c.scratch, c.target, c.gain); gain > c.gain {
				c.winner, c.gain = p, gain
			}
		}
	}
}

// run takes the trials best first.
func (c *contest) run(trials []int) {
	const leaders, followers, strays, renewals, climbs = 4, 16, 64, 16, 2
	const localEvery = 4
	c.enter(c.neighbours(c.trials[trials[0]].Point)...)
	// Real spaces have spikes that no smooth model predicts, so some turns only try the best point's neighbours.
	if c.winner != nil && c.turn%localEvery == 0 && len(c.trials) > 4*openingTrials {
		return
	}
	for _, trial := range trials[1:leaders] {
		c.enter(c.neighbours(c.trials[trial].Point)...)
	}
	for range strays {
		trial := trials[c.rng.IntN(min(followers, len(trials)))]
		c.enter(c.stray(c.trials[trial].Point, 1+c.rng.IntN(3)))
	}
	for i := range renewals {
		c.pool[(c.turn*renewals+i)%poolSize] = c.Grid.Draw(c.rng)
	}
	c.enter(c.pool...)
	c.enter(c.warm.favourites...)
	for climb, before := 0, -1.0; climb < climbs && c.gain > before; climb++ {
		before = c.gain
		c.enter(c.neighbours(c.winner)...)
	}
}
