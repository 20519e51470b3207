package fuse

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// temporaries gives a flat buffer to each result that crosses a cut.
func (in *inliner) temporaries(groups []*group) map[*stage]*ir.Buffer {
	buffers := map[*stage]*ir.Buffer{}
	for _, g := range groups {
		for _, s := range g.stages {
			for _, read := range s.reads {
				if from := read.producer; from.group != g && buffers[from] == nil {
					buffers[from] = in.temporary(from.name, from.result)
					in.ofGroups[buffers[from]] = from.ofGroups
				}
			}
		}
	}
	return buffers
}

// temporary adds a flat buffer for all elements of shaped.
func (in *inliner) temporary(name string, shaped *ir.Buffer) *ir.Buffer {
	flat := ir.NewBuffer(name, Storable(shaped.Elem), ir.Global, in.tidy(nil, shaped.Len()))
	flat.Dense = true
	in.program.Temporaries = append(in.program.Temporaries, flat)
	return flat
}

// Storable is the element type of a buffer that holds values of type t: an index has no fixed width.
func Storable(t graph.DType) graph.DType {
	if t == graph.Index {
		return graph.I64
	}
	return t
}

// kernel rewrites the stages of g over its outer axes, and sorts them into phases.
func (in *inliner) kernel(g *group, temporaries map[*stage]*ir.Buffer) *Kernel {
	k := &Kernel{Name: g.stages[len(g.stages)-1].name, Outer: g.first().kept}
	if g.first().scans() {
		k.Scan = &g.first().scan
	}
	var reductions, stores, footers []*Phase
	footerOf := map[*footer]*Phase{}
	locals := map[*stage]*ir.Buffer{}
	stages := slices.Clone(g.stages)
	slices.SortStableFunc(stages, func(a, b *stage) int { return cmp.Compare(a.depth, b.depth) })
	level, depth := 0, 0 // reductions[level:] are those of this depth
	for _, s := range stages {
		inner, rewrite := in.relocate(s, k.Outer, locals, temporaries)
		value := rewrite(s.value)
		if s.softmax != nil {
			k.Softmax = s.softmax.mapped(rewrite)
		}
		if s.local != nil {
			locals[s], value = s.local, s.local.At().Load()
		}
		if s.fold != 0 && s.footer != nil {
			locals[s] = ir.NewBuffer(s.name, Storable(value.Type.Elem), ir.Private)
			phase := phaseOver(&stores, 0, inner)
			phase.Columns = append(phase.Columns, Reduction{locals[s], s.fold, in.asElement(value, locals[s])})
			value = locals[s].At().Load()
		} else if s.fold != 0 {
			if s.depth > depth {
				level, depth = len(reductions), s.depth
			}
			if !s.scans() {
				value = in.narrowed(s.fold, value, k.Outer, inner)
			}
			locals[s] = ir.NewBuffer(s.name, Storable(value.Type.Elem), ir.Private)
			phase := phaseOver(&reductions, level, inner)
			phase.Reductions = append(phase.Reductions, Reduction{locals[s], s.fold, in.asElement(value, locals[s])})
			inner, value = nil, locals[s].At().Load()
		}
		if to := in.destination(s, temporaries); to != nil {
			phase := footerOf[s.footer]
			if s.footer == nil {
				phase = phaseOver(&stores, 0, inner)
			} else if phase == nil {
				phase = &Phase{Inner: inner, IsFooter: true}
				footerOf[s.footer], footers = phase, append(footers, phase)
			}
			phase.Stores = append(phase.Stores, Store{To: to.Map(rewrite), Value: in.asElement(value, to.Buffer)})
		}
	}
	if footers != nil { // the sweeps along the rows stay together
		slices.SortStableFunc(stores, func(a, b *Phase) int { return len(b.Inner) - len(a.Inner) })
	}
	k.Phases = slices.Concat(reductions, stores, footers)
	in.invertTotals(k)
	if in.program.Tier >= Sweeps {
		k.storeOnTheWay()
	}
	in.markGaps(k)
	in.markDecays(k)
	return k
}

// asElement is value in the type that a store to b takes.
func (in *inliner) asElement(value *ir.Expr, b *ir.Buffer) *ir.Expr {
	return in.intern(ir.Convert(b.Elem.Computed(), value))
}

func (in *inliner) destination(s *stage, temporaries map[*stage]*ir.Buffer) *ir.Access {
	if b := temporaries[s]; b != nil {
		to := b.At(s.result.At(refsOf(s.kept)...).Offset())
		return &to
	}
	return s.output
}

// phaseOver finds or adds the phase over inner among (*phases)[from:].
func phaseOver(phases *[]*Phase, from int, inner []Axis) *Phase {
	for _, phase := range (*phases)[from:] {
		if slices.Equal(phase.Inner, inner) {
			return phase
		}
	}
	*phases = append(*phases, &Phase{Inner: inner})
	return (*phases)[len(*phases)-1]
}

// relocate returns the inner axes of s, and a function that moves its expressions to the kernel's axes and buffers.
func (in *inliner) relocate(s *stage, outer []Axis, locals, temporaries map[*stage]*ir.Buffer) ([]Axis, func(*ir.Expr) *ir.Expr) {
	renamed := map[*ir.Var]*ir.Expr{}
	for i, v := range s.outer {
		renamed[v] = outer[i].Var.Ref()
	}
	inner := s.reduced
	if s.footer != nil {
		inner, renamed = s.group.first().reduced, s.moved
	} else if extra := slices.DeleteFunc(slices.Clone(s.kept), func(a Axis) bool { return renamed[a.Var] != nil }); len(extra) > 0 {
		inner = in.domain(true, extentsOf(extra))
		for i, a := range extra {
			renamed[a.Var] = inner[i].Var.Ref()
		}
	}
	scope := scopeOf(outer, inner)
	return inner, ir.RewriteShared(func(e *ir.Expr) *ir.Expr {
		if to := renamed[e.Var]; to != nil {
			e = to
		} else if producer := in.byResult[e.Buffer]; locals[producer] != nil {
			e = ir.Convert(e.Type.Elem, locals[producer].At().Load())
		} else if producer != nil {
			from := temporaries[producer].At(in.tidy(scope, e.Access().Offset()))
			from.Mask = e.Mask
			e = ir.Convert(e.Type.Elem, from.Load())
		}
		return in.tidy(scope, e)
	})
}
