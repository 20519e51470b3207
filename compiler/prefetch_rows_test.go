package compiler

import (
	"fmt"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// foresight gives the share of the lines of x that are asked for before their first reading, and the requests for each line.
// It leaves out the first half of x, where some lines come too soon for any prefetch.
func foresight(c *Compiler, schedule string) (timely, requests float64) {
	asked, read, last := map[int64]float64{}, map[int64]bool{}, int64(0)
	trace(c, schedule, func(s ir.Stmt, value func(*ir.Expr) int64) {
		if ahead, ok := s.(*ir.Prefetch); ok && ahead.From.Buffer.Name == "x" {
			asked[value(ahead.From.Index[0])/16]++
			return
		}
		ir.WalkExprs([]ir.Stmt{s}, func(e *ir.Expr) bool {
			if e.Op == ir.Load && e.Buffer.Name == "x" {
				line := value(e.Args[0]) / 16
				if _, again := read[line]; !again {
					read[line], last = asked[line] > 0, max(last, line)
				}
			}
			return true
		})
	})
	lines := 0.0
	for line, inTime := range read {
		if line > last/2 {
			lines, requests = lines+1, requests+asked[line]
			if inTime {
				timely++
			}
		}
	}
	return timely / lines, requests / lines
}

func TestAPrefetchComesOnceAndInTimeWhereAStepReadsSeveralRows(t *testing.T) {
	const window = `x, w = input("x", f32, [%d, %d]), input("w", f32, [%d, %[3]d])
output("y", compute([%d, %d], lambda i, j: reduce_sum(w.shape, lambda r, s: x[%d * i + r, %[6]d * j + s] * w[r, s])))`
	filter := func(rows, cols, taps, stride int) string {
		return fmt.Sprintf(window, (rows-1)*stride+taps, (cols-1)*stride+taps, taps, rows, cols, stride)
	}
	for _, test := range []struct{ name, source, schedule string }{
		{"a tile of a stencil's long rows", filter(48, 2048, 3, 1), "tile_y=4,prefetch=4096,weave=off"},
		{"a tile of its short rows", filter(96, 512, 3, 1), "tile_y=8,prefetch=4096,weave=off"},
		{"a stencil in strips", filter(96, 2048, 3, 1), "block_x=512,block_y=96,prefetch=4096,weave=off"},
		{"a pool, woven", filter(512, 64, 2, 2), "prefetch=4096,weave=on"},
		{"a pool of long rows", filter(24, 1024, 2, 2), "prefetch=4096,weave=off"},
		{"a filter of long rows", filter(56, 2048, 5, 1), "prefetch=16384"},
		{"a filter of short rows", filter(280, 256, 7, 1), "prefetch=4096"},
		{"a strided filter", filter(64, 512, 5, 2), "prefetch=4096"},
		{"sums of rows", `output("y", input("x", f32, [64, 2048]).sum(axis=1))`, "tile_y=4,bands=off,block_y=64,prefetch=4096,weave=off"},
		{"a filter of planes", `x, w = input("x", f32, [10, 34, 258]), input("w", f32, [3, 3, 3])
output("y", compute([8, 32, 256], lambda d, i, j: reduce_sum(w.shape, lambda t, r, s: x[d + t, i + r, j + s] * w[t, r, s])))`, "tile_y=4,prefetch=4096"},
	} {
		timely, requests := foresight(compilerFor(t, parse(t, test.source), "cpu:avx512"), test.schedule)
		if !(timely > 0.9 && requests < 1.3) {
			t.Errorf("%s: %.0f%% of the lines are asked for in time, with %.1f requests for each", test.name, 100*timely, requests)
		}
	}
}
