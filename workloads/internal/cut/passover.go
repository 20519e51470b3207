package cut

import (
	"cmp"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

// shapeKeepers are operators whose first output has the type and shape of their first input.
var shapeKeepers = strings.Fields(`Acos Acosh Asin Asinh Atan Atanh BatchNormalization Clip CumSum CumProd Dropout Hardmax
	MeanVarianceNormalization ReverseSequence Scatter ScatterElements ScatterND TensorScatter Trilu`)

// passOver gives the outputs of a node that is left out, so that what follows it can still be translated. Their shapes
// come from the model if it declares them, and otherwise from the operator's rule.
func (c *call) passOver(declared map[string]onnx.Declaration) []*value {
	lostAt := c.node.Operator
	for _, input := range c.inputs {
		if input != nil {
			lostAt = cmp.Or(input.lostAt, lostAt)
		}
	}
	ruled, _ := c.attempt(c.ruledOutputs) // a refusal leaves the shapes unknown
	results := make([]*value, len(c.node.Outputs))
	for i, name := range c.node.Outputs {
		results[i] = c.declaredValue(declared[name], lostAt)
		if results[i].lostAt != "" && i < len(ruled) && fits(ruled[i].shape) {
			results[i] = ruled[i]
		}
	}
	return results
}

func (c *call) ruledOutputs() []*value {
	x := c.shaped(0)
	like := func(shape []int64) *value { return c.newValue(x.dtype, shape) }
	switch operator := c.node.Operator; operator {
	case "QuantizeLinear", "Cast":
		return []*value{c.newValue(0, x.shape)}
	case "DequantizeLinear":
		return []*value{c.newValue(cmp.Or(onnx.Type(c.int("output_dtype", 0)), c.in(1).dtype), x.shape)}
	case "TopK":
		k := c.ints("k", 1)
		c.need(len(k) == 1, "a k")
		shape := with(x.shape, c.axis(c.int("axis", -1), x.rank()), k[0])
		return []*value{like(shape), c.newValue(graph.I64, shape)}
	case "MaxPool":
		pooled := c.maxPool()
		return []*value{like(pooled.shape), c.newValue(graph.I64, pooled.shape)}
	case "Resize", "Upsample":
		shape, _ := c.resized()
		return []*value{like(shape)}
	case "GridSample":
		grid := c.ranked(1, 3)
		return []*value{like(slices.Concat(c.ranked(0, 3).shape[:2], grid.shape[1:grid.rank()-1]))}
	case "RNN", "GRU", "LSTM":
		recurrent := c.ranked(2, 3)
		c.need(x.rank() == 3 && !c.flag("layout"), "time as its first axis")
		state := []int64{recurrent.shape[0], x.shape[1], recurrent.shape[2]}
		return []*value{like(slices.Concat(x.shape[:1], state)), like(state), like(state)}
	default:
		c.need(slices.Contains(shapeKeepers, operator), "a rule")
		return []*value{like(x.shape)}
	}
}
