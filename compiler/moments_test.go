package compiler

import (
	"fmt"
	"slices"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

const columnVariances = `x = input("x", f32, [%d, 2048], range=(%v, %v))
c = x - %s
output("y", (c * c).mean(axis=0))`

func TestALargeVarianceIsTakenInOneReading(t *testing.T) {
	t.Parallel()
	// The mean is 30,000 times the deviation, which sums of squares in f32 would lose.
	g := parse(t, fmt.Sprintf(columnVariances, 2048, 1000, 1000.1, "x.mean(axis=0, keepdims=True)"))
	probe := probes(t, g, verify.Options{})[0]
	for _, target := range []string{"cuda:sm_90", "cpu:avx512"} {
		c := compilerFor(t, g, target)
		readers := 0
		p := must(c.Lower(nil))
		for _, k := range p.Kernels {
			if slices.ContainsFunc(k.Args, func(i int) bool { return p.Params[i].Name == "x" }) {
				readers++
			}
		}
		if readers != 1 || !slices.Contains(c.Shortcuts(), "moments") {
			t.Errorf("on %s, %d kernels read x, with the shortcuts %v", target, readers, c.Shortcuts())
		}
		results, _, err := c.Simulate(nil, probe.Inputs, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		const want = 0.1 * 0.1 / 12
		for i := range int64(2048) {
			if got := results[0].Float(i); got < 0.85*want || got > 1.15*want {
				t.Fatalf("column %d has a variance of %g, want about %g", i, got, want)
			}
		}
		if _, err := probe.Check(results); err != nil {
			t.Error(err)
		}
	}
}

func TestTheDeviationsOfNoTermsSumTo0(t *testing.T) {
	g, o := parse(t, `x = input("x", f32, [size("n", 65536), 64])
c = x - x.mean(axis=0, keepdims=True)
output("y", (c * c).sum(axis=0))`), options("cuda:sm_90")
	o.Symbolic = true
	c, empty := must(New(g, o)), map[string]int64{"n": 0}
	probe := probes(t, must(g.Resize(empty)), verify.Options{})[0]
	if got := must(c.SimulateAt(empty, nil, probe.Inputs, 0, 0))[0].Float(0); got != 0 || !slices.Contains(c.Shortcuts(), "moments") {
		t.Errorf("got %g, with the shortcuts %v", got, c.Shortcuts())
	}
}

func TestMomentsAreOnlyForLargeVariancesWhereF64IsFast(t *testing.T) {
	const mean = "x.mean(axis=0, keepdims=True)"
	for _, c := range []struct {
		rows           int
		centre, target string
	}{{512, mean, "cuda:sm_90"}, {2048, mean, "cuda:sm_89"}, {2048, mean, "cpu:avx2"}, {2048, "x.max(axis=0, keepdims=True) * 0.5", "cuda:sm_90"}} {
		g := parse(t, fmt.Sprintf(columnVariances, c.rows, 0, 1, c.centre))
		if slices.Contains(compilerFor(t, g, c.target).Shortcuts(), "moments") {
			t.Errorf("%+v is taken from moments", c)
		}
	}
}

func TestACPUTakesMomentsOnlyOfTermsThatWaitForMemory(t *testing.T) {
	for term, want := range map[string]bool{
		`input("x", f32, [2048, 2048]) + 1`:                       true,
		`input("x", bf16, [2048, 2048]).astype(f32)`:              false,
		`sigmoid(input("x", f32, [2048, 2048]))`:                  false,
		`input("a", f32, [2048, 1]) - input("b", f32, [1, 2048])`: false,
	} {
		c := compilerFor(t, parse(t, fmt.Sprintf(`output("y", (%s).var())`, term)), "cpu:avx512")
		if slices.Contains(c.Shortcuts(), "moments") != want {
			t.Errorf("the variance of %s has the shortcuts %v", term, c.Shortcuts())
		}
	}
}
