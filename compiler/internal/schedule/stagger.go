package schedule

import "github.com/autotune/autotune/compiler/internal/fuse"

// Fetches reports whether c takes an operand from global memory to registers, and from there to the tiles of halves.
func (c Config) Fetches(operand Operand) bool { return c[Stagger] != 0 && operand.AlongX }

// FetchedLen is the number of a run's elements that each of so many threads holds meanwhile, in pieces of half a fragment.
func (p *Plan) FetchedLen(c Config, threads int64) int64 {
	return roundUp(ceilDiv(p.TilingX(c).Step()*p.Depth(c), threads), Fragment/2)
}

func (p *Plan) fetchedValues(c Config) int64 {
	if c[Stagger] == 0 {
		return 0
	}
	values := p.FetchedLen(c, threads(c))
	if p.Scores != nil {
		values += p.Scores.FetchedLen(p.FragmentConfig(Operand{AlongX: true}, c), threads(c))
	}
	return values
}

// Staggered is c with its groups taking turns, or c itself if they cannot. A convolution's masked loads made it a third slower on an H100.
// A single group gains too, as the operand that it fetches needs no shared tile before it is split.
func (p *Plan) Staggered(c Config) Config {
	alone := threads(c) == c.Team()
	if !p.GroupsSplit(c) || alone && (p.Scores != nil || p.Program.Tier < fuse.Layouts) || len(p.Sweeps[0].Trail) > 0 {
		return c
	}
	staggered := c
	if staggered[Stagger] = 1; alone {
		staggered[Pipeline] = 3
	}
	staggered = p.fitted(staggered, false)
	if !staggered.obeys(p.Rules()) {
		return c
	}
	return staggered
}
