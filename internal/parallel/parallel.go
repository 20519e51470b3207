// Package parallel spreads a loop over the processor's cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// rangesPerWorker evens out the load, and bounds the work done after a cancellation.
const rangesPerWorker = 128

// Ranges covers 0 up to n with ranges, in no fixed order. Each goroutine calls
// newWorker once, and gives its ranges to the function that it gets.
func Ranges(ctx context.Context, n int64, newWorker func() func(from, to int64)) error {
	workers := min(n, int64(runtime.GOMAXPROCS(0)))
	var next atomic.Int64
	var group sync.WaitGroup
	loop := func() {
		work, size := newWorker(), max(1, n/(workers*rangesPerWorker))
		for from := next.Add(size) - size; from < n && ctx.Err() == nil; from = next.Add(size) - size {
			work(from, min(from+size, n))
		}
	}
	for range workers - 1 {
		group.Go(loop)
	}
	if workers > 0 {
		loop()
	}
	group.Wait()
	return ctx.Err()
}

// Each calls work on every number from 0 up to n, in no fixed order.
func Each(ctx context.Context, n int64, work func(i int64)) error {
	return Ranges(ctx, n, func() func(from, to int64) {
		return func(from, to int64) {
			for i := from; i < to; i++ {
				work(i)
			}
		}
	})
}
