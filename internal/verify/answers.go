package verify

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/reference"
	"github.com/autotune/autotune/internal/tensor"
)

// usualError is the relative error allowed where nothing is known of how an output is computed.
var usualError = map[graph.DType]float64{graph.F64: 1e-10, graph.F32: 1e-4, graph.F16: 4e-3, graph.BF16: 3e-2}

// takeAnswers replaces what the graph says of the outputs whose answers are known without a run.
func (c *Case) takeAnswers(answers []answer.Answer) error {
	c.answers = answers
	for i, a := range answers {
		switch {
		case a.Source == answer.Nobody:
			c.want.Outputs[i] = reference.Given(c.Want(i), func(int64) float64 { return math.Inf(1) })
		case a.Source == answer.Given:
			if c.expect(i, a.Want); isVacuous(c.want.Outputs[i]) {
				return fmt.Errorf("the reference for %s is all NaN, so %w: give the values that the kernel should compute", c.graph.OutputName(i), ErrVerifiesNothing)
			}
		case a.Source == answer.Graph && a.Tolerance != nil:
			c.expect(i, c.Want(i))
		}
	}
	return nil
}

func (c *Case) expect(output int, want *tensor.Tensor) {
	allowed := answer.Tolerance{Relative: usualError[want.Type], Absolute: usualError[want.Type] * typicalSize(want)}
	if given := c.answers[output].Tolerance; given != nil {
		allowed = *given
	}
	c.want.Outputs[output] = reference.Given(want, func(i int64) float64 {
		if size := math.Abs(want.Float(i)); size <= math.MaxFloat64 {
			return allowed.Absolute + allowed.Relative*size + allowed.Total
		}
		return 0
	})
}

// typicalSize stands for the terms that cancelled in a small element. As a median, it ignores sentinels such as FLT_MAX.
func typicalSize(t *tensor.Tensor) float64 {
	var sizes []float64
	for i, step := int64(0), t.Len()>>16|1; i < t.Len(); i += step {
		if size := math.Abs(t.Float(i)); size > 0 && size < 1e30 {
			sizes = append(sizes, size)
		}
	}
	if slices.Sort(sizes); len(sizes) == 0 {
		return 0
	}
	return sizes[(len(sizes)-1)/2]
}

// Adopt takes the outputs of the default configuration as the answers that were left to it.
func (c *Case) Adopt(outputs []*tensor.Tensor) error {
	verifies := false
	for i, a := range c.answers {
		if a.Source != answer.Baseline {
			verifies = verifies || a.Source != answer.Nobody
			continue
		}
		if c.expect(i, outputs[i].As(outputs[i].Type, tensor.RowMajor(outputs[i].Shape))); isVacuous(c.want.Outputs[i]) {
			return fmt.Errorf("it fills %s with NaN, so %w: look for a read outside an argument, or give the inputs data on which the kernel is well defined",
				c.graph.OutputName(i), ErrVerifiesNothing)
		}
		input, _ := c.graph.AliasedInput(i)
		verifies = verifies || !bytes.Equal(outputs[i].Data, c.Inputs[input].Data)
	}
	if !verifies {
		return fmt.Errorf("it changes no output, so %w: check the order of the arguments, their starting values and the launch sizes", ErrVerifiesNothing)
	}
	return nil
}

// PoisonOverwritten is given an output of a run that started from poison. Where that came out right, the
// starting value does not matter, and start gets the poison. Elements that the kernel adds to or leaves
// alone keep theirs. It reports whether there are none of those.
func (c *Case) PoisonOverwritten(output int, got, start *tensor.Tensor) (all bool) {
	all = true
	for i, offset := range got.Offsets() {
		if _, right := compareElement(got, offset, c.want.Outputs[output], i); right && !isPoison(got, offset) {
			copy(start.Data[offset*int64(start.Type.Bytes()):], poison(start.Type))
		} else {
			all = false
		}
	}
	return all
}

// judge holds an output against its tolerances.
func (c *Case) judge(output int, got *tensor.Tensor) (maxError float64, err error) {
	var a answer.Answer
	if c.answers != nil {
		a = c.answers[output]
	}
	if a.Source == answer.Nobody {
		return 0, nil
	}
	want, name := c.want.Outputs[output], c.graph.OutputName(output)
	v := compare(got, want)
	switch {
	case v.wrong > 0:
		err = fmt.Errorf("on %s, output %s; %d of %d elements are wrong", c.Name, describe(name, got, want, v.first), v.wrong, got.Len())
		if c.answers != nil && math.IsNaN(got.Float(got.Offset(v.first))) {
			err = fmt.Errorf("%w (if the kernel is meant to add to %s or to leave part of it, declare it as updated: ReadWrite in T1)", err, name)
		}
	case a.Tolerance != nil && a.Tolerance.Total > 0 && v.totalError > a.Tolerance.Total:
		err = fmt.Errorf("on %s, the errors in output %s add up to %.3g, and %.3g is allowed", c.Name, name, v.totalError, a.Tolerance.Total)
	}
	return v.maxError, err
}
