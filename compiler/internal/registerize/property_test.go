package registerize_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/irtest"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/registerize"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/tensor"
)

// touch is one thread's dealings with an element. A resized buffer is a new one, so they go by name.
type touch struct {
	buffer                string
	offset, block, thread int64
}

type outcome struct {
	buffers map[*ir.Buffer][]byte
	touches map[touch]bool // true if it was written
}

func simulate(m *ir.Module, seed uint64) (outcome, error) {
	rng := rand.New(rand.NewPCG(seed, 1))
	o := outcome{map[*ir.Buffer][]byte{}, map[touch]bool{}}
	scalars := map[*ir.Var]sim.Scalar{}
	for _, p := range m.Params {
		if p.Var != nil {
			scalars[p.Var] = sim.Scalar{Int: rng.Int64N(4)}
			continue
		}
		length, _ := p.Buffer.ConstLen()
		data := tensor.New(p.Buffer.Elem, length)
		for i := range length {
			if p.Buffer.Elem.IsFloat() {
				data.SetFloat(i, rng.NormFloat64())
			} else {
				data.SetInt(i, rng.Int64N(4))
			}
		}
		o.buffers[p.Buffer] = data.Data
	}
	_, err := sim.Run(m, sim.Args{Buffers: o.buffers, Scalars: scalars}, sim.Options{
		Calls: map[string]func([][]byte, []sim.Scalar){"reverse": func(buffers [][]byte, _ []sim.Scalar) { slices.Reverse(buffers[0]) }},
		Trace: func(a sim.Access) {
			t := touch{a.Buffer.Name, a.Offset, a.Block, a.Thread}
			o.touches[t] = o.touches[t] || a.Write
		},
	})
	return o, err
}

// matches runs m and holds it to the original's outcome.
func (want outcome) matches(m *ir.Module, seed uint64) error {
	if err := ircheck.Check(m); err != nil {
		return err
	}
	got, err := simulate(m, seed)
	if err != nil {
		return err
	}
	for b, data := range want.buffers {
		if !bytes.Equal(got.buffers[b], data) {
			return fmt.Errorf("%s ends as %v, not %v", b.Name, got.buffers[b], data)
		}
	}
	for t, written := range got.touches {
		wasWritten, wasTouched := want.touches[t]
		_, seenByOthers := want.touches[touch{t.buffer, t.offset, t.block, t.thread ^ 1}]
		seenByOthers = seenByOthers && slices.Contains([]string{"A", "M", "S"}, t.buffer)
		if !wasTouched || written && !wasWritten && seenByOthers {
			return fmt.Errorf("a new access: %+v, written: %v", t, written)
		}
	}
	return nil
}

func TestR27_AnySubsetKeepsBitsAndTouchesNothingNew(t *testing.T) {
	cases, valid, changed := irtest.Cases(t, 600), 0, 0
	for seed := range uint64(cases) {
		rng := rand.New(rand.NewPCG(seed, 0))
		m := irtest.Parse(t, randomProgram(rng))
		want, err := simulate(m, seed)
		if err != nil {
			continue
		}
		a := analyze(t, m)
		if valid++; len(a.Candidates) > 0 {
			changed++
		}
		some := a.Apply(slices.DeleteFunc(slices.Clone(a.Candidates), func(*registerize.Candidate) bool { return rng.IntN(2) == 0 }))
		rest := analyze(t, some)
		for i, result := range []*ir.Module{a.Apply(a.Candidates), some, rest.Apply(rest.Candidates)} {
			if err := want.matches(result, seed); err != nil {
				t.Fatalf("seed %d, %s: %v\n%s\nbecame\n%s", seed, []string{"all", "some", "some, then all"}[i], err, irtext.Print(m), irtext.Print(result))
			}
		}
	}
	t.Logf("%d programs, %d free of faults, %d of those changed", cases, valid, changed)
	if valid < cases/2 || changed < valid/2 {
		t.Error("too few programs test anything")
	}
}
