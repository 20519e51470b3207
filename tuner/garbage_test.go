package tuner

import (
	"runtime"
	"runtime/metrics"
	"testing"
	"time"
)

func TestTheGarbageAllowedDoesNotGrowWithWhatIsLive(t *testing.T) {
	read := func(name string) int64 {
		sample := []metrics.Sample{{Name: name}}
		metrics.Read(sample)
		return int64(sample[0].Value.Uint64())
	}
	before := read("/gc/gogc:percent")
	restore := boundGarbage()
	held := make([]byte, 4*garbageAllowance)
	room := func() int64 { return read("/gc/heap/goal:bytes") - read("/gc/heap/live:bytes") }
	runtime.GC()
	for deadline := time.Now().Add(time.Minute); room() > 2*garbageAllowance; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("garbage may grow to %d MiB", room()>>20)
		}
	}
	runtime.KeepAlive(held)
	if restore(); read("/gc/gogc:percent") != before {
		t.Errorf("the collector's setting was %d, and is left at %d", before, read("/gc/gogc:percent"))
	}
}
