package emit

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// intrinsic calls the instruction's helper with the addresses of the operands.
func (p *printer) intrinsic(s *ir.Intrinsic) {
	op := strings.ReplaceAll(ir.Instructions[s.Instruction], "_", "")
	var args []code
	for _, a := range s.Operands {
		args = append(args, prefix("&", p.element(a)))
	}
	switch s.Instruction {
	case ir.CommitCopies, ir.PublishTiles:
		p.line("%s_u32();", op)
	case ir.AwaitCopies, ir.AwaitProducts:
		p.line("%s_u32<%d>();", op, s.Pending)
	case ir.CopyAsync:
		from, present := s.Operands[1], ir.True
		if from.Mask != nil {
			present = from.Mask
		}
		p.line("%s;", p.helper(op, stored(from.Buffer, from.Lanes), append(args, p.expr(present))...))
	case ir.StartProducts:
		if s.Operands[0].Buffer.Elem == graph.I32 {
			p.line("%s;", call(fmt.Sprintf("startbytes_i32x%d%s", s.Operands[0].Lanes, signs(s)), args...))
			return
		}
		name := fmt.Sprintf("%s_%s_f32x%d<%t, %t>", op, s.Operands[1].Buffer.Elem, s.Operands[0].Lanes, s.Transposed[0], s.Transposed[1])
		p.line("%s;", call(name, args...))
	case ir.StartWeighing:
		p.line("%s;", call(fmt.Sprintf("%s_%s_f32x%d<%t>", op, s.Operands[1].Buffer.Elem, s.Operands[0].Lanes, s.Transposed[1]), args...))
	case ir.SplitWeights:
		p.line("%s;", p.helper(op, stored(s.Operands[0].Buffer, 1), args...))
	case ir.StartHalves:
		p.line("%s;", call(fmt.Sprintf("%s_f32x%d<%d>", op, s.Operands[0].Lanes, s.Operands[1].Lanes/4), args...))
	case ir.SwapLanes:
		p.line("%s;", p.helper(op, stored(s.Operands[0].Buffer, 1), append(args, atom(fmt.Sprint(s.Xor)))...))
	case ir.FinishHalves, ir.FinishProducts:
		p.line("%s;", call(fmt.Sprintf("%s_f32<%d>", op, s.Operands[0].Lanes), args...))
	case ir.MultiplyMatrices:
		left, right := s.Operands[1], s.Operands[2]
		switch left.Buffer.Elem {
		case graph.I8, graph.U8:
			p.line("%s;", call("multiplybytes_i32"+signs(s), args...))
		case graph.F32:
			p.line("%s;", p.helper("multiplyhalves", stored(right.Buffer, right.Lanes), args...))
		case graph.F64:
			p.line("%s;", p.helper("multiplydoubles", stored(right.Buffer, right.Lanes), args...))
		default:
			p.line("%s;", p.helper(op, stored(left.Buffer, 1), args...))
		}
	default:
		p.line("%s;", p.helper(op, stored(s.Operands[1].Buffer, 1), args...))
	}
}

// signs tells a product's template which of its factors are signed bytes.
func signs(s *ir.Intrinsic) string {
	return fmt.Sprintf("<%t, %t>", s.Operands[1].Buffer.Elem == graph.I8, s.Operands[2].Buffer.Elem == graph.I8)
}
