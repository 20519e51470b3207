package compiler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/space"
)

func TestASoftmaxPrefetchesWhileItWorksOutExponentials(t *testing.T) {
	c := compilerFor(t, builtin(t, "softmax", nil), "cpu:avx2")
	_, loop, _ := strings.Cut(must(c.Lower(c.Default())).Source, "__builtin_prefetch")
	if loop, _, _ = strings.Cut(loop, "}"); !strings.Contains(loop, "decay_f32x8") {
		t.Errorf("the loop with the prefetch is\n%s", loop)
	}
}

func TestADistantPrefetchStopsAtTheSecondCache(t *testing.T) {
	c := compilerFor(t, builtin(t, "bias_gelu", nil), "cpu:avx2")
	for distance, far := range map[int64]bool{4096: false, 8192: true} {
		source := must(c.Lower(space.Schedule{"prefetch": space.Int(distance)})).Source
		if !strings.Contains(source, "__builtin_prefetch") || strings.Contains(source, "], 0, 2);") != far {
			t.Errorf("prefetch=%d gives\n%s", distance, source)
		}
	}
}

func TestNearTakesADistantPrefetchOnToTheFirstCache(t *testing.T) {
	for _, workload := range []string{"cross_entropy", "embedding_bag"} {
		c := compilerFor(t, builtin(t, workload, nil), "cpu:avx512")
		at := slices.IndexFunc(c.Alternatives(), func(s space.Schedule) bool { return s["near"].Bool() && s["prefetch"].Int() == 16384 })
		if at < 0 {
			t.Fatalf("%s has the alternatives %v", workload, c.Alternatives())
		}
		if source := must(c.Lower(c.Alternatives()[at])).Source; !strings.Contains(source, "__builtin_prefetch") || strings.Contains(source, "], 0, 2);") {
			t.Errorf("%s gives\n%s", workload, source)
		}
	}
}

// prefetched lists the cache lines of an f32 tensor that a schedule asks for, in the order of one thread.
func prefetched(c *Compiler, schedule, tensor string) (lines []int64) {
	trace(c, schedule, func(s ir.Stmt, value func(*ir.Expr) int64) {
		if asked, ok := s.(*ir.Prefetch); ok && asked.From.Buffer.Name == tensor {
			lines = append(lines, value(asked.From.Index[0])/16)
		}
	})
	return lines
}

// trace visits the prefetches, stores and bindings of data that one thread makes, in order and for the first lane alone.
func trace(c *Compiler, schedule string, visit func(s ir.Stmt, value func(index *ir.Expr) int64)) {
	values := map[*ir.Var]int64{}
	var value func(e *ir.Expr) int64
	value = func(e *ir.Expr) int64 {
		switch e.Op {
		case ir.Const:
			return e.Int
		case ir.Ref:
			return values[e.Var]
		}
		a, b := value(e.Args[0]), value(e.Args[1])
		if e.Op == ir.Select {
			return map[bool]int64{true: b, false: value(e.Args[2])}[a != 0]
		}
		if holds, isTest := map[ir.Op]bool{ir.Eq: a == b, ir.Lt: a < b, ir.And: a*b != 0}[e.Op]; isTest {
			return map[bool]int64{true: 1}[holds]
		}
		return ir.EvalInt(e.Op, a, b)
	}
	var run func(body []ir.Stmt)
	run = func(body []ir.Stmt) {
		for _, s := range body {
			switch s := s.(type) {
			case *ir.Block:
				run(s.Body)
			case *ir.If:
				run(map[bool][]ir.Stmt{true: s.Then, false: s.Else}[value(s.Cond) != 0])
			case *ir.Let:
				if s.Var.Type == ir.IndexType {
					values[s.Var] = value(s.Value)
				} else {
					visit(s, value)
				}
			case *ir.For:
				for i := int64(0); (s.Kind != ir.Vector || i == 0) && i < value(s.Extent); i++ {
					values[s.Var] = i
					run(s.Body)
				}
			case *ir.Prefetch, *ir.Store:
				visit(s, value)
			}
		}
	}
	run(must(c.choose(parseSchedule(schedule))).nests().Body)
}

func TestAWovenPrefetchAsksForEachLineOnceAndForPagesInTurn(t *testing.T) {
	const page = 64 // lines
	for _, workload := range []string{"bias_gelu", "softmax"} {
		c := compilerFor(t, builtin(t, workload, map[string]string{"rows": "32", "cols": "1024"}), "cpu:avx512")
		lines, asked := prefetched(c, "prefetch=4096,weave=on,thread_x=64", "x"), map[int64]bool{}
		for read, line := range lines {
			if lead := line - int64(read); asked[line] || lead < page-4 || lead > 7*page || read%4 > 0 && line != lines[read-1]+page {
				t.Fatalf("%s asks for line %d as it reads line %d", workload, line, read)
			}
			asked[line] = true
		}
		if len(asked) != 32*page {
			t.Errorf("%s asks for %d lines, want %d", workload, len(asked), 32*page)
		}
	}
}

func TestAProductPrefetchesEveryPanelButItsFirst(t *testing.T) {
	const k, n, depth, width = 96, 256, 48, 128
	for _, layout := range []struct {
		shape string
		line  func(row, col int64) int64
	}{
		{productShapes[0], func(row, col int64) int64 { return (row*n + col) / 16 }},
		{productShapes[1], func(row, col int64) int64 { return (col*k + row) / 16 }},
	} {
		c, asked := compilerFor(t, parse(t, shaped(layout.shape, "f32", 48, n, k)), "cpu:avx512"), map[int64]bool{}
		for _, line := range prefetched(c, "prefetch=8192,block_x=128,block_y=48,split_k=48,thread_x=64,tile_y=6", "b") {
			asked[line] = true
		}
		for i := range int64(k * n) {
			if row, col := i/n, i%n; !asked[layout.line(row, col)] && (row >= depth || col >= width) {
				t.Fatalf("%s\nnever asks for row %d, column %d", layout.shape, row, col)
			}
		}
	}
}

func TestAFewQueriesPrefetchEveryRunOfKeysButTheFirst(t *testing.T) {
	const source = `q, k, v = input("q", f32, [%d, %d]), input("k", f32, [256, %[2]d]), input("v", f32, [256, %[2]d])
s = matmul(q, k.T)
e = exp(s - s.max(axis=-1, keepdims=True))
output("y", matmul(e / e.sum(axis=-1, keepdims=True), v))`
	for _, sizes := range [][2]int64{{4, 128}, {7, 80}, {32, 32}} {
		c, inRun := compilerFor(t, parse(t, fmt.Sprintf(source, sizes[0], sizes[1])), "cpu:avx2"), 64*sizes[1]/16
		for _, way := range []string{"dot_scores=on", "dot_scores=off,stage_x=on"} {
			for _, tensor := range []string{"k", "v"} {
				lines := prefetched(c, "block_x=128,block_y=32,"+way, tensor)
				if int64(len(lines)) > 2*4*inRun {
					t.Errorf("%v with %s: asks %d times for the %d lines of %s", sizes, way, len(lines), 4*inRun, tensor)
				}
				for line := inRun; line < 4*inRun; line++ {
					if !slices.Contains(lines, line) {
						t.Fatalf("%v with %s: never asks for line %d of %s", sizes, way, line, tensor)
					}
				}
			}
		}
	}
}

func TestOnlyWideCoresPrefetchPlainStreamsAndTransposeInStrips(t *testing.T) {
	for target, wide := range map[string]bool{"cpu:avx2": false, "cpu:neon": false, "cpu:avx512": true} {
		for _, workload := range []string{"sum", "rowsum", "saxpy"} {
			s := compilerFor(t, builtin(t, workload, nil), target).Default()
			if s["prefetch"].Int() > 0 != wide || s["weave"].Bool() != wide {
				t.Errorf("%s on %s has the default %s", workload, target, s)
			}
		}
		narrow := must(compilerFor(t, builtin(t, "transpose", nil), target).Lower(parseSchedule("block_x=64,block_y=128")))
		if strings.Contains(narrow.Source, "strip") != wide {
			t.Errorf("on %s a narrow transpose is\n%s", target, narrow.Source)
		}
	}
}
