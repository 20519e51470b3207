package compiler

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

func TestDefaultsCoalesceAndHaveNoBankConflicts(t *testing.T) {
	// Shifted rows straddle sectors, and a bag's index is one word of its sector.
	scattered := map[string]bool{"jacobi2d": true, "blur": true, "conv2d": true, "embedding_bag": true}
	for _, name := range workloads.Names() {
		for _, dtype := range []string{"f32", "bf16"} {
			set := map[string]string{}
			if _, typed := builtin(t, name, nil).Types()["dtype"]; typed {
				set["dtype"] = dtype
			}
			traffic, err := compilerFor(t, builtin(t, name, set), "cuda:sm_90").Traffic(nil)
			if err != nil || traffic.BankConflicts > 0 || !scattered[name] && min(traffic.LoadCoalescing, traffic.StoreCoalescing) < 1 {
				t.Errorf("%s in %s: %+v, error %v", name, dtype, traffic, err)
			}
		}
	}
}

func TestDefaultProductsAreInTheSpaceOnEveryDevice(t *testing.T) {
	for i, shape := range productShapes {
		for _, sizes := range [][3]int{{2, 4096, 4096}, {4093, 1021, 999}, {4096, 4096, 4096}, {17, 3, 100000}} {
			for _, dtype := range []string{"f32", "f16"} {
				target := []string{"cuda:sm_90", "cuda:sm_86", "cuda:sm_80"}[i%3]
				c := compilerFor(t, parse(t, shaped(shape, dtype, sizes[0], sizes[1], sizes[2])), target)
				s := c.Default()
				if cores, offered := s["tensor_cores"]; offered && !cores.Bool() {
					t.Errorf("%s, %v on %s: %s has given up the tensor cores", shape, sizes, target, s)
				}
				if err := c.Space().Check(s); err != nil {
					t.Errorf("%s, %v in %s on %s: %v", shape, sizes, dtype, target, err)
				}
			}
		}
	}
}

func TestDefaultsOfLargeProductsHaveNoBankConflicts(t *testing.T) {
	for name, set := range map[string]map[string]string{"matmul": {"m": "4096", "n": "4096", "k": "64"}, "conv2d": {"n": "16", "channels": "8"}} {
		if traffic, err := compilerFor(t, builtin(t, name, set), "cuda:sm_90").Traffic(nil); err != nil || traffic.BankConflicts > 0 {
			t.Errorf("%s: %+v, error %v", name, traffic, err)
		}
	}
}

func TestAWindowIsCopiedWithNoDivisionInItsLoop(t *testing.T) {
	source := must(compilerFor(t, builtin(t, "conv2d", map[string]string{"n": "16"}), "cuda:sm_90").Lower(nil)).Source
	copies := regexp.MustCompile(`copyasync_f32\((&x_tile.*\]), (.*)`).FindAllStringSubmatch(source, -1)
	for _, c := range copies {
		// The test for padding divides the thread's own place, which is the same in every turn.
		if addresses, test := c[1], c[2]; strings.ContainsAny(addresses, "/%") || strings.Contains(test, "k_chunk") {
			t.Fatalf("a copy is %s", c[0])
		}
	}
	if len(copies) == 0 {
		t.Error("nothing is copied")
	}
}

func TestASmallImageFillsWholeTiles(t *testing.T) {
	g := builtin(t, "conv2d", map[string]string{"rows": "14", "cols": "14", "channels": "4", "filters": "8"})
	for target, old := range map[string]string{
		"cpu:avx2":   "block_k=4,block_x=16,block_y=8,split_k=4,stage_x=on,stage_y=off,stream=on,thread_x=16,tile_y=6,unroll=1,vector=8,x_outer=on",
		"cuda:sm_90": "block_x=16,block_y=64,pad=4,pipeline=2,split_k=4,stage_x=on,stage_y=on,thread_x=8,thread_y=16,tile_x=4,tile_y=4,unroll=1,vector=2",
	} {
		c := compilerFor(t, g, target)
		if plan := c.kernels[0].plan; plan.X.Size != 14*14 {
			t.Errorf("on %s the lanes run along %d elements", target, plan.X.Size)
		}
		for _, schedule := range []string{"", old} {
			if err := agrees(c, parseSchedule(schedule), probes(t, g, verify.Options{})); err != nil {
				t.Errorf("%s: %v", target, err)
			}
		}
	}
}

func TestAScheduleIsNotRefusedForBuffersThatItLeavesOut(t *testing.T) {
	const old = "block_k=16,block_x=64,block_y=32,combine=launch,pad=0,split_k=32,stage_x=on,stage_y=on,tensor_cores=on," +
		"thread_x=32,thread_y=16,tile_x=4,tile_y=4,unroll=1,vector=2,warp_groups=off,warp_x=16"
	c := compilerFor(t, builtin(t, "conv2d", map[string]string{"rows": "28", "cols": "2", "dtype": "f16"}), "cuda:sm_90")
	if s, err := c.Complete(parseSchedule(old)); err != nil || s["pipeline"].Int() != 1 {
		t.Errorf("got %s, error %v", s, err)
	}
	if _, err := c.Complete(parseSchedule(old + ",pipeline=3")); err == nil {
		t.Error("three buffers were taken to fit")
	}
}

func TestDefaultsOfFewColumnsAndShortRowsSuitAGPU(t *testing.T) {
	const softmax = `x = input("x", f32, [%d, %d])
e = exp(x - x.max(axis=%d, keepdims=True))
output("y", e / e.sum(axis=%[3]d, keepdims=True))`
	for _, source := range []string{
		fmt.Sprintf(softmax, 1024, 2048, 0), fmt.Sprintf(softmax, 1<<16, 10, 1), fmt.Sprintf(softmax, 1<<16, 16, 1),
		`output("y", input("x", f32, [4096, 128, 8]).sum(axis=1))`,
	} {
		c := compilerFor(t, parse(t, source), "cuda:sm_90")
		traffic, blocks := must(c.Traffic(nil)), must(c.Lower(nil)).Kernels[0].Grid[0].Value
		if blocks < 132 || min(traffic.LoadCoalescing, traffic.StoreCoalescing) < 1 {
			t.Errorf("%s\nhas %d blocks and %+v", source, blocks, traffic)
		}
	}
}

func TestAGPUKeepsLongRowsInTheRegistersOfManyThreads(t *testing.T) {
	for _, name := range []string{"softmax", "layernorm", "rmsnorm"} {
		for cols, threads := range map[string]int64{"16384": 512, "20000": 1024, "32768": 1024} {
			s := compilerFor(t, builtin(t, name, map[string]string{"rows": "1024", "cols": cols}), "cuda:sm_90").Default()
			if !s["keep"].Bool() || s["thread_x"].Int() != threads {
				t.Errorf("%s over %s has the default %s", name, cols, s)
			}
		}
	}
}

func TestDefaultsShrinkToFitWhatAScheduleNames(t *testing.T) {
	c := compilerFor(t, builtin(t, "matmul", map[string]string{"n": "4096"}), "cpu:avx512")
	if s, err := c.Complete(parseSchedule("block_x=2048")); err != nil || s["block_x"].Int() != 2048 || s["block_y"].Int() != 256 || s["split_k"].Int() != 512 {
		t.Errorf("got %s, error %v", s, err)
	}
	if _, err := c.Complete(parseSchedule("block_x=4096,split_k=1024")); err == nil || !strings.Contains(err.Error(), "block_y=1024") {
		t.Errorf("a panel of 16 MB gives %v", err)
	}
	c = compilerFor(t, builtin(t, "matmul", nil), "cpu:avx2")
	if s, err := c.Complete(parseSchedule("tile_y=64,thread_x=128")); err != nil || s["unroll"].Int() != 1 || s["block_x"] != c.Default()["block_x"] {
		t.Errorf("too large a tile gives %s, error %v", s, err)
	}
	c = compilerFor(t, builtin(t, "transpose", nil), "cpu:avx512")
	for partial, rows := range map[string]int64{"block_x=256": 512, "block_x=64": 4096, "block_x=256,block_y=2048": 2048} {
		if s, err := c.Complete(parseSchedule(partial)); err != nil || s["block_y"].Int() != rows {
			t.Errorf("%s gives %s, error %v", partial, s, err)
		}
	}
}

func TestAFewRowsAreTransposedInStripsOrInAPanel(t *testing.T) {
	for _, rows := range []int{12, 40, 64} {
		g := parse(t, shaped(`x = input("x", t, [m, k, n])
output("y", compute([m, n, k], lambda b, j, i: x[b, i, j]))`, "f32", 2, 300, rows))
		c := compilerFor(t, g, "cpu:avx512")
		others := slices.DeleteFunc(c.Alternatives(), func(s space.Schedule) bool { return s["whole_rows"].Bool() })
		for s, strips := range map[*space.Schedule]bool{new(c.Default()): true, &others[0]: false} {
			if k := c.kernels[0]; k.plan.Strip(must(k.configure(*s))) > 0 != strips {
				t.Errorf("%d rows, %s: want strips to be %v", rows, *s, strips)
			}
			if err := agrees(c, *s, probes(t, g, verify.Options{})); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestOnlyALargeTableIsPrefetchedFromAfar(t *testing.T) {
	const lookup = `table, at = input("table", t, [k, n]), input("at", i64, [m], range=(0, k))
output("y", compute([m, n], lambda i, j: table[at[i], j]))`
	for rows, far := range map[int]bool{1000: false, 100000: true} {
		s := compilerFor(t, parse(t, shaped(lookup, "f32", 32768, 128, rows)), "cpu:avx2").Default()
		if s["prefetch"].Int() >= 8192 != far {
			t.Errorf("a table of %d rows has the default %s", rows, s)
		}
	}
}

func TestTheAlternativeIsTheOtherKindOfCoresDefault(t *testing.T) {
	for _, c := range []struct{ workload, target, knob, usual, other string }{
		{"transpose", "cpu:avx512", "block_x", "32", "128"},
		{"transpose", "cpu:avx2", "block_x", "128", "256"}, // strips need vectors that fill a line
		{"sum", "cpu:avx512", "prefetch", "4096", "0"},
		{"sum", "cpu:avx2", "weave", "off", "on"},
		{"embedding_bag", "cpu:avx512", "prefetch", "512", "16384"},
		{"conv2d", "cpu:avx2", "block_x", "64", "16"}, // less than the space would offer otherwise
	} {
		compiler := compilerFor(t, builtin(t, c.workload, nil), c.target)
		usual, others := compiler.Default(), compiler.Alternatives()
		if len(others) == 0 || usual[c.knob].String() != c.usual || others[0][c.knob].String() != c.other {
			t.Errorf("%s on %s has the default %s, and then %v", c.workload, c.target, usual, others)
		}
	}
	for workload, target := range map[string]string{"transpose": "cuda:sm_90", "attention": "cpu:avx512"} {
		if others := compilerFor(t, builtin(t, workload, nil), target).Alternatives(); others != nil {
			t.Errorf("%s on %s has one default, but also %v", workload, target, others)
		}
	}
}

func TestARowWithOneElementOverStaysInVectors(t *testing.T) {
	for _, name := range []string{"softmax", "bias_gelu"} {
		for _, cols := range []string{"3", "49", "1025"} {
			source := must(compilerFor(t, builtin(t, name, map[string]string{"cols": cols}), "cpu:avx2").Lower(parseSchedule("stream=off"))).Source
			if strings.Contains(source, "__builtin_expf") {
				t.Errorf("%s of %s columns calls the C library", name, cols)
			}
		}
	}
}

func TestTheDefaultTasksOfASmallProductShareItEvenly(t *testing.T) {
	for _, tc := range []struct{ m, n, k, want string }{
		{"257", "257", "257", "block_x=144"}, {"197", "768", "768", "block_x=384"}, {"32", "32", "50000", "block_k=8192"},
	} {
		s := compilerFor(t, builtin(t, "matmul", map[string]string{"m": tc.m, "n": tc.n, "k": tc.k}), "cpu:avx2").Default()
		if !strings.Contains(s.String(), tc.want) {
			t.Errorf("%s x %s x %s on two cores: %s, want %s", tc.m, tc.n, tc.k, s, tc.want)
		}
	}
}

func TestAnOmittedVectorDividesTheGivenLanes(t *testing.T) {
	c := compilerFor(t, builtin(t, "bias_gelu", map[string]string{"cols": "3"}), "cpu:avx2")
	for lanes, want := range map[int64]int64{1: 1, 3: 1, 6: 2, 12: 4} {
		if s, err := c.Complete(space.Schedule{"thread_x": space.Int(lanes)}); err != nil || s["vector"].Int() != want {
			t.Errorf("thread_x=%d gave %s, error %v", lanes, s, err)
		}
	}
}

func TestShortRowsAndLongFiltersGetBlocksOfSeveralWarps(t *testing.T) {
	for _, source := range []string{
		shaped(filter(0, 3, 1, 1), "f32", 7, 7, 960),
		`x, w = input("x", f32, [1048576 + 127]), input("w", f32, [128])
output("y", compute([1048576], lambda i: reduce_sum([128], lambda j: x[i + j] * w[j])))`,
	} {
		block := must(compilerFor(t, parse(t, source), "cuda:sm_90").Lower(nil)).Kernels[0].Block
		if threads := must(block[0].Eval(nil)) * must(block[1].Eval(nil)); threads < 128 {
			t.Errorf("%s\ngets blocks of %d threads", source, threads)
		}
	}
}

func TestEachRunOfAProductIsSummedByItself(t *testing.T) {
	const terms = 256
	c := compilerFor(t, builtin(t, "matmul", map[string]string{"m": "8", "n": "8", "k": fmt.Sprint(terms)}), "cpu:avx2")
	a, b := tensor.New(graph.F32, 8, terms), tensor.New(graph.F32, terms, 8)
	for i := range a.Len() {
		a.SetFloat(i, 1)
		b.SetFloat(i, 1)
	}
	a.SetFloat(0, 1<<24) // a single sum would lose every 1 after this
	outputs, _, err := c.Simulate(parseSchedule("split_k=64"), []*tensor.Tensor{a, b}, 0, 0)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := outputs[0].Float(0), float64(1<<24+terms-64); got != want {
		t.Errorf("the sum is %v, want %v", got, want)
	}
}

func TestAGPUAlsoTriesWiderStepsAlongUnalignedRows(t *testing.T) {
	for want, value := range map[string]string{
		"thread_x=64": "x.T",
		"vector=4":    "compute([4093, 1021 - 28], lambda i, j: reduce_sum([29], lambda r: x[i, j + r] * x[0, r]))",
	} {
		c := compilerFor(t, parse(t, `x = input("x", f32, [4093, 1021]); output("y", `+value+")"), "cuda:sm_90")
		has := func(s space.Schedule) bool { return slices.Contains(strings.Split(s.String(), ","), want) }
		if has(c.Default()) || !slices.ContainsFunc(c.Alternatives(), has) {
			t.Errorf("%s has the default %s, and then %v; want %s among those", value, c.Default(), c.Alternatives(), want)
		}
	}
}

func TestUnalignedRowsKeepAsManyBytesInFlightOnAGPU(t *testing.T) {
	for _, test := range []struct{ name, dtype, want, second string }{
		{"softmax", "f32", "thread_x=64,keep=on", "thread_x=256"},
		{"layernorm", "bf16", "thread_x=32,keep=on", "thread_x=256"},
		{"rowsum", "f32", "thread_x=64,unroll=8", "thread_x=256,unroll=4"},
		{"colsum", "f32", "unroll=8", "unroll=4"},
		{"bias_gelu", "f32", "tile_y=4", "tile_y=1"},
		{"transpose", "bf16", "tile_y=8", "tile_y=4"},
	} {
		c := compilerFor(t, builtin(t, test.name, map[string]string{"rows": "4093", "cols": "1021", "dtype": test.dtype}), "cuda:sm_90")
		for want, got := range map[string]space.Schedule{test.want: c.Default(), test.second: c.Alternatives()[0]} {
			for knob, value := range parseSchedule(want) {
				if got[knob] != value {
					t.Errorf("%s gets %s, want %s", test.name, got, want)
				}
			}
		}
	}
	c := compilerFor(t, builtin(t, "softmax", map[string]string{"cols": "1021"}), "cuda:sm_90")
	if s, err := c.Complete(parseSchedule("thread_x=1024")); err != nil || s["thread_y"].Int() != 1 {
		t.Errorf("a block of one row gives %s, error %v", s, err)
	}
}

func TestResultsThatFitTheCacheAreAlsoTriedWithoutStreaming(t *testing.T) {
	for side, want := range map[int]bool{2304: true, 4096: false} {
		c := compilerFor(t, parse(t, fmt.Sprintf(`output("y", input("a", f32, [%d, 1]) * input("b", f32, [%[1]d]))`, side)), "cpu:avx2")
		if !c.Default()["stream"].Bool() || slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool { return !s["stream"].Bool() }) != want {
			t.Errorf("%d rows have the default %s, and the alternatives %v", side, c.Default(), c.Alternatives())
		}
	}
}
