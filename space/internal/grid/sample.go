package grid

import (
	"math/big"
	"math/rand/v2"
)

// sample sets the group's axes of p. Each way of drawing costs more, or is less even, than the one before.
func (g *group) sample(p Point, rng *rand.Rand) {
	const quickGuesses, guesses, dives = 24, 2000, 20
	if g.guess(p, rng, quickGuesses) {
		return
	}
	if d := g.diagram(); d != nil {
		d.sample(p, rng)
		return
	}
	if !g.guess(p, rng, guesses) && !g.dive(p, rng, dives) {
		g.wander(p, rng)
	}
}

// guess is rejection sampling that abandons a draw at its first broken rule.
func (g *group) guess(p Point, rng *rand.Rand, tries int) bool {
	for range tries {
		valid := true
		for depth := 0; valid && depth < len(g.axes); depth++ {
			p[g.axes[depth]] = rng.IntN(g.sizes[g.axes[depth]])
			valid = g.fits(p, depth)
		}
		if valid {
			return true
		}
	}
	return false
}

// wander takes random valid steps away from the one point known to be valid.
func (g *group) wander(p Point, rng *rand.Rand) {
	const stepsPerAxis = 20
	for _, axis := range g.axes {
		p[axis] = g.witness[axis]
	}
	for range stepsPerAxis * len(g.axes) {
		axis := g.axes[rng.IntN(len(g.axes))]
		before := p[axis]
		p[axis] = rng.IntN(g.sizes[axis])
		if firstBroken(g.rules, p) != nil {
			p[axis] = before
		}
	}
}

func (g *group) countPoints() (n *big.Int, exact bool) {
	const largestExactFloat = 1 << 53
	var count float64
	if d := g.diagram(); d != nil {
		count = d.paths()
		exact = count < largestExactFloat
	} else {
		count = g.estimate()
	}
	n, _ = big.NewFloat(min(max(count, 1), 1e300)).Int(nil)
	return n, exact
}

// estimate is Knuth's: the mean, over random descents, of the product of the choices met on the way.
func (g *group) estimate() float64 {
	const steps = 2_000_000
	rng, p := fixedRand(), make(Point, len(g.sizes))
	var total, descents float64
	var choices []int
	for spent := 0; spent < steps; descents++ {
		product := 1.0
		for depth, axis := range g.axes {
			choices = choices[:0]
			for p[axis] = 0; p[axis] < g.sizes[axis]; p[axis]++ {
				if spent++; g.fits(p, depth) {
					choices = append(choices, p[axis])
				}
			}
			if product *= float64(len(choices)); product == 0 {
				break
			}
			p[axis] = choices[rng.IntN(len(choices))]
		}
		total += product
	}
	return total / descents
}
