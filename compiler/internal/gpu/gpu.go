// Package gpu turns nests of block, thread and lane loops into launches, each of
// which holds the program of one thread.
//
// In the input, all threads of a block run the statements of their loops in step,
// and values in registers cross threads only through an [ir.Collective]. Each
// outermost block loop is one launch. To join several, a schedule wraps them in an
// [ir.Launch], whose extents are then worked out afresh.
//
// The passes run in this order. Those before Launches see the loops:
//
//	Validate    refuses nests that no grid of blocks can run
//	Place       gives every buffer a memory
//	Name        gives every parallel loop a hardware axis
//	CrossTalk   refuses values that cross threads or blocks where nothing can carry them
//	Predicates  restricts the users of a reduction to the threads that hold it
//	Launches    replaces the loops by hardware indices and masks
//	Atomics     makes sums that threads share atomic
//	Collectives spells out reductions and broadcasts
//	Layout      places the shared buffers
//	Barriers    separates conflicting accesses, also to bytes that Layout reuses
//
// A fault of the schedule is a [*RefusalError]; any other error is a bug.
package gpu

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Limits is what a device allows one launch. Extents are in x, y, z order.
type Limits struct {
	Threads     int64 // in a block
	Block, Grid [3]int64
}

// RefusalError says why a nest cannot run on a GPU.
type RefusalError struct {
	Rule     string
	Offender string
	// Path is what encloses the offending loop, from the root down to that loop. It may be empty.
	Path []string
}

func (e *RefusalError) Error() string {
	var text strings.Builder
	text.WriteString(e.Offender + ": " + e.Rule)
	for depth, line := range e.Path {
		text.WriteString("\n" + strings.Repeat("  ", depth+1) + line)
	}
	return text.String()
}

// verdict keeps the first error of a pass, which then runs on and discards its result.
type verdict struct{ err error }

func (v *verdict) fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

func (v *verdict) refuse(offender, rule string, args ...any) {
	v.fail(&RefusalError{Rule: fmt.Sprintf(rule, args...), Offender: offender})
}

// result is m with a new body, unless the pass has failed.
func (v *verdict) result(m *ir.Module, body []ir.Stmt) (*ir.Module, error) {
	if v.err != nil {
		return nil, v.err
	}
	return &ir.Module{Name: m.Name, Params: m.Params, Body: body}, nil
}

var loopKinds = [...]string{
	ir.Serial: "serial", ir.Unrolled: "unrolled", ir.Vector: "vector",
	ir.BlockLoop: "block", ir.ThreadLoop: "thread", ir.LaneLoop: "lane",
}

// describe names a statement in the schedule's own words.
func describe(s ir.Stmt) string {
	switch s := s.(type) {
	case *ir.For:
		return loopKinds[s.Kind] + " loop " + s.Var.Name
	case *ir.Alloc:
		return "allocation " + s.Buffer.Name
	case *ir.Block:
		return "producer " + s.Producer
	case *ir.Let:
		return "binding " + s.Var.Name
	case *ir.Store:
		return "store to " + s.To.Buffer.Name
	case *ir.AtomicAdd:
		return "atomic add to " + s.To.Buffer.Name
	case *ir.Collective:
		if isBroadcast(s) {
			return "broadcast to " + s.Parts[0].To.Buffer.Name
		}
		return "reduction into " + s.Parts[0].To.Buffer.Name
	case *ir.Launch:
		return "launch " + s.Name
	case *ir.If:
		return "condition"
	}
	return "statement"
}
