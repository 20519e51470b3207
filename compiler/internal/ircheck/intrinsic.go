package ircheck

import (
	"fmt"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

func (c *checker) intrinsic(s *ir.Intrinsic) error {
	for i, a := range s.Operands {
		if s.Instruction == ir.CopyAsync && i == 1 && a.Mask != nil {
			if err := c.typed(a.Mask, ir.BoolType, "the mask of a copy"); err != nil {
				return err
			}
			a.Mask = nil
		}
		if err := first(c.access(a), require(a.Mask == nil && !a.Scattered(), "an intrinsic takes neighbouring elements, unmasked")); err != nil {
			return err
		}
	}
	if !operandsFit(s) {
		return fmt.Errorf("the operands of %s have the wrong number, memory, type or lanes", ir.Instructions[s.Instruction])
	}
	return nil
}

func operandsFit(s *ir.Intrinsic) bool {
	operands := s.Operands
	is := func(i int, memory ir.Memory, elem graph.DType, lanes int) bool {
		return operands[i].Buffer.Memory == memory && operands[i].Buffer.Elem == elem && operands[i].Lanes == lanes
	}
	if len(operands) == 1 {
		return s.Instruction == ir.FinishProducts && is(0, ir.Private, graph.F32, operands[0].Lanes)
	}
	if len(operands) == 0 {
		return s.Pending >= 0 && (s.Instruction.Awaits() || s.Instruction == ir.CommitCopies || s.Instruction == ir.PublishTiles)
	}
	elem, lanes := operands[1].Buffer.Elem, operands[1].Lanes
	half, bytes := elem != elem.Computed(), lanes*elem.Bytes()
	isByte := func(i int) bool { return operands[i].Buffer.Elem == graph.I8 || operands[i].Buffer.Elem == graph.U8 }
	switch s.Instruction {
	case ir.CopyAsync:
		return len(operands) == 2 && is(0, ir.Shared, elem, lanes) && is(1, ir.Global, elem, lanes) && (bytes == 4 || bytes == 8 || bytes == 16)
	case ir.LoadMatrices, ir.LoadTransposed:
		return len(operands) == 2 && (half || isByte(1) && s.Instruction == ir.LoadMatrices) && bytes == 16 && is(0, ir.Private, elem, lanes) && is(1, ir.Shared, elem, lanes)
	case ir.MultiplyMatrices:
		if len(operands) != 3 {
			return false
		}
		right := operands[2].Buffer.Elem
		if !is(1, ir.Private, elem, lanes) || !is(2, ir.Private, right, lanes/2) {
			return false
		}
		if isByte(1) {
			return is(0, ir.Private, graph.I32, 4) && isByte(2) && lanes == 16
		}
		return is(0, ir.Private, right.Computed(), 4) && right.IsFloat() && (elem == right || elem == right.Computed()) && (lanes == 8 || lanes == 4 && right == right.Computed())
	case ir.ShareInRow:
		return len(operands) == 2 && is(0, ir.Private, graph.F32, 4) && is(1, ir.Private, graph.F32, 1)
	case ir.SwapLanes:
		return len(operands) == 2 && is(0, ir.Private, elem, 1) && is(1, ir.Private, elem, 1) && s.Xor > 0 && s.Xor < 32
	case ir.SplitHalves:
		return len(operands) == 2 && is(0, ir.Private, graph.F32, 8) && is(1, ir.Private, graph.F32, 4)
	case ir.StartHalves:
		products := operands[0].Lanes
		return len(operands) == 3 && is(0, ir.Private, graph.F32, products) && products%8 == 0 && products <= 128 &&
			is(1, ir.Private, graph.F32, lanes) && lanes%4 == 0 && is(2, ir.Shared, graph.F32, ir.HalvesDepth) && operands[2].Buffer.Swizzled
	case ir.FinishHalves:
		return len(operands) == 2 && is(0, ir.Private, graph.F32, lanes) && is(1, ir.Private, graph.F32, lanes)
	case ir.SplitWeights:
		halves := operands[0].Buffer.Elem
		return len(operands) == 2 && halves != halves.Computed() && is(0, ir.Private, halves, 16) && is(1, ir.Private, graph.F32, 8)
	case ir.StartProducts, ir.StartWeighing:
		sums := operands[0].Lanes
		if len(operands) == 3 && isByte(1) && isByte(2) {
			rows := func(i int) bool {
				return operands[i].Buffer.Swizzled && operands[i].Lanes == 2*ir.TileSide && !s.Transposed[i-1]
			}
			return s.Instruction == ir.StartProducts && is(0, ir.Private, graph.I32, sums) && sums%32 == 0 && sums <= 128 && rows(1) && rows(2)
		}
		tiles := func(i int) bool { return is(i, ir.Shared, elem, ir.TileSide) && operands[i].Buffer.Swizzled }
		left := s.Instruction == ir.StartProducts && tiles(1) || s.Instruction == ir.StartWeighing && is(1, ir.Private, elem, ir.TileSide)
		return len(operands) == 3 && half && is(0, ir.Private, graph.F32, sums) && sums%32 == 0 && sums <= 128 && left && tiles(2)
	}
	return false
}
