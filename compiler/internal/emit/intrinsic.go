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
		if left.Buffer.Elem == graph.F32 {
			p.line("%s;", p.helper("multiplyhalves", stored(right.Buffer, right.Lanes), args...))
			return
		}
		fallthrough
	default:
		p.line("%s;", p.helper(op, stored(s.Operands[1].Buffer, 1), args...))
	}
}
