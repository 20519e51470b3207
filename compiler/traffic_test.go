package compiler

import (
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

// Sizes that fill whole tiles. With one processor they get the schedules of large problems.
var roundSizes = map[string]int64{
	"n": 128, "m": 128, "k": 128, "d": 64, "heads": 1, "rows": 32, "cols": 1024, "bags": 32, "channels": 16, "filters": 64,
}

func TestDefaultsCoalesceAndHaveNoBankConflicts(t *testing.T) {
	// Shifted rows straddle sectors, and a bag's index is one word of its sector.
	scattered := map[string]bool{"jacobi2d": true, "blur": true, "conv2d": true, "embedding_bag": true}
	// Filling a tile meets a few conflicts where its rows hold 9 taps a channel, or 16-bit rows are transposed into f32.
	conflicting := map[string]bool{"conv2d f32": true, "conv2d bf16": true, "attention bf16": true}
	for _, name := range workloads.Names() {
		full := builtin(t, name, nil)
		for _, dtype := range []string{"f32", "bf16"} {
			set := map[string]string{}
			if _, typed := full.Types()["dtype"]; typed {
				set["dtype"] = dtype
			}
			g, sizes := builtin(t, name, set), map[string]int64{}
			for _, size := range full.Sizes() {
				if n, ok := roundSizes[size.Name]; len(full.Sizes()) == 1 {
					sizes[size.Name] = 1 << 14
				} else if sizes[size.Name] = size.Value; ok {
					sizes[size.Name] = min(n, size.Value)
				}
			}
			if name == "conv2d" {
				sizes["rows"], sizes["cols"] = 2, 64
			}
			g = must(g.Resize(sizes))
			probe, o := probes(t, g, verify.Options{})[0], options("cuda:sm_90")
			o.Target.Processors = 1
			_, traffic, err := must(New(g, o)).Simulate(nil, probe.Inputs, probe.Key, probe.Offset)
			allowed := int64(0)
			if conflicting[name+" "+dtype] {
				allowed = traffic.SharedRequests / 10
			}
			if err != nil || traffic.BankConflicts > allowed || !scattered[name] && min(traffic.LoadCoalescing, traffic.StoreCoalescing) < 1 {
				t.Errorf("%s in %s: %+v, error %v", name, dtype, traffic, err)
			}
		}
	}
}
