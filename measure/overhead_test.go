package measure_test

import (
	"fmt"
	"testing"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/workloads"
)

// BenchmarkTrial shows what a trial costs beside its kernel, with and without the watch
// for disturbances, and what a call of the smallest kernel costs.
func BenchmarkTrial(b *testing.B) {
	testenv.CC(b)
	testenv.Isolate(b)
	for _, test := range []struct {
		n        int64
		patience string
	}{{16, "off"}, {16, "0"}, {1 << 24, "off"}, {1 << 24, "0"}} {
		b.Run(fmt.Sprintf("n=%d/patience=%s", test.n, test.patience), func(b *testing.B) {
			b.Setenv("AUTOTUNE_PATIENCE", test.patience)
			n, disturbed := test.n, 0.0
			device := must(measure.Open(b.Context(), measure.Options{Device: "cpu"}))
			defer device.Close()
			g := must(workloads.Parse(b.Context(), "test.star", []byte(doubling), map[string]string{"n": fmt.Sprint(n)}))
			s := must(device.NewSession(b.Context(), g, measure.SessionOptions{}))
			defer s.Close()
			body := fmt.Sprintf("for (long j = i * %d; j < (i + 1) * %[1]d; j++) y[j] = 2 * x[j];", n/16)
			binary := must(device.Build(b.Context(), (&bench{device: device}).program(xToY(fixed(n)), fixed(16), body)))
			result := must(s.Trial(b.Context(), binary, measure.Timing{}))
			for b.Loop() {
				if result = must(s.Trial(b.Context(), binary, measure.Timing{})); result.Disturbed != "" {
					disturbed++
				}
			}
			b.ReportMetric(disturbed/float64(b.N), "disturbed/op")
			b.ReportMetric(result.Pace*1e9, "ns/reference")
			b.ReportMetric(result.Time.Median*1e9, "ns/call")
			b.ReportMetric(float64(result.Time.Count), "samples")
		})
	}
}
