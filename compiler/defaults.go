package compiler

import (
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/internal/schedule"
	"github.com/autotune/autotune/space"
)

// Default is the schedule that the rules pick with no measurement.
func (c *Compiler) Default() space.Schedule { return c.advised(toggle{}, usualConfig) }

func usualConfig(k *kernelKnobs) schedule.Config     { return k.fallback }
func otherConfig(k *kernelKnobs) schedule.Config     { return k.alternative }
func staggeredConfig(k *kernelKnobs) schedule.Config { return k.staggered }
func variantConfig(k *kernelKnobs) schedule.Config   { return k.variant }
func turnedConfig(k *kernelKnobs) schedule.Config    { return k.turned }
func mixedConfig(k *kernelKnobs) schedule.Config     { return k.plan.Mixed(k.fallback, k.variant) }
func cachedConfig(k *kernelKnobs) schedule.Config    { return k.plan.Cached(k.fallback) }

// Alternatives are what the rules would pick with long kernels cut into their sweeps, short rows written out and operands repacked, for other kinds
// of core with the target's instructions, and for tensor cores, packed bf16, realigned rows, turned tiles and results that stay in the cache wholly or in part, which Default leaves out.
// A search does well to try them first, as they can be twice as fast as Default and many moves away from it. All are in the Space.
func (c *Compiler) Alternatives() (others []space.Schedule) {
	seen := []space.Schedule{c.Default()}
	for _, s := range []space.Schedule{
		c.advised(cutToggle, usualConfig), c.advised(rowsToggle, usualConfig), c.advised(toggle{}, otherConfig),
		c.advised(toggle{}, variantConfig), c.advised(toggle{}, staggeredConfig), c.advised(toggle{}, cachedConfig), c.advised(toggle{}, mixedConfig), c.advised(cutToggle, otherConfig),
		c.advised(repackToggle, staggeredConfig), c.advised(repackToggle, otherConfig), c.advised(repackToggle, usualConfig), c.advised(toggle{}, turnedConfig),
	} {
		if !slices.ContainsFunc(seen, func(t space.Schedule) bool { return maps.Equal(s, t) }) && c.space.Check(s) == nil {
			seen, others = append(seen, s), append(others, s)
		}
	}
	return others
}

func (c *Compiler) advised(on toggle, config func(*kernelKnobs) schedule.Config) space.Schedule {
	s := space.Schedule{registerizeKnob: space.Bool(true)}
	for _, k := range c.kernels {
		if k.pieces != nil {
			s[k.toggleName()] = space.Bool(k.toggle == on)
		}
		running, _ := k.sides(s)
		for _, part := range k.withPieces() {
			if slices.Contains(running, part) {
				part.spell(s, config(part))
			} else {
				part.spell(s, part.fallback)
			}
		}
	}
	return s
}

// spell writes config into s.
func (k *kernelKnobs) spell(s space.Schedule, config schedule.Config) {
	for _, choice := range k.choices {
		s[k.name(choice.Knob)] = encode(choice.Knob, config[choice.Knob])
	}
}
