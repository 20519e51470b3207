package tuner

import (
	"math"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync"
)

const garbageAllowance = 48 << 20

// boundGarbage lets garbage grow to a fixed allowance. The collector's habit is as much as is live: too much beside tensors,
// and so little without them that it never rests. It returns the way back.
func boundGarbage() (restore func()) {
	var mutex sync.Mutex
	var adjust func(struct{})
	before, ended := debug.SetGCPercent(allowedPercent()), false
	afterNextCollection := func() { runtime.AddCleanup(new(*byte), adjust, struct{}{}) }
	adjust = func(struct{}) {
		mutex.Lock()
		defer mutex.Unlock()
		if !ended {
			debug.SetGCPercent(allowedPercent())
			afterNextCollection()
		}
	}
	afterNextCollection()
	return func() {
		mutex.Lock()
		defer mutex.Unlock()
		ended = true
		debug.SetGCPercent(before)
	}
}

// allowedPercent is the allowance as a share of what the last collection left.
func allowedPercent() int {
	const least = 4 << 20
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	return int(math.Ceil(100 * garbageAllowance / float64(max(live[0].Value.Uint64(), least))))
}
