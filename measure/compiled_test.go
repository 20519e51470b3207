package measure_test

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

func TestCompiledProgramPassesItsTrialAndRunsAtOtherSizes(t *testing.T) {
	const workload = `x = input("x", f16, [size("rows", 5), size("cols", 70)])
output("y", (x.astype(f32) * scalar("gain", f16, 0.5)).sum(axis=-1))`
	onEachDevice(t, workload, func(b *bench) {
		c := must(compiler.New(b.graph, compiler.Options{Target: b.device.Info().Target, Symbolic: true}))
		binary := b.build(must(c.Lower(c.Default())))
		b.try(b.session(measure.SessionOptions{Special: true}), binary, measure.StatusOK, "")

		k := must(b.device.Load(b.Context(), b.graph, binary))
		defer k.Close()
		x := tensor.Of(graph.F16, []int64{2, 3}, 1, 2, 3, 4, 5, 6)
		y := must(k.Run(b.Context(), []*measure.Tensor{x, tensor.Of(graph.F16, nil, 1.5)}))[0]
		if got := y.Floats(); !slices.Equal(got, []float64{9, 22.5}) {
			b.Errorf("got %v", got)
		}
	})
}
