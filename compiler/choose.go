package compiler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
	"github.com/autotune/autotune/space"
)

// Complete gives the knobs that partial leaves out their defaults. The error is an *IllegalError.
func (c *Compiler) Complete(partial space.Schedule) (space.Schedule, error) {
	chosen, err := c.choose(partial)
	return chosen.schedule, err
}

// choose is chooseOwn, unless s is whole or legal only for plainer kernels. Rearranging
// a graph changes its knobs, and a stored schedule may be from a release that did less of it.
func (c *Compiler) choose(s space.Schedule) (choice, error) {
	chosen, refusal := c.chooseOwn(s)
	meant := c.isWhole(s) // for these kernels, so it deserves their refusal unless it names all of another's knobs too
	if _, mayBeWhole := s[registerizeKnob]; refusal == nil && (meant || !mayBeWhole) {
		return chosen, nil
	}
	for plain := range c.Plainer() {
		whole := plain.isWhole(s)
		if meant = meant || whole; !whole && (meant || refusal == nil) {
			continue
		}
		if chosen, err := plain.chooseOwn(s); err == nil {
			return chosen, nil
		}
	}
	return chosen, refusal
}

// isWhole reports whether s names all knobs, and no others. Those of whole rows may be missing, as they came without a tier.
func (c *Compiler) isWhole(s space.Schedule) bool {
	resolved, err := c.space.Resolve(s)
	wanted := len(c.space.Knobs())
	for _, k := range c.kernels {
		if _, named := resolved[k.toggleName()]; k.toggle == rowsToggle && !named {
			wanted -= 1 + len(k.pieces[0].choices)
		}
	}
	return err == nil && len(resolved) == wanted
}

// choice is a complete, legal schedule.
type choice struct {
	by          *Compiler // whose kernels it is for
	schedule    space.Schedule
	kernels     []*kernelKnobs // those that run, in order
	configs     []schedule.Config
	carried     []*ir.Buffer
	registerize bool
}

func (c *Compiler) chooseOwn(partial space.Schedule) (choice, error) {
	resolved, err := c.space.Resolve(partial)
	if err != nil {
		return choice{}, &IllegalError{err.Error()}
	}
	chosen := choice{by: c, schedule: c.Default()}
	for _, k := range c.kernels {
		for _, part := range k.withPieces() {
			part.followSwitches(chosen.schedule, resolved)
		}
		k.clearTheWay(chosen.schedule, resolved)
	}
	maps.Copy(chosen.schedule, resolved)
	chosen.registerize = chosen.schedule[registerizeKnob].Bool()
	for _, k := range c.kernels {
		if err := k.settleToggle(chosen.schedule, resolved); err != nil {
			return choice{}, err
		}
		if k.inPieces(chosen.schedule) {
			chosen.carried = append(chosen.carried, k.carried...)
		}
	}
	chosen.kernels = c.running(chosen.schedule)
	for _, k := range chosen.kernels {
		config, err := k.makeRoom(chosen.schedule, resolved)
		if err != nil {
			return choice{}, err
		}
		chosen.configs = append(chosen.configs, config)
	}
	return chosen, nil
}

func (c *Compiler) running(s space.Schedule) (kernels []*kernelKnobs) {
	for _, k := range c.kernels {
		running, _ := k.sides(s)
		kernels = append(kernels, running...)
	}
	return kernels
}

// followSwitches changes the defaults in s if given turns on tensor cores or a turned tile, as the usual ones do not suit those.
func (k *kernelKnobs) followSwitches(s, given space.Schedule) {
	on := func(knob schedule.Knob) bool { return given[k.name(knob)] == space.Bool(true) }
	switch {
	case on(schedule.TurnY) && !on(schedule.TensorCores):
		k.spell(s, k.turned)
	case !on(schedule.TensorCores):
	case on(schedule.Stagger):
		k.spell(s, k.staggered)
	case on(schedule.WarpGroups):
		k.spell(s, k.variant)
	default:
		k.spell(s, k.alternative)
	}
}

// clearTheWay changes the defaults in s that would cancel a given switch.
func (k *kernelKnobs) clearTheWay(s, given space.Schedule) {
	if _, offered := s[k.name(schedule.Keep)]; offered && given[k.name(schedule.OneSweep)].Bool() {
		s[k.name(schedule.Keep)] = space.Bool(false)
	}
	if given[k.name(schedule.Sort)].Bool() {
		s[k.name(schedule.BlockK)] = space.Int(k.plan.K().Size)
	}
}

// makeRoom is configure, but the defaults in s give way to the given knobs: those that crowd them are halved, in turn, until they fit.
func (k *kernelKnobs) makeRoom(s, given space.Schedule) (schedule.Config, error) {
	config, err := k.read(s)
	if err != nil {
		return config, err
	}
	refusal := k.check(config, s)
	if _, fixed := given[k.name(schedule.Vector)]; !fixed && !k.plan.GPU && config[schedule.ThreadX]%config[schedule.Vector] != 0 {
		config[schedule.Vector] = config[schedule.ThreadX] & -config[schedule.ThreadX]
		s[k.name(schedule.Vector)] = space.Int(config[schedule.Vector])
	}
	for shrunk := true; shrunk; {
		shrunk = false
		for _, knob := range k.offered(k.plan.Shrinkable()) {
			if _, fixed := given[k.name(knob)]; !fixed && config[knob] > knob.Describe().Min && k.crowds(knob, config) {
				config[knob] /= 2
				s[k.name(knob)], shrunk = encode(knob, config[knob]), true
			}
		}
	}
	if k.check(config, s) != nil {
		return config, refusal // it names the defaults as they were
	}
	return config, nil
}

// crowds reports whether a knob has a part in a limit, or in advice about room, that config breaks.
func (k *kernelKnobs) crowds(knob schedule.Knob, config schedule.Config) bool {
	return slices.ContainsFunc(k.rules, func(r schedule.Rule) bool {
		return (!r.Advice || r.Room) && slices.Contains(r.Knobs, knob) && !r.Holds(config)
	})
}

func (k *kernelKnobs) configure(s space.Schedule) (schedule.Config, error) {
	config, err := k.read(s)
	if err != nil {
		return config, err
	}
	return config, k.check(config, s)
}

func (k *kernelKnobs) read(s space.Schedule) (schedule.Config, error) {
	config := k.fallback
	for _, choice := range k.choices {
		name := k.name(choice.Knob)
		var ok bool
		if config[choice.Knob], ok = decode(choice.Knob, s[name]); !ok {
			return config, &IllegalError{fmt.Sprintf("%s=%s: use %s", name, s[name], legalValues(choice.Knob))}
		}
	}
	return config, nil
}

// check names the first limit that config breaks, with the values in s that it was read from.
func (k *kernelKnobs) check(config schedule.Config, s space.Schedule) error {
	for _, rule := range k.rules {
		if !rule.Advice && !rule.Holds(config) {
			blamed := space.Schedule{}
			for _, knob := range k.offered(rule.Knobs) {
				blamed[k.name(knob)] = s[k.name(knob)]
			}
			return &IllegalError{fmt.Sprintf("%s breaks the rule that %s: change one of these knobs", blamed, rule.Name)}
		}
	}
	return nil
}

// Features describes a complete schedule to a search's model: how evenly its blocks
// fill the machine, occupancy, register tile, vector width, shared memory and bytes moved,
// summed over the kernels. It takes microseconds, and is nil for an illegal schedule.
func (c *Compiler) Features(s space.Schedule) (features []float64) {
	if _, err := c.space.Resolve(s); err != nil {
		for plain := range c.Plainer() {
			if _, err = plain.space.Resolve(s); err == nil {
				return plain.Features(s)
			}
		}
		return nil
	}
	for _, k := range c.running(s) {
		config, err := k.configure(s)
		if err != nil {
			return nil
		}
		for i, value := range k.plan.Features(config) {
			if i == len(features) {
				features = append(features, 0)
			}
			features[i] += value
		}
	}
	return features
}
