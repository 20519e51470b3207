package compiler

import (
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/schedule"
	"github.com/autotune/autotune/space"
)

// toggle is a knob that chooses between a kernel and pieces that do its work, with knobs of their own.
type toggle struct{ name, help string }

var (
	cutToggle    = toggle{"cut", "run each sweep as a kernel of its own, with the knobs that start with s1., s2. and so on"}
	rowsToggle   = toggle{"whole_rows", "each lane (CUDA: thread) takes a short row of its own, with the knobs that start with rows."}
	repackToggle = toggle{"repack", "first copy operands so that they lie along the reduced axis, with the knobs that start with r1., r2. and so on"}
)

// offerPieces gives k its pieces, if it may gain by any.
func (k *kernelKnobs) offerPieces(allCuts bool) {
	if k.plan.GainsByCut() || allCuts && k.plan.Normalises() {
		pieces, carried := k.plan.Program.Cut(k.plan.Kernel)
		k.offerNumbered(cutToggle, "s", pieces, carried)
	} else if repacked := k.plan.Kernel.Repacked; k.plan.GainsByRepacking() || allCuts && repacked != nil {
		k.offerNumbered(repackToggle, "r", repacked.Kernels, repacked.Copies)
	} else if plan := k.plan.WholeRows(); plan != nil {
		k.toggle, k.pieces = rowsToggle, []*kernelKnobs{newKernelKnobs(k.prefix+"rows.", plan)}
	}
}

// offerNumbered names the knobs of the pieces by a letter and a number, as in s2.block_x.
func (k *kernelKnobs) offerNumbered(by toggle, letter string, pieces []*fuse.Kernel, carried []*ir.Buffer) {
	for i, piece := range pieces {
		k.pieces = append(k.pieces, newKernelKnobs(fmt.Sprintf("%s%s%d.", k.prefix, letter, i+1), schedule.Analyse(k.plan.Program, piece, k.plan.Machine)))
	}
	k.toggle, k.carried = by, carried
}

func (k *kernelKnobs) toggleName() string { return k.prefix + k.toggle.name }

func (k *kernelKnobs) inPieces(s space.Schedule) bool {
	return k.pieces != nil && s[k.toggleName()].Bool()
}

// withPieces is k and then its pieces, if it has any.
func (k *kernelKnobs) withPieces() []*kernelKnobs { return append([]*kernelKnobs{k}, k.pieces...) }

// sides divides withPieces into those that run under s and those that do not.
func (k *kernelKnobs) sides(s space.Schedule) (running, idle []*kernelKnobs) {
	if k.inPieces(s) {
		return k.pieces, []*kernelKnobs{k}
	}
	return []*kernelKnobs{k}, k.pieces
}

// toggleSpace is the toggle's knob. Its constraints hold idle knobs at their defaults, so that no two points give the same code by them.
func (k *kernelKnobs) toggleSpace() (knob space.Knob, constraints []space.Constraint) {
	for _, part := range k.withPieces() {
		needed := space.Bool(part != k)
		for _, choice := range part.choices {
			name, fallback := part.name(choice.Knob), encode(choice.Knob, part.fallback[choice.Knob])
			constraints = append(constraints, space.Constraint{
				Name: fmt.Sprintf("%s is %s unless %s=%s", name, fallback, k.toggleName(), needed), Knobs: []string{k.toggleName(), name},
				Holds: func(values []space.Value) bool { return values[0] == needed || values[1] == fallback },
			})
		}
	}
	return space.Knob{Name: k.toggleName(), Help: k.toggle.help, Values: []space.Value{space.Bool(false), space.Bool(true)}}, constraints
}

// settleToggle turns the toggle on in s if given names only the pieces' knobs, and gives idle knobs their defaults.
// A complete schedule, such as one of another size, names those of both sides; to name only idle ones is a slip.
func (k *kernelKnobs) settleToggle(s, given space.Schedule) error {
	if k.pieces == nil {
		return nil
	}
	if _, chosen := given[k.toggleName()]; !chosen {
		own, piece := firstNamed([]*kernelKnobs{k}, given), firstNamed(k.pieces, given)
		if own != "" && piece != "" {
			return &IllegalError{fmt.Sprintf("%s needs %s=off, and %s needs %[2]s=on: leave one out", own, k.toggleName(), piece)}
		}
		s[k.toggleName()] = space.Bool(piece != "")
	}
	running, idle := k.sides(s)
	if name := firstNamed(idle, given); name != "" && firstNamed(running, given) == "" {
		return &IllegalError{fmt.Sprintf("%s does nothing with %s=%s: leave one out", name, k.toggleName(), s[k.toggleName()])}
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
