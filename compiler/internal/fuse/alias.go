package fuse

import (
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// placeAliases points each aliased output at its input. Every read must see the
// original values, so where another point or a later kernel reads the input, the
// result waits in a temporary and a last kernel copies it.
func (in *inliner) placeAliases() {
	p := in.program
	for position, pending := range p.Outputs {
		input, aliased := in.graph.AliasedInput(position)
		if !aliased {
			continue
		}
		target := p.Inputs[input].Buffer
		p.Outputs[position] = target
		if p.storeInPlace(pending, target) {
			continue
		}
		v := in.graph.Inputs()[input]
		axes, index := in.spread(false, in.extents(v.Shape()))
		at := in.tidy(scopeOf(axes), in.offset(v, index))
		p.Temporaries = append(p.Temporaries, pending)
		p.Kernels = append(p.Kernels, in.merged(&Kernel{
			Name: "update_" + target.Name, Outer: axes,
			Phases: []*Phase{{Stores: []Store{{To: target.At(at), Value: in.intern(pending.At(at).Load())}}}},
		}))
	}
}

// storeInPlace redirects the store to pending, if each element of target is read
// from there on only by the point that writes it. An empty output has no store.
func (p *Program) storeInPlace(pending, target *ir.Buffer) bool {
	for i, k := range p.Kernels {
		for _, phase := range k.Phases {
			at := slices.IndexFunc(phase.Stores, func(s Store) bool { return s.To.Buffer == pending })
			if at < 0 {
				continue
			}
			store := &phase.Stores[at]
			if !readOnlyAt(p.Kernels[i:], target, phase, store.To.Index[0]) {
				return false
			}
			store.To.Buffer, store.InPlace = target, true
		}
	}
	return true
}

// readOnlyAt reports whether kernels read b only in the first of them, at index, in writer or in earlier sweeps like it.
func readOnlyAt(kernels []*Kernel, b *ir.Buffer, writer *Phase, index *ir.Expr) bool {
	for i, k := range kernels {
		if slices.ContainsFunc(Loads(k.Softmax.values()...), func(load *ir.Expr) bool { return load.Buffer == b }) {
			return false
		}
		written := slices.Index(k.Phases, writer)
		for number, phase := range k.Phases {
			alike := i == 0 && (number == written || number < written && (len(writer.Inner) > 0 || k.Scan != nil) && slices.Equal(phase.Inner, writer.Inner))
			for _, load := range Loads(phase.Values()...) {
				if load.Buffer == b && (!alike || !ir.Equal(load.Args[0], index)) {
					return false
				}
			}
		}
	}
	return true
}
