package compiler

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/internal/schedule"
	"github.com/autotune/autotune/space"
)

// registerizeKnob is the one knob that all kernels share.
const registerizeKnob = "registerize"

// kernelKnobs names the choices of one kernel: plainly for the first, and as k2.block_x for the second.
type kernelKnobs struct {
	plan        *schedule.Plan
	prefix      string
	choices     []schedule.Choice
	rules       []schedule.Rule
	fallback    schedule.Config
	alternative schedule.Config
}

func newKernelKnobs(position int, plan *schedule.Plan) *kernelKnobs {
	k := &kernelKnobs{plan: plan, rules: plan.Rules(), fallback: plan.Default(), alternative: plan.Alternative()}
	k.choices = plan.Choices(k.fallback, k.alternative)
	if position > 0 {
		k.prefix = fmt.Sprintf("k%d.", position+1)
	}
	return k
}

func (k *kernelKnobs) name(knob schedule.Knob) string { return k.prefix + knob.Describe().Name }

// offered keeps those of knobs that the kernel has.
func (k *kernelKnobs) offered(knobs []schedule.Knob) (kept []schedule.Knob) {
	for _, choice := range k.choices {
		if slices.Contains(knobs, choice.Knob) {
			kept = append(kept, choice.Knob)
		}
	}
	return kept
}

func encode(knob schedule.Knob, n int64) space.Value {
	switch d := knob.Describe(); {
	case d.Switch:
		return space.Bool(n != 0)
	case d.Labels != nil:
		return space.Text(d.Labels[n])
	}
	return space.Int(n)
}

// decode undoes encode; ok is false for a value that the knob can never take.
func decode(knob schedule.Knob, v space.Value) (n int64, ok bool) {
	d := knob.Describe()
	if n = v.Int(); d.Labels != nil {
		n = int64(slices.Index(d.Labels, v.String()))
	}
	return n, n >= d.Min && n <= d.Max && encode(knob, n) == v
}

func (c *Compiler) newSpace() (*space.Space, error) {
	var knobs []space.Knob
	var constraints []space.Constraint
	for _, k := range c.kernels {
		for _, choice := range k.choices {
			knob := space.Knob{Name: k.name(choice.Knob), Help: choice.Knob.Describe().Help}
			for _, n := range choice.Values {
				knob.Values = append(knob.Values, encode(choice.Knob, n))
			}
			knobs = append(knobs, knob)
			constraints = append(constraints, k.constraint(schedule.Rule{
				Name: choice.Knob.Describe().Name + " is " + legalValues(choice.Knob), Knobs: []schedule.Knob{choice.Knob},
				Holds: func(schedule.Config) bool { return true },
			}))
		}
		for _, rule := range k.rules {
			if constraint := k.constraint(rule); len(constraint.Knobs) > 0 {
				constraints = append(constraints, constraint)
			}
		}
	}
	knobs = append(knobs, space.Knob{Name: registerizeKnob, Help: "keep elements that are accessed repeatedly in local variables",
		Values: []space.Value{space.Bool(false), space.Bool(true)}})
	return space.New(knobs, constraints)
}

func (k *kernelKnobs) constraint(rule schedule.Rule) space.Constraint {
	knobs := k.offered(rule.Knobs)
	constraint := space.Constraint{Name: k.prefix + rule.Name, Holds: func(values []space.Value) bool {
		config := k.fallback
		for i, knob := range knobs {
			var ok bool
			if config[knob], ok = decode(knob, values[i]); !ok {
				return false
			}
		}
		return rule.Holds(config)
	}}
	for _, knob := range knobs {
		constraint.Knobs = append(constraint.Knobs, k.name(knob))
	}
	return constraint
}

func legalValues(knob schedule.Knob) string {
	switch d := knob.Describe(); {
	case d.Switch:
		return "on or off"
	case d.Labels != nil:
		return "one of " + strings.Join(d.Labels, ", ")
	default:
		return fmt.Sprintf("a whole number from %d to %d", d.Min, d.Max)
	}
}

// Default is the schedule that the rules pick with no measurement.
func (c *Compiler) Default() space.Schedule {
	return c.spell(func(k *kernelKnobs) schedule.Config { return k.fallback })
}

// Alternatives are what the rules would pick for other kinds of core with the target's instructions. A search does
// well to try them first, as they can be twice as fast as Default and many moves away from it. All are in the Space.
func (c *Compiler) Alternatives() []space.Schedule {
	other := c.spell(func(k *kernelKnobs) schedule.Config { return k.alternative })
	if maps.Equal(other, c.Default()) || c.space.Check(other) != nil {
		return nil
	}
	return []space.Schedule{other}
}

func (c *Compiler) spell(configOf func(*kernelKnobs) schedule.Config) space.Schedule {
	s := space.Schedule{registerizeKnob: space.Bool(true)}
	for _, k := range c.kernels {
		config := configOf(k)
		for _, choice := range k.choices {
			s[k.name(choice.Knob)] = encode(choice.Knob, config[choice.Knob])
		}
	}
	return s
}

// Complete gives the knobs that partial leaves out their defaults. The error is an *IllegalError.
func (c *Compiler) Complete(partial space.Schedule) (space.Schedule, error) {
	chosen, err := c.choose(partial)
	return chosen.schedule, err
}

// choice is a complete, legal schedule.
type choice struct {
	schedule    space.Schedule
	configs     []schedule.Config
	registerize bool
}

func (c *Compiler) choose(partial space.Schedule) (choice, error) {
	resolved, err := c.space.Resolve(partial)
	if err != nil {
		return choice{}, &IllegalError{err.Error()}
	}
	chosen := choice{schedule: c.Default()}
	maps.Copy(chosen.schedule, resolved)
	chosen.registerize = chosen.schedule[registerizeKnob].Bool()
	for _, k := range c.kernels {
		config, err := k.makeRoom(chosen.schedule, resolved)
		if err != nil {
			return choice{}, err
		}
		chosen.configs = append(chosen.configs, config)
	}
	return chosen, nil
}

// makeRoom is configure, but the defaults in s give way to the given knobs: those that crowd them are halved, in turn, until they fit.
func (k *kernelKnobs) makeRoom(s, given space.Schedule) (schedule.Config, error) {
	config, err := k.read(s)
	if err != nil {
		return config, err
	}
	refusal := k.check(config, s)
	if _, fixed := given[k.name(schedule.Vector)]; !fixed && !k.plan.GPU && config[schedule.ThreadX] < config[schedule.Vector] {
		config[schedule.Vector] = config[schedule.ThreadX]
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
	for _, k := range c.kernels {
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
