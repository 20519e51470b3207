package measure_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
)

func TestALostOrFullGPUIsNoVerdictAndCanComeBack(t *testing.T) {
	t.Setenv("AUTOTUNE_STANDIN_DEVICES", "2")
	b := cudaBench(t, measure.Cold)
	if names := must(measure.GPUs(t.Context())); !slices.Equal(names, []string{"cuda:0", "cuda:1"}) {
		t.Errorf("the GPUs are %v", names)
	}
	s := b.session(measure.SessionOptions{})
	binary := b.variants(append(xToY(fixed(33)), floats("held", compiler.RoleScratch, fixed(33))), 33, double)[0]
	for _, mishap := range []func(testing.TB, int) func(){b.driver.Fill, b.driver.Lose} {
		b.want(must(s.Verify(t.Context(), binary)), measure.StatusOK, "")
		binary.Program.Params[2].Elements.Value += 1 << 20
		restore := mishap(t, 0)
		for range 2 { // the second worker must not take the GPU that is now the first
			if result, err := s.Verify(t.Context(), binary); !errors.Is(err, measure.ErrUnavailable) {
				t.Errorf("got %+v, %v", result, err)
			}
		}
		restore()
	}
	b.try(s, binary, measure.StatusOK, "")
}
