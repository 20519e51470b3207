package compiler

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// onTensorCores is a random schedule with the kernel's optional tensor cores on, under whichever name it has for them.
func onTensorCores(t *testing.T, c *Compiler, rng *rand.Rand) space.Schedule {
	t.Helper()
	for _, name := range []string{"tf32x3", "tensor_cores", "k2.tf32x3", "k2.tensor_cores"} {
		if narrowed, err := c.Space().Narrow(name, []space.Value{space.Bool(true)}); err == nil {
			return narrowed.Sample(rng)
		}
	}
	t.Fatalf("no tensor cores among %s", c.Default())
	return nil
}

func TestProductsOfHalvesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 8 {
		rng := rand.New(rand.NewPCG(uint64(seed), 14))
		size := func() int { return []int{18, 24, 33, 40, 72}[rng.IntN(5)] }
		source := shaped(productShapes[seed%len(productShapes)], "f32", size(), size(), size())
		g, o := parse(t, source), options("cuda:sm_90")
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		if err := agrees(c, onTensorCores(t, c, rng), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestAttentionInFragmentsAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	scores := slices.Concat(attentionScores, []string{"score + gate[h, i, j]", "where(abs(i - j) < 9, score, -inf)"})
	for seed := range setting("AUTOTUNE_CASES", 96) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 15))
		shape := attentionEnding(scores[seed%len(scores)], runningEndings[seed%len(runningEndings)])
		source := shaped(shape, []string{"f32", "f32", "f16", "bf16"}[rng.IntN(4)], 12+rng.IntN(30), 26+rng.IntN(50), 16+4*rng.IntN(3))
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		s := onTensorCores(t, c, rng)
		if _, offered := s["block_k"]; offered {
			s["block_k"] = space.Int([]int64{16, 32, 128}[rng.IntN(3)])
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: true})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

// groupsOfHalves is a random schedule for groups of warps, whose tiles are too large for onTensorCores to come upon often.
func groupsOfHalves(c *Compiler, rng *rand.Rand, stagger bool) space.Schedule {
	prefix := "k2."
	if _, first := c.Default()["warp_groups"]; first {
		prefix = ""
	}
	groups := must(c.Space().Narrow(prefix+"warp_groups", []space.Value{space.Bool(true)}))
	s := must(groups.Narrow(prefix+"stagger", []space.Value{space.Bool(stagger)})).Sample(rng)
	odd := maps.Clone(s)
	odd[prefix+"split_k"] = space.Int([]int64{3, 24, 40, 100}[rng.IntN(4)])
	if _, err := c.Complete(odd); err == nil && rng.IntN(3) == 0 {
		return odd
	}
	return s
}

func TestGroupsThatSplitAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	scores := slices.Concat(attentionScores, []string{"score + gate[h, i, j]", "where(abs(i - j) < 9, score, -inf)"})
	for seed := range setting("AUTOTUNE_CASES", 96) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 16))
		size := func() int { return []int{33, 40, 72, 136}[rng.IntN(4)] }
		source := shaped(productShapes[seed%len(productShapes)], "f32", size(), size(), size())
		if seed%3 == 2 {
			source = shaped(attentionEnding(scores[seed/3%len(scores)], runningEndings[seed/3%len(runningEndings)]), "f32", 33+rng.IntN(40), size(), 32+4*rng.IntN(3))
		}
		g := parse(t, source)
		c := compilerFor(t, g, "cuda:sm_90")
		if err := agrees(c, groupsOfHalves(c, rng, seed%2 == 0), probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

// splitting is the alternatives that differ by their tensor cores.
func splitting(c *Compiler) []space.Schedule {
	return slices.DeleteFunc(unrepacked(c), func(s space.Schedule) bool { return s["turn_y"].Bool() })
}

func TestTensorCoresThatSplitAreTheAlternativeAndNeverTheDefault(t *testing.T) {
	t.Parallel()
	for _, shape := range slices.Concat(productShapes[:4], productShapes[8:9], attentionShapes[:1]) {
		for _, sizes := range [][3]int{{2, 3, 16}, {5, 4096, 64}, {4096, 20, 128}, {33, 65, 100}, {1000, 1021, 77}, {4096, 4096, 256}} {
			for _, target := range []string{"cuda:sm_80", "cuda:sm_86", "cuda:sm_90"} {
				c := compilerFor(t, parse(t, shaped(shape, "f32", sizes[0], sizes[1], sizes[2])), target)
				label, others := fmt.Sprintf("%s at %v:\n%s", target, sizes, shape), splitting(c)
				if len(others) == 3 && others[2]["stagger"].Bool() {
					others = others[:2]
				}
				on, offered := c.Default()["tf32x3"]
				switch {
				case !offered && sizes[1] >= 16:
					t.Errorf("no tf32x3 for %s", label)
				case offered && (on.Bool() || len(others) == 0 || !others[0]["tf32x3"].Bool() || others[0]["warp_groups"].Bool()):
					t.Errorf("the default is %s, and the alternatives %v for %s", c.Default(), others, label)
				case target == "cuda:sm_90" && min(sizes[0], sizes[1], sizes[2]) >= 64 && (len(others) != 2 || !others[1]["warp_groups"].Bool()):
					t.Errorf("the alternatives are %v, with none for groups, for %s", others, label)
				}
			}
		}
	}
}

func TestGroupsWithoutHalvesAreRefusedByName(t *testing.T) {
	for _, name := range []string{"matmul", "attention"} {
		_, err := compilerFor(t, builtin(t, name, nil), "cuda:sm_90").Lower(parseSchedule("warp_groups=on"))
		if err == nil || !strings.Contains(err.Error(), "warp_groups needs tf32x3") {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}

func TestWeightsAreSplitIn16BitsOnlyWhereNothingIsLost(t *testing.T) {
	for _, c := range []struct{ scores, values, ending, knob string }{
		{"bf16", "bf16", "matmul(w, v).astype(bf16)", "tensor_cores"},
		{"f16", "f16", "matmul(w, v).astype(f32)", "tensor_cores"},
		{"bf16", "bf16", "matmul(w.astype(f32), v.astype(f32))", "tf32x3"},
		{"f32", "bf16", "matmul(w, v).astype(bf16)", "tf32x3"},
		{"f16", "f16", `matmul(w * input("gate", f16, [64, 64]), v)`, "tf32x3"},
	} {
		source := fmt.Sprintf(`q, k, v = input("q", %[1]s, [64, 32]), input("k", %[1]s, [64, 32]), input("v", %[2]s, [64, 32])
s = einsum("id,jd->ij", q, k)
e = exp(s - s.max(axis=-1, keepdims=True))
w = e / e.sum(axis=-1, keepdims=True)
output("y", %[3]s)`, c.scores, c.values, c.ending)
		if s := compilerFor(t, parse(t, source), "cuda:sm_90").Default(); s[c.knob] != space.Bool(false) {
			t.Errorf("%+v has the default %s", c, s)
		}
	}
}

func TestHalvesAreLoadedWithNoBankConflicts(t *testing.T) {
	for name, set := range map[string]map[string]string{"matmul": {"m": "4096", "n": "4096", "k": "64"}, "conv2d": {"channels": "8"}, "attention": {"n": "128"}} {
		c := compilerFor(t, builtin(t, name, set), "cuda:sm_90")
		for _, s := range c.Alternatives() {
			if traffic, err := c.Traffic(s); err != nil || traffic.BankConflicts > 0 {
				t.Errorf("%s with %s: %+v, error %v", name, s, traffic, err)
			}
		}
	}
}

func TestAShortLastStretchOfKeysMayStartAtAnyRegister(t *testing.T) {
	t.Parallel()
	g := parse(t, shaped(attentionShapes[0], "f32", 33, 136, 32))
	s := parseSchedule("tf32x3=on,warp_groups=on,block_y=64,thread_y=32,split_k=100,pipeline=2")
	if err := agrees(compilerFor(t, g, "cuda:sm_90"), s, probes(t, g, verify.Options{})[:1]); err != nil {
		t.Error(err)
	}
}

func TestStaggeredGroupsAreAnAlternativeAndMeetOnceInATrip(t *testing.T) {
	for name, size := range map[string]string{"matmul": "k", "attention": "n"} {
		barriers := func(length string) (count, run int64) {
			set := map[string]map[string]string{"matmul": {"m": "4096", "n": "4096"}, "attention": {"heads": "256"}}[name]
			set[size] = length
			c := compilerFor(t, builtin(t, name, set), "cuda:sm_90")
			others := splitting(c)
			s := others[len(others)-1]
			if !s["stagger"].Bool() || must(c.Complete(parseSchedule("tf32x3=on,warp_groups=on")))["stagger"].Bool() {
				t.Fatalf("%s must stagger in its last alternative, and never unasked: %v", name, others)
			}
			traffic := must(c.Traffic(s))
			if traffic.BankConflicts > 0 {
				t.Errorf("%s: %+v", name, traffic)
			}
			return traffic.Barriers, s["split_k"].Int()
		}
		few, run := barriers("128")
		if many, _ := barriers("256"); many-few != 128/run {
			t.Errorf("%s has %d more barriers for %d more runs", name, many-few, 128/run)
		}
	}
}

func TestSimulatorCatchesAFenceAfterItsBarrier(t *testing.T) {
	g := parse(t, shaped(productShapes[0], "f32", 64, 64, 64))
	c := compilerFor(t, g, "cuda:sm_90")
	m := must(c.lowerChecked(parseSchedule("tf32x3=on,warp_groups=on")))
	late := ir.Rewrite(m.Body, func(s ir.Stmt) []ir.Stmt {
		i, ok := s.(*ir.Intrinsic)
		switch {
		case ok && i.Instruction == ir.PublishTiles:
			return nil
		case ok && i.Instruction == ir.StartHalves:
			return []ir.Stmt{&ir.Intrinsic{Instruction: ir.PublishTiles}, s}
		}
		return []ir.Stmt{s}
	})
	err := moduleAgrees(c, &ir.Module{Params: m.Params, Body: late}, g, probes(t, g, verify.Options{})[:1])
	if err == nil || !strings.Contains(err.Error(), "not been published") {
		t.Errorf("got the error %v", err)
	}
}

func TestAConvolutionIsNotStaggeredEarly(t *testing.T) {
	others := splitting(compilerFor(t, builtin(t, "conv2d", map[string]string{"n": "8", "filters": "128"}), "cuda:sm_90"))
	if last := others[len(others)-1]; last["block_y"].Int() != 128 || last["stagger"].Bool() {
		t.Errorf("the last alternative is %s, want two groups in step", last)
	}
}
