package compiler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/internal/ir"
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
	variant     schedule.Config
	staggered   schedule.Config
	turned      schedule.Config

	toggle  toggle         // if it has pieces
	pieces  []*kernelKnobs // what runs in its place if that is on
	carried []*ir.Buffer   // the temporaries between those
}

func kernelPrefix(position int) string {
	if position == 0 {
		return ""
	}
	return fmt.Sprintf("k%d.", position+1)
}

func newKernelKnobs(prefix string, plan *schedule.Plan) *kernelKnobs {
	k := &kernelKnobs{plan: plan, prefix: prefix, rules: plan.Rules(), fallback: plan.Default(), alternative: plan.Alternative()}
	k.variant = plan.Variant(k.fallback, k.alternative)
	k.staggered, k.turned = plan.Staggered(k.variant), plan.Turned(k.fallback)
	k.choices = plan.Choices(k.fallback, k.alternative, k.variant, k.staggered, k.turned)
	return k
}

func (k *kernelKnobs) name(knob schedule.Knob) string { return k.prefix + k.plan.Describe(knob).Name }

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
		for _, part := range k.withPieces() {
			own, rules := part.space()
			knobs, constraints = append(knobs, own...), append(constraints, rules...)
			if part == k && k.pieces != nil {
				toggle, ties := k.toggleSpace()
				knobs, constraints = append(knobs, toggle), append(constraints, ties...)
			}
		}
	}
	knobs = append(knobs, space.Knob{Name: registerizeKnob, Help: "keep elements that are accessed repeatedly in local variables",
		Values: []space.Value{space.Bool(false), space.Bool(true)}})
	return space.New(knobs, constraints)
}

func (k *kernelKnobs) space() (knobs []space.Knob, constraints []space.Constraint) {
	for _, choice := range k.choices {
		knob := space.Knob{Name: k.name(choice.Knob), Help: k.plan.Describe(choice.Knob).Help}
		for _, n := range choice.Values {
			knob.Values = append(knob.Values, encode(choice.Knob, n))
		}
		knobs = append(knobs, knob)
		constraints = append(constraints, k.constraint(schedule.Rule{
			Name: k.plan.Describe(choice.Knob).Name + " is " + legalValues(choice.Knob), Knobs: []schedule.Knob{choice.Knob},
			Holds: func(schedule.Config) bool { return true },
		}))
	}
	for _, rule := range k.rules {
		if constraint := k.constraint(rule); len(constraint.Knobs) > 0 {
			constraints = append(constraints, constraint)
		}
	}
	return knobs, constraints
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
