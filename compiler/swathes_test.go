package compiler

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func TestSwathesReachEveryResultOnce(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(productShapes[0], "f32", 37, 2050, 5))
	cases := probes(t, g, verify.Options{})[:1]
	for i, knobs := range []string{"swathe=2048", "swathe=16", "swathe=20,block_k=4,split_k=2,combine=grid", "swathe=13,block_k=4,split_k=2,combine=atomic"} {
		lowering := options("cuda:sm_90")
		lowering.Symbolic = i == 1
		c, s := must(New(g, lowering)), parseSchedule("thread_y=4,tile_y=2,block_y=8,tile_x=1,block_x=32,"+knobs)
		if !strings.Contains(must(c.Explain(s, "transforms")), "side by side") {
			t.Errorf("%s has no swathes", knobs)
		}
		if err := agrees(c, s, cases); err != nil {
			t.Error(err)
		}
	}
}

func TestOnlyAWideProductHasSwathes(t *testing.T) {
	for _, test := range []struct {
		m, n int
		want string
	}{{4096, 8192, "take 16 blocks"}, {512, 50257, "take 4 blocks"}, {4096, 2048, ""}, {16, 11008, ""}} {
		c := compilerFor(t, parse(t, shaped(productShapes[0], "bf16", test.m, test.n, 4096)), "cuda:sm_90")
		got := must(c.Explain(nil, "transforms"))
		if strings.Contains(got, "side by side") != (test.want != "") || !strings.Contains(got, test.want) {
			t.Errorf("%+v gives\n%s", test, got)
		}
	}
}

func TestAStoredScheduleKeepsItsOrderOfBlocks(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(productShapes[0], "bf16", 4096, 8192, 512)), "cuda:sm_90")
	stored := c.Space().Sample(rand.New(rand.NewPCG(1, 1)))
	byRows := maps.Clone(stored)
	byRows["swathe"] = space.Int(1)
	delete(stored, "swathe")
	if must(c.Lower(stored)).Source != must(c.Lower(byRows)).Source {
		t.Error("a schedule from before the knob has swathes")
	}
}
