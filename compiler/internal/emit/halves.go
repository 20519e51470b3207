package emit

import (
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

var roundings = map[graph.DType]ir.Op{graph.F16: ir.RoundF16, graph.BF16: ir.RoundBF16}

// toHalves is value as the 16-bit memory holds it, with no more rounding than it needs.
func (p *printer) toHalves(memory ir.Type, value *ir.Expr) code {
	switch {
	case value.Op == roundings[memory.Elem]:
		return p.toHalves(memory, value.Args[0])
	case p.target.cuda():
	case value.Op == ir.Load && value.Buffer.Elem == memory.Elem && isPlainVector(value.Access()):
		return p.transfer(value.Access(), [2]string{"load"})
	case memory.Elem == graph.BF16 && p.exactness().holds(value):
		return p.helper("upper", memory, p.expr(value))
	}
	return p.helper("narrow", memory, p.expr(value))
}

func isPlainVector(a ir.Access) bool {
	return a.Lanes > 1 && a.Mask == nil && !a.Scattered() && a.Buffer.Memory != ir.Register
}

// exactness tells which f32 values of a kernel bf16 holds exactly, as it does those that are only moved or compared.
type exactness struct {
	// exact has the variables, and the kernel's own buffers, that hold nothing else.
	exact map[any]bool
}

func (p *printer) exactness() *exactness {
	if p.inBF16 == nil {
		p.inBF16 = newExactness(p.launch.Body)
	}
	return p.inBF16
}

// newExactness trusts every holder at first, as a running maximum is made from itself.
func newExactness(body []ir.Stmt) *exactness {
	x := &exactness{map[any]bool{}}
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Let:
			x.exact[s.Var] = true
		case *ir.Alloc:
			x.exact[s.Buffer] = true
		}
		return true
	})
	for before := -1; before != len(x.exact); {
		before = len(x.exact)
		ir.Walk(body, x.distrust)
	}
	return x
}

func (x *exactness) distrust(s ir.Stmt) bool {
	switch s := s.(type) {
	case *ir.Let:
		if !x.holds(s.Value) {
			delete(x.exact, s.Var)
		}
	case *ir.Store:
		if !x.holds(s.Value) {
			delete(x.exact, s.To.Buffer)
		}
	case *ir.AtomicAdd:
		delete(x.exact, s.To.Buffer)
	}
	return true
}

func (x *exactness) holds(e *ir.Expr) bool {
	all := func(args []*ir.Expr) bool {
		return !slices.ContainsFunc(args, func(arg *ir.Expr) bool { return !x.holds(arg) })
	}
	if e.Type.Elem != graph.F32 {
		return false
	}
	switch e.Op {
	case ir.RoundBF16:
		return true
	case ir.Const:
		return math.IsNaN(e.Float) || tensor.Round(graph.BF16, e.Float) == e.Float
	case ir.Cast:
		return e.Args[0].Type.Elem.Bytes() == 1
	case ir.Ref:
		return x.exact[e.Var]
	case ir.Load:
		return e.Buffer.Elem == graph.BF16 || x.exact[e.Buffer]
	case ir.Select:
		return all(e.Args[1:])
	case ir.Permute, ir.Funnel:
		return all(e.Args[:2])
	case ir.Min, ir.Max, ir.FoldMin, ir.FoldMax, ir.Neg, ir.Abs, ir.Pin, ir.Splat, ir.Pack, ir.Lane:
		return all(e.Args)
	}
	return false
}
