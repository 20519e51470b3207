package verify_test

import (
	"testing"

	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

// BenchmarkCases makes the data and the reference of every case of each built-in, at full size.
func BenchmarkCases(b *testing.B) {
	for _, name := range workloads.Names() {
		b.Run(name, func(b *testing.B) {
			g, err := workloads.Load(b.Context(), name, nil)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				b.ReportMetric(float64(len(casesOf(b, g, verify.Options{}))), "cases")
			}
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	g, err := workloads.Load(b.Context(), "saxpy", nil)
	if err != nil {
		b.Fatal(err)
	}
	c := casesOf(b, g, verify.Options{})[0]
	outputs := []*tensor.Tensor{c.Want(0).Clone()}
	for b.Loop() {
		if _, err := c.Check(outputs); err != nil {
			b.Fatal(err)
		}
	}
}
