package compiler

import (
	"fmt"
	"strings"
	"testing"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

func benchmarkLowering(b *testing.B, c *Compiler, schedules ...space.Schedule) {
	for i := 0; b.Loop(); i++ {
		must(c.Lower(schedules[i%len(schedules)]))
	}
}

// The default schedule of each workload stands for a typical one.
func BenchmarkLowerDefault(b *testing.B) {
	for _, target := range bothTargets {
		for _, name := range workloads.Names() {
			b.Run(target+"/"+name, func(b *testing.B) {
				c := compilerFor(b, builtin(b, name, nil), target)
				benchmarkLowering(b, c, c.Default())
			})
		}
	}
}

func BenchmarkLowerUnrolledMatrixTile(b *testing.B) {
	for target, tile := range map[string]string{
		"cpu:avx2":   "thread_x=16,tile_y=6,split_k=16,unroll=16",
		"cuda:sm_90": "block_x=128,block_y=128,thread_x=16,thread_y=16,tile_x=2,vector=4,tile_y=8,split_k=8,unroll=8",
	} {
		b.Run(target, func(b *testing.B) {
			benchmarkLowering(b, compilerFor(b, builtin(b, "matmul", nil), target), parseSchedule(tile))
		})
	}
}

// chain is a graph that grows with layers, each of which uses its input twice.
func chain(layers int, layer string) string {
	return "x = input('x', f32, [size('rows', 256), size('cols', 256)])\n" + strings.Repeat("x = "+layer+"\n", layers) + "output('y', x)\n"
}

func BenchmarkGraphSize(b *testing.B) {
	for name, layer := range map[string]string{"pointwise": "tanh(x) + x * 0.5", "normalising": "x - x.mean(axis=-1, keepdims=True)", "transposing": "x + x.T"} {
		for _, layers := range []int{100, 1000} {
			b.Run(fmt.Sprint(name, "/", layers), func(b *testing.B) {
				g := parse(b, chain(layers, layer))
				for b.Loop() {
					must(compilerFor(b, g, "cpu:avx2").Lower(parseSchedule("unroll=1")))
				}
			})
		}
	}
}
