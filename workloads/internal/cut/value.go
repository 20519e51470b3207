package cut

import (
	"fmt"
	"slices"
	"sync"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

// maxConstant is the most elements of a constant that are ever worked out.
const maxConstant = 1 << 22

// value is a tensor of the model.
type value struct {
	id    int
	dtype graph.DType // 0 if kernels lack it
	shape []int64
	// lostAt, if the shape is unknown, says where it was lost.
	lostAt string
	// step makes the value at each run of the model. Inputs, constants and the results of what is left out have none.
	step *step
	// load is nil unless the value follows from shapes and weights alone.
	load func() (*tensor.Tensor, error)
	// trained marks a weight, whose numbers stay out of the text even if it has only one.
	trained bool
}

// String stands for the value in the text of a step.
func (v *value) String() string { return fmt.Sprintf("$%d$", v.id) }

func (v *value) rank() int        { return len(v.shape) }
func (v *value) count() int64     { return tensor.Count(v.shape) }
func (v *value) isConstant() bool { return v.load != nil }

func (v *value) is(classes ...class) bool {
	return v.step != nil && slices.Contains(classes, v.step.class)
}

// behind follows v back through steps of these classes, by their first operands.
func (v *value) behind(classes ...class) *value {
	for v.is(classes...) {
		v = v.step.operands[0]
	}
	return v
}

// fits reports whether shape is one that a tensor can have.
func fits(shape []int64) bool {
	count := 1.0
	for _, extent := range shape {
		if count *= float64(max(extent, 1)); extent < 0 {
			return false
		}
	}
	return count <= graph.MaxElements
}

func (t *translator) newValue(dtype graph.DType, shape []int64) *value {
	v := &value{id: len(t.values), dtype: dtype, shape: shape}
	t.values = append(t.values, v)
	return v
}

func (t *translator) unknownValue(lostAt string) *value {
	v := t.newValue(0, nil)
	v.lostAt = lostAt
	return v
}

// constant works its elements out only if a shape, an axis or a literal needs them.
func (t *translator) constant(dtype graph.DType, shape []int64, load func() (*tensor.Tensor, error)) *value {
	v := t.newValue(dtype, shape)
	v.load = sync.OnceValues(func() (*tensor.Tensor, error) {
		if dtype == 0 || v.count() > maxConstant {
			return nil, refusal{reason: "it needs the elements of a constant that is too large, or of a type that kernels lack"}
		}
		return load()
	})
	return v
}

func (t *translator) stored(constant *onnx.Tensor) *value {
	if !fits(constant.Shape) {
		return t.unknownValue(fmt.Sprintf("the constant %q", constant.Name))
	}
	return t.constant(constant.Type, constant.Shape, constant.Load)
}

func (t *translator) known(data *tensor.Tensor) *value {
	return t.constant(data.Type, data.Shape, func() (*tensor.Tensor, error) { return data, nil })
}

func (t *translator) integers(shape []int64, numbers ...int64) *value {
	data := tensor.New(graph.I64, shape...)
	copy(tensor.View[int64](data.Data), numbers)
	return t.known(data)
}
