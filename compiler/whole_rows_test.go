package compiler

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const rowSoftmax = `x = input("x", t, [m, n])
e = exp(x - x.max(axis=-1, keepdims=True))
output("y", e / e.sum(axis=-1, keepdims=True))`

// tinyRows have m rows of n, or m matrices of k x k.
var tinyRows = []string{
	rowSoftmax,
	`x = input("x", t, [m, n])
c = x - x.mean(axis=-1, keepdims=True)
r = rsqrt((c * c).mean(axis=-1, keepdims=True) + 1e-5)
output("y", c * r * input("gain", t, [n]))
output("r", r)`,
	`x, labels = input("x", t, [m, n]), input("labels", i32, [m], range=(0, n))
top = x.max(axis=-1)
total = exp(x - top.reshape([m, 1])).sum(axis=-1)
output("loss", compute([m], lambda i: log(total[i]) + top[i] - x[i, labels[i]]))`,
	`x = input("x", t, [m, n])
output("y", compute([m, n], lambda i, j: reduce_sum([n], lambda r: where(r <= j, x[i, r], 0))))`,
	`x = input("x", t, [m, n])
output("top", x.max(axis=-1))
output("signs", x > 0)`,
	`x = input("x", u8, [m, n], range=(0, 256))
output("y", x - x.min(axis=-1, keepdims=True))`,
	`output("y", matmul(input("a", t, [m, k, k]), input("b", t, [m, k, k])))`,
	`output("y", einsum("bij,bj->bi", input("a", t, [m, k, n]), input("x", t, [m, n])))`,
}

func wholeRowCase(rng *rand.Rand) string {
	types := []string{"f32", "f32", "bf16", "f16", "f64"}
	return shaped(tinyRows[rng.IntN(len(tinyRows))], types[rng.IntN(len(types))], 64+rng.IntN(90), 5+rng.IntN(12), 3+rng.IntN(2))
}

// inWholeRows is an odd schedule with whole_rows on, if c has that.
func inWholeRows(c *Compiler, rng *rand.Rand) space.Schedule {
	if _, offered := c.Default()["whole_rows"]; !offered {
		return oddSchedule(c, rng)
	}
	s := must(c.Space().Narrow("whole_rows", []space.Value{space.Bool(true)})).Sample(rng)
	return withOddExtents(c, s, rng)
}

func TestWholeRowsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, exercised := setting("AUTOTUNE_CASES", 100)/5, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 41))
		source := wholeRowCase(rng)
		g := parse(t, source)
		cases := probes(t, g, verify.Options{Seed: int64(seed), Special: seed%2 == 0})
		for _, target := range []string{cpuTargets[seed%3], "cuda:sm_90"} {
			c := compilerFor(t, g, target)
			s := inWholeRows(c, rng)
			if err := agrees(c, s, cases); err != nil {
				t.Fatalf("case %d: %v\n%s", seed, err, source)
			}
			if s["whole_rows"].Bool() {
				exercised++
			}
		}
	}
	if exercised < 2*count*3/4 {
		t.Errorf("only %d of %d schedules took whole rows", exercised, 2*count)
	}
}

func TestWholeRowsAreTriedSecondAndLeaveStoredSchedulesAlone(t *testing.T) {
	t.Parallel()
	for _, target := range bothTargets {
		c := compilerFor(t, parse(t, shaped(rowSoftmax, "f32", 4096, 10, 0)), target)
		if !c.Alternatives()[0]["whole_rows"].Bool() {
			t.Errorf("%s tries %s second", target, c.Alternatives()[0])
		}
		stored := c.Default()
		maps.DeleteFunc(stored, func(knob string, _ space.Value) bool { return strings.Contains(knob, "rows") })
		if complete := must(c.Complete(stored)); complete["whole_rows"].Bool() {
			t.Errorf("%s completes to %s", stored, complete)
		}
	}
}

func TestOnlyManyShortRowsOfAKnownLengthAreWrittenOut(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		source     string
		rows, cols int
	}{
		"long": {rowSoftmax, 4096, 33}, "few": {rowSoftmax, 63, 10},
		"in place": {`x = input("x", t, [m, n])` + "\n" + `output("y", x - x.sum(axis=-1, keepdims=True), alias=x)`, 4096, 10},
		"random":   {`output("y", (input("x", t, [m, n]) * rand([m, n])).sum(axis=-1))`, 4096, 10},
	} {
		for _, target := range bothTargets {
			if _, offered := compilerFor(t, parse(t, shaped(test.source, "f32", test.rows, test.cols, 0)), target).Default()["whole_rows"]; offered {
				t.Errorf("%s rows are written out on %s", name, target)
			}
		}
	}
}

func TestWholeRowsNeedNoGatherOnACPU(t *testing.T) {
	t.Parallel()
	for _, target := range cpuTargets {
		for _, cols := range []int{5, 8, 21} {
			c := compilerFor(t, parse(t, shaped(rowSoftmax, "f32", 4096, cols, 0)), target)
			passes := must(c.Explain(parseSchedule("whole_rows=on"), "passes"))
			before, after, _ := strings.Cut(passes, "== squares\n")
			if !strings.Contains(before, "ramp(") || after == "" || strings.Contains(after, "ramp(") {
				t.Errorf("rows of %d on %s:\n%.2000s", cols, target, after)
			}
		}
	}
}

func TestWholeRowsAreCoalescedAndFreeOfBankConflicts(t *testing.T) {
	t.Parallel()
	for _, cols := range []int{5, 6, 8, 12, 16, 21, 24, 32} {
		c, s := compilerFor(t, parse(t, shaped(rowSoftmax, "f32", 1024, cols, 0)), "cuda:sm_90"), parseSchedule("rows.thread_x=64,rows.block_x=64")
		if got := must(c.Traffic(s)); got.LoadCoalescing != 1 || got.StoreCoalescing != 1 || got.BankConflicts != 0 || got.SharedRequests == 0 {
			t.Errorf("rows of %d: %+v", cols, got)
		}
		if launch := must(must(c.Lower(parseSchedule("whole_rows=on"))).Plan(nil))[0]; launch.Grid[0]*launch.Block[0] != 1024 {
			t.Errorf("rows of %d get %v blocks of %v threads", cols, launch.Grid, launch.Block)
		}
	}
}

func TestARowOfConstantsIsWrittenOut(t *testing.T) {
	t.Parallel()
	g := parse(t, `output("y", compute([100, 10], lambda i, j: j.astype(f32)))`)
	for _, target := range bothTargets {
		if err := agrees(compilerFor(t, g, target), parseSchedule("whole_rows=on"), probes(t, g, verify.Options{})); err != nil {
			t.Error(err)
		}
	}
}

func TestWholeRowsOfBytesMoveInVectorsOf8(t *testing.T) {
	c := compilerFor(t, parse(t, `x = input("x", u8, [4096, 16])
output("y", x - x.min(axis=1, keepdims=True))`), "cuda:sm_90")
	if text := must(c.Lower(parseSchedule("whole_rows=on"))).Source; !strings.Contains(text, "u8x8") || strings.Contains(text, "u8x16") {
		t.Errorf("got\n%s", text)
	}
}
