package verify

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/parallel"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

// Want is the right value of an output, in row-major order. It must not be changed.
func (c *Case) Want(output int) *tensor.Tensor { return c.want.Outputs[output].Want }

// Check compares a kernel's outputs, in the graph's order, with the reference.
// maxError is the largest finite absolute difference.
func (c *Case) Check(outputs []*tensor.Tensor) (maxError float64, err error) {
	if len(outputs) != len(c.want.Outputs) {
		return 0, fmt.Errorf("%s has %d outputs, but %d were given to check", c.graph.Name(), len(c.want.Outputs), len(outputs))
	}
	for i, got := range outputs {
		want, name := c.want.Outputs[i], c.graph.OutputName(i)
		if got == nil || got.Type != want.Want.Type || !slices.Equal(got.Shape, want.Want.Shape) ||
			int64(len(got.Data)) < tensor.Span(got.Shape, got.Strides)*int64(got.Type.Bytes()) {
			return 0, fmt.Errorf("output %s must be a whole %s, but is %v", name, want.Want, got)
		}
		largest, wrong := c.judge(i, got)
		maxError, err = max(maxError, largest), cmp.Or(err, wrong)
	}
	return maxError, err
}

type verdict struct {
	maxError, totalError float64
	wrong, first         int64
}

func compare(got *tensor.Tensor, want *reference.Output) (total verdict) {
	n, dense := got.Len(), got.IsRowMajor()
	parts := make([]verdict, (n+chunk-1)/chunk)
	_ = parallel.Each(context.Background(), int64(len(parts)), func(i int64) { // never cancelled
		parts[i] = compareRange(got, want, i*chunk, min(n, (i+1)*chunk), dense)
	})
	for _, part := range parts {
		if total.wrong == 0 {
			total.first = part.first
		}
		total.maxError, total.wrong = max(total.maxError, part.maxError), total.wrong+part.wrong
		total.totalError += part.totalError
	}
	return total
}

func compareRange(got *tensor.Tensor, want *reference.Output, from, to int64, dense bool) (v verdict) {
	gotFloats, wantFloats, quick := tensor.View[float32](got.Data), tensor.View[float32](want.Want.Data), got.Type == graph.F32
	for i := from; i < to; i++ {
		offset := i
		if !dense {
			offset = got.Offset(i)
		}
		difference, right := 0.0, false
		if quick {
			difference = math.Abs(float64(gotFloats[offset]) - float64(wantFloats[i]))
			right = difference <= want.Tolerance(i)
		}
		if !right {
			difference, right = compareElement(got, offset, want, i)
		}
		if difference <= math.MaxFloat64 {
			if v.totalError += difference; difference > v.maxError {
				v.maxError = difference
			}
		}
		if !right {
			if v.wrong++; v.wrong == 1 {
				v.first = i
			}
		}
	}
	return v
}

func compareElement(got *tensor.Tensor, offset int64, want *reference.Output, i int64) (difference float64, right bool) {
	tolerance := want.Tolerance(i)
	if !got.Type.IsFloat() {
		a, b := got.Int(offset), want.Want.Int(i)
		difference = float64(uint64(max(a, b) - min(a, b)))
		mayBePoison := got.Type == graph.I8 || got.Type == graph.U8
		return difference, a == b || difference <= tolerance && (mayBePoison || !isPoison(got, offset))
	}
	x, y := got.Float(offset), want.Want.Float(i)
	if math.IsNaN(x) {
		if math.IsNaN(y) && got.Type.Bytes() == 2 {
			return 0, true // with so few bits, a rightful NaN can look like the poison
		}
		return 0, !isPoison(got, offset) && (math.IsNaN(y) || math.IsInf(tolerance, 0))
	}
	difference = math.Abs(x - y)
	return difference, difference <= tolerance || x == y || math.IsInf(tolerance, 0)
}

func describe(name string, got *tensor.Tensor, want *reference.Output, i int64) string {
	if len(got.Shape) > 0 {
		name += tensor.FormatIndex(got.Index(i))
	}
	found := format(got, got.Offset(i))
	if isPoison(got, got.Offset(i)) {
		found += " (the poison value: it was never written)"
	}
	return fmt.Sprintf("%s is %s, want %s with tolerance %.3g", name, found, format(want.Want, i), want.Tolerance(i))
}

func format(t *tensor.Tensor, offset int64) string {
	if t.Type.IsFloat() {
		return strconv.FormatFloat(t.Float(offset), 'g', -1, 8*t.Type.Computed().Bytes())
	}
	return strconv.FormatInt(t.Int(offset), 10)
}

// poison is one element's bytes. For a float it is a NaN with a payload of its own.
func poison(t graph.DType) []byte {
	switch t {
	case graph.F16:
		return []byte("\xa5\x7e")
	case graph.BF16:
		return []byte("\xda\x7f")
	case graph.F32:
		return []byte("\xa5\xa5\xda\x7f")
	case graph.F64:
		return []byte("\xa5\xa5\xa5\xa5\xa5\xa5\xfd\x7f")
	}
	return []byte("\xa5\xa5\xa5\xa5\xa5\xa5\xa5\xa5")[:t.Bytes()]
}

func isPoison(t *tensor.Tensor, offset int64) bool {
	return bytes.HasPrefix(t.Data[offset*int64(t.Type.Bytes()):], poison(t.Type))
}

// Poison fills t with a value that Check refuses. The narrow types have none to
// spare, so outputs are better poisoned by their Case.
func Poison(t *tensor.Tensor) {
	for filled := copy(t.Data, poison(t.Type)); filled < len(t.Data); filled *= 2 {
		copy(t.Data[filled:], t.Data[:filled])
	}
}

// Poison fills t, which will hold the output at this position, so that no element is right unless a kernel writes it.
func (c *Case) Poison(output int, t *tensor.Tensor) {
	Poison(t)
	want := c.Want(output)
	switch t.Type {
	case graph.I8, graph.U8:
		for i, offset := range t.Offsets() {
			t.Data[offset] = want.Data[i] + 128
		}
	case graph.F16, graph.BF16:
		for i, offset := range t.Offsets() {
			if math.IsNaN(want.Float(i)) && !math.IsInf(c.want.Outputs[output].Tolerance(i), 0) {
				t.SetFloat(offset, 0)
			}
		}
	}
}
