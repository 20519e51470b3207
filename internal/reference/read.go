package reference

import (
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// read computes a Read. Both arms of a Select are always computed, so an offset
// may lie outside the table; such an element is zero, and is never chosen.
func (p *program) read(n *node) (row, func()) {
	t, a := n.table, addressOf(n)
	step, regular := a.step(p.along)
	var positions []*int64
	var scales, indexScales []int64
	var indices []row
	exact := t.bounds == nil
	for _, term := range a.terms {
		if term.kind == graph.AxisRef && (regular || term.axis != p.along) {
			positions, scales = append(positions, p.position(term.axis)), append(scales, term.scale)
			continue
		}
		index := p.compute(term.node)
		indices, indexScales, exact = append(indices, index), append(indexScales, term.scale), exact && index.exact
	}
	r, width := p.result(n, exact)
	scratch, length := make([]int64, len(r.ints)), int64(len(t.Data)/t.Type.Bytes())
	return r, func() {
		out, offsets, first := r.first(*width), scratch[:*width], a.constant
		for k, position := range positions {
			first += *position * scales[k]
		}
		for i := range offsets {
			offsets[i] = first + int64(i)*step
		}
		for k, index := range indices {
			last, scale := len(index.ints)-1, indexScales[k]
			for i := range offsets {
				offsets[i] += index.ints[min(i, last)] * scale
			}
		}
		t.load(out, offsets, length)
		if !exact {
			t.loadBounds(out, offsets, indices)
		}
	}
}

func (t *table) load(out row, offsets []int64, length int64) {
	switch t.Type {
	case graph.F32:
		gather(out.floats, tensor.View[float32](t.Data), offsets)
	case graph.F64, graph.I64, graph.Index:
		gather(out.ints, tensor.View[int64](t.Data), offsets)
	case graph.I32:
		gather(out.ints, tensor.View[int32](t.Data), offsets)
	case graph.I8:
		gather(out.ints, tensor.View[int8](t.Data), offsets)
	case graph.U8, graph.Bool:
		gather(out.ints, t.Data, offsets)
	default:
		for i, offset := range offsets {
			if out.floats[i] = 0; uint64(offset) < uint64(length) {
				out.floats[i] = t.Float(offset)
			}
		}
	}
}

func (t *table) loadBounds(out row, offsets []int64, indices []row) {
	gather(out.bounds, t.bounds, offsets)
	for _, index := range indices {
		for i := range out.bounds {
			if index.bounds[min(i, len(index.bounds)-1)] != 0 {
				out.bounds[i] = unbounded
			}
		}
	}
}

func gather[To int64 | float64, From int8 | uint8 | int32 | int64 | float32 | float64](out []To, data []From, offsets []int64) {
	for i, offset := range offsets {
		if uint64(offset) < uint64(len(data)) {
			out[i] = To(data[offset])
		} else {
			out[i] = 0
		}
	}
}
