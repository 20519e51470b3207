package compiler

import (
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/nest"
	"github.com/autotune/autotune/compiler/internal/passes"
	"github.com/autotune/autotune/compiler/internal/schedule"
	"github.com/autotune/autotune/space"
)

// Options say what a graph is compiled for.
type Options struct {
	Target Target
	// Symbolic leaves sizes as arguments, so that one program serves many shapes.
	// The graph's sizes then only guide the choice of knobs.
	Symbolic bool
	// Deterministic rules out schedules whose result can differ between runs.
	Deterministic bool
	// OfferCuts gives the cut knob to every kernel of several sweeps, however short, and repack to every product that can have it,
	// so that they can be checked at small sizes.
	OfferCuts bool
	// AlwaysProbe likewise gives a GPU's masked attention the "probe" shortcut, however few its queries.
	AlwaysProbe bool
	// OfferSwathes likewise gives every product of a GPU the swathe knob. A swathe that would have all rows is then two blocks high.
	OfferSwathes bool
}

// Compiler lowers the schedules of one graph. It is immutable, so goroutines may share it.
type Compiler struct {
	graph   *graph.Graph
	target  Target
	fused   *fuse.Program
	kernels []*kernelKnobs
	space   *space.Space
	// plainer makes the compiler of the tier below, which choose turns to. That of the graph as written has none.
	plainer func() (*Compiler, error)
}

// IllegalError says why a schedule cannot be lowered. Any other error from lowering is a bug.
type IllegalError struct{ Reason string }

func (e *IllegalError) Error() string { return "illegal schedule: " + e.Reason }

// New cuts g into kernels and derives their knobs. Later edits to g do not affect the result.
func New(g *graph.Graph, options Options) (*Compiler, error) {
	if err := g.Validate(); err != nil {
		return nil, err
	}
	if _, err := ParseTarget(options.Target.String()); err != nil && options.Target.MaxThreads == 0 {
		return nil, err
	}
	g, _ = g.Copy()
	return plan(g, options, fuse.Highest)
}

func plan(g *graph.Graph, options Options, tier fuse.Tier) (*Compiler, error) {
	machine := options.Target.machine()
	machine.Deterministic, machine.AlwaysProbe, machine.OfferSwathes = options.Deterministic, options.AlwaysProbe, options.OfferSwathes
	fused := fuse.Segment(g, fuse.Options{Symbolic: options.Symbolic, Tier: tier, CPU: !machine.GPU, FastF64: machine.FastF64(), Lanes: machine.VectorBytes / 4})
	c := &Compiler{graph: g, target: options.Target, fused: fused}
	if tier > fuse.AsWritten {
		c.plainer = sync.OnceValues(func() (*Compiler, error) { return plan(g, options, tier-1) })
	}
	for i, k := range c.fused.Kernels {
		knobs := newKernelKnobs(kernelPrefix(i), schedule.Analyse(c.fused, k, machine))
		knobs.offerPieces(options.OfferCuts)
		c.kernels = append(c.kernels, knobs)
	}
	var err error
	if c.space, err = c.newSpace(); err != nil {
		return nil, fmt.Errorf("no schedule of %s fits %s: %w", g.Name(), c.target, err)
	}
	return c, nil
}

// Space holds the schedules worth trying. Lower also takes legal values that it does not list.
func (c *Compiler) Space() *space.Space { return c.space }

// AsWritten is the compiler of the same graph with none of the rearrangements that change its knobs, such as fused attention.
// Its kernels are usually slower. Lower turns to it for a schedule that is legal only there.
func (c *Compiler) AsWritten() (*Compiler, error) {
	if c.plainer == nil {
		return c, nil
	}
	next, err := c.plainer()
	if err != nil {
		return nil, err
	}
	return next.AsWritten()
}

// Plainer yields compilers of the same graph with ever fewer of those rearrangements, down to AsWritten. Lower tries them in this order.
func (c *Compiler) Plainer() iter.Seq[*Compiler] {
	return func(yield func(*Compiler) bool) {
		for next := c; next.plainer != nil; {
			var err error
			if next, err = next.plainer(); err != nil || !yield(next) {
				return
			}
		}
	}
}

// Shortcuts lists the rearrangements in use that small sizes do not get: "columns", "demand", "fields", "flat", "image", "interior", "mask factor", "moments", "nested", "parts", "planes", "probe",
// "regions", "rows", "scan", "scatter", "shared columns", "shared outputs", "shared totals", "steps", "summands", "table", "terms", "transpose", "triangle", "unmerged", "weights" and "window".
// A check at other sizes says little of these kernels unless it has them too.
func (c *Compiler) Shortcuts() []string {
	used := maps.Clone(c.fused.Shortcuts)
	for _, k := range c.kernels {
		if k.plan.Flat() {
			used["flat"] = true
		}
		if k.plan.Mask != nil && k.plan.Scores == nil {
			used["triangle"] = true
		}
		if k.plan.Scores != nil && k.plan.Totalling != nil {
			used["probe"] = true
		}
		if k.plan.Margins != nil {
			used["interior"] = true
		}
	}
	return slices.Sorted(maps.Keys(used))
}

// Lower turns a schedule into source. Knobs that it leaves out take their defaults.
func (c *Compiler) Lower(s space.Schedule) (*Program, error) {
	chosen, err := c.choose(s)
	if err != nil {
		return nil, err
	}
	m, err := chosen.lower(nil)
	if err != nil {
		return nil, err
	}
	return chosen.by.assemble(m)
}

// lower runs the pipeline, and shows the IR to observe after each step.
func (chosen choice) lower(observe func(step string, m *ir.Module) error) (*ir.Module, error) {
	return runPasses(chosen.by.target, chosen.registerize, chosen.nests, observe)
}

func (chosen choice) nests() *ir.Module {
	fused := chosen.by.fused
	m := &ir.Module{Name: fused.Name, Params: fused.Params()}
	for _, b := range slices.Concat(fused.Temporaries, chosen.carried) {
		m.Body = append(m.Body, &ir.Alloc{Buffer: b})
	}
	for i, k := range chosen.kernels {
		m.Body = append(m.Body, passes.Unnest(nest.Build(k.plan, chosen.configs[i]))...)
	}
	return m
}

func (t Target) machine() schedule.Machine {
	m := schedule.Machine{GPU: t.IsCUDA(), Processors: int64(max(t.Processors, 1)), MaxSharedBytes: t.MaxSharedBytes}
	if m.GPU {
		m.Capability, _ = strconv.Atoi(strings.TrimPrefix(t.Arch, "sm_"))
		m.VectorBytes, m.MaxThreads, m.MaxBlocks, m.MaxParts = 16, int64(t.MaxThreads), t.MaxGrid[0], t.MaxGrid[1]
	} else {
		m.X86 = t.Arch != "neon"
		m.VectorBytes, m.VectorRegisters = int64(vectorUnits[t.Arch].bytes), int64(vectorUnits[t.Arch].registers)
	}
	return m
}
