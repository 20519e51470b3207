package compiler

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/internal/schedule"
	"github.com/autotune/autotune/space"
)

// cutKnob chooses between a kernel and its pieces, which have a sweep each.
const cutKnob = "cut"

// offerCut gives k its pieces. Their knobs are named as in s2.block_x.
func (k *kernelKnobs) offerCut() {
	program := k.plan.Program
	pieces, carried := program.Cut(k.plan.Kernel)
	for i, piece := range pieces {
		k.pieces = append(k.pieces, newKernelKnobs(fmt.Sprintf("%ss%d.", k.prefix, i+1), schedule.Analyse(program, piece, k.plan.Machine)))
	}
	k.carried = carried
}

func (k *kernelKnobs) cutName() string { return k.prefix + cutKnob }

func (k *kernelKnobs) isCut(s space.Schedule) bool { return k.pieces != nil && s[k.cutName()].Bool() }

// withPieces is k and then its pieces, if it has any.
func (k *kernelKnobs) withPieces() []*kernelKnobs { return append([]*kernelKnobs{k}, k.pieces...) }

// sides divides withPieces into those that run under s and those that do not.
func (k *kernelKnobs) sides(s space.Schedule) (running, idle []*kernelKnobs) {
	if k.isCut(s) {
		return k.pieces, []*kernelKnobs{k}
	}
	return []*kernelKnobs{k}, k.pieces
}

// cutSpace is the cut's knob. Its constraints hold idle knobs at their defaults, so that no two points give the same code by them.
func (k *kernelKnobs) cutSpace() (knob space.Knob, constraints []space.Constraint) {
	for _, part := range k.withPieces() {
		needed := space.Bool(part != k)
		for _, choice := range part.choices {
			name, fallback := part.name(choice.Knob), encode(choice.Knob, part.fallback[choice.Knob])
			constraints = append(constraints, space.Constraint{
				Name: fmt.Sprintf("%s is %s unless %s=%s", name, fallback, k.cutName(), needed), Knobs: []string{k.cutName(), name},
				Holds: func(values []space.Value) bool { return values[0] == needed || values[1] == fallback },
			})
		}
	}
	help := "run each sweep as a kernel of its own, with the knobs that start with s1., s2. and so on"
	return space.Knob{Name: k.cutName(), Help: help, Values: []space.Value{space.Bool(false), space.Bool(true)}}, constraints
}

// settleCut makes the cut in s if given names only the pieces' knobs, and gives idle knobs their defaults.
// A complete schedule, such as one of another size, names those of both sides; to name only idle ones is a slip.
func (k *kernelKnobs) settleCut(s, given space.Schedule) error {
	if k.pieces == nil {
		return nil
	}
	if _, chosen := given[k.cutName()]; !chosen {
		own, piece := firstNamed([]*kernelKnobs{k}, given), firstNamed(k.pieces, given)
		if own != "" && piece != "" {
			return &IllegalError{fmt.Sprintf("%s needs %s=off, and %s needs %[2]s=on: leave one out", own, k.cutName(), piece)}
		}
		s[k.cutName()] = space.Bool(piece != "")
	}
	running, idle := k.sides(s)
	if name := firstNamed(idle, given); name != "" && firstNamed(running, given) == "" {
		return &IllegalError{fmt.Sprintf("%s does nothing with %s=%s: leave one out", name, k.cutName(), s[k.cutName()])}
	}
	for _, part := range idle {
		if _, err := part.read(s); err != nil {
			return err
		}
		part.spell(s, part.fallback)
	}
	return nil
}

// firstNamed is the first knob of kernels that s has, or empty.
func firstNamed(kernels []*kernelKnobs, s space.Schedule) string {
	for _, k := range kernels {
		at := slices.IndexFunc(k.choices, func(choice schedule.Choice) bool {
			_, named := s[k.name(choice.Knob)]
			return named
		})
		if at >= 0 {
			return k.name(k.choices[at].Knob)
		}
	}
	return ""
}
