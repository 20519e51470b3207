package emit

import (
	"strings"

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
	case ir.CommitCopies:
		p.line("%s_u32();", op)
	case ir.AwaitCopies:
		p.line("%s_u32<%d>();", op, s.Pending)
	case ir.CopyAsync:
		from, present := s.Operands[1], ir.True
		if from.Mask != nil {
			present = from.Mask
		}
		p.line("%s;", p.helper(op, stored(from.Buffer, from.Lanes), append(args, p.expr(present))...))
	default:
		p.line("%s;", p.helper(op, stored(s.Operands[1].Buffer, 1), args...))
	}
}
