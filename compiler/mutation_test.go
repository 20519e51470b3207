package compiler

import (
	"errors"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/verify"
)

// mutation is a right kernel, and a safeguard to take out of it.
type mutation struct {
	name, workload, schedule string
	sizes                    map[string]string
	remove                   func(ir.Stmt) []ir.Stmt
	fault                    sim.Kind
}

// unguard runs the statements under each matching condition unconditionally.
func unguard(match func(*ir.If) bool) func(ir.Stmt) []ir.Stmt {
	return func(s ir.Stmt) []ir.Stmt {
		if guard, ok := s.(*ir.If); ok && guard.Cond.Uses(ir.ThreadX.Var()) && match(guard) {
			return []ir.Stmt{&ir.Block{Body: guard.Then}}
		}
		return []ir.Stmt{s}
	}
}

func writes(memory ir.Memory) func(*ir.If) bool {
	return func(guard *ir.If) bool {
		for b := range ir.Written(guard.Then) {
			if b.Memory == memory {
				return true
			}
		}
		return false
	}
}

var mutations = []mutation{
	{"barrier", "transpose", "stage_x=on", map[string]string{"rows": "64", "cols": "64"}, func(s ir.Stmt) []ir.Stmt {
		if _, ok := s.(*ir.Barrier); ok {
			return nil
		}
		return []ir.Stmt{s}
	}, sim.Race},
	{"mask", "rowsum", "thread_x=96,thread_y=1,vector=1", map[string]string{"rows": "2", "cols": "96"}, unguard(writes(ir.Shared)), sim.Race},
	{"predicate", "rowsum", "thread_x=32,thread_y=1,vector=1", map[string]string{"rows": "2", "cols": "64"}, unguard(writes(ir.Global)), sim.Race},
	{"tail guard", "saxpy", "block_x=96,thread_x=96,vector=1", map[string]string{"n": "1000"}, unguard(writes(ir.Global)), sim.OutOfBounds},
}

func (m mutation) apply(t *testing.T) (*Compiler, *ir.Module) {
	c := compilerFor(t, builtin(t, m.workload, m.sizes), "cuda:sm_90")
	lowered(t, c.graph, "cuda:sm_90", m.schedule) // it is right before the change
	broken := must(c.lowerChecked(parseSchedule(m.schedule)))
	broken.Body = ir.Rewrite(broken.Body, m.remove)
	return c, broken
}

func TestTheSimulatorCatchesADroppedSafeguard(t *testing.T) {
	for _, m := range mutations {
		c, broken := m.apply(t)
		err := moduleAgrees(c, broken, c.graph, probes(t, c.graph, verify.Options{}))
		if fault := (*sim.Fault)(nil); !errors.As(err, &fault) || fault.Kind != m.fault {
			t.Errorf("without its %s, %s gave %v, want a fault of kind %q", m.name, m.workload, err, m.fault)
		}
	}
}
