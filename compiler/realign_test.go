package compiler

import (
	"maps"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func TestRealignedStencilsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	shapes := append([]string{
		`x = input("x", t, [m + 2, n + 2])
output("y", compute([m, n], lambda i, j: x[i, j + 1] + x[i + 1, j] - x[i + 1, j + 2] + x[i + 2, j + 1]))`,
		`x = input("x", t, [m + 2, n + 2])
output("across", compute([m, n], lambda i, j: x[i + 1, j + 2] - x[i + 1, j]))
output("down", compute([m, n], lambda i, j: x[i + 2, j + 1] - x[i, j + 1]))`,
		`x, y = input("x", t, [m, n + 34]), input("y", t, [m, n])
output("z", y + compute([m, n], lambda i, j: x[i, j + 15] - x[i, j + 17] + where(i > 0, x[i - 1, j + 1], x[i, j + 34])), alias=y)`,
	}, slideShapes[:3]...)
	for seed := range setting("AUTOTUNE_CASES", 80) / 4 {
		rng := rand.New(rand.NewPCG(uint64(seed), 17))
		n := 16*(2+rng.IntN(9)) - []int{2, 2, 0, 5}[rng.IntN(4)]
		source := shaped(shapes[seed%len(shapes)], []string{"f32", "f32", "f64", "bf16", "i32"}[rng.IntN(5)], 2+rng.IntN(16), n, 1)
		g, o := parse(t, source), options("cpu:avx512")
		o.Symbolic = rng.IntN(6) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		if _, offered := s["realign"]; offered {
			s["realign"], s["stream"] = space.Bool(true), space.Bool(rng.IntN(4) > 0)
			wide := maps.Clone(s)
			wide["vector"] = c.Default()["vector"]
			if _, err := c.Complete(wide); err == nil {
				s = wide
			}
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Errorf("case %d, symbolic %v: %v\n%s", seed, o.Symbolic, err, source)
		}
	}
}

func TestARealignedStencilIsTriedEarlyAndStreamsShiftedResults(t *testing.T) {
	for _, name := range []string{"blur", "jacobi2d"} {
		c := compilerFor(t, builtin(t, name, nil), "cpu:avx512")
		others := c.Alternatives()
		last := others[len(others)-1]
		if c.Default()["realign"].Bool() || !last["realign"].Bool() {
			t.Fatalf("%s has the default %s, and the alternatives %v", name, c.Default(), others)
		}
		if source := must(c.Lower(last)).Source; !regexp.MustCompile(`\bstream_f32x16\(.*funnel`).MatchString(source) {
			t.Errorf("%s gives\n%s", name, source)
		}
	}
}

func TestRealignedRowsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, exercised := setting("AUTOTUNE_CASES", 96)/4, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 23))
		source := shaped(sweptRows[seed%len(sweptRows)], []string{"f32", "bf16", "f64"}[rng.IntN(3)], 2+rng.IntN(18), 65+rng.IntN(150), 1)
		g, o := parse(t, source), options(cpuTargets[rng.IntN(2)])
		o.Symbolic = rng.IntN(4) == 0
		c := must(New(g, o))
		s := oddSchedule(c, rng)
		if _, offered := s["realign"]; offered {
			s["realign"] = space.Bool(true)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d on %s, symbolic %v: %v\n%s", seed, o.Target, o.Symbolic, err, source)
		}
		if skewed.MatchString(must(c.Lower(s)).Source) {
			exercised++
		}
	}
	if exercised < count/3 {
		t.Errorf("only %d of %d cases were realigned", exercised, count)
	}
}

var skewed = regexp.MustCompile(`\bskew(_\d+)? = [^(]*\(`)

func TestLongRowsAreRealignedEarlyIfTheyStartWithinVectors(t *testing.T) {
	for cols, want := range map[string]bool{"1021": true, "1024": false, "101": false} {
		for _, target := range cpuTargets {
			c, tried := compilerFor(t, builtin(t, "layernorm", map[string]string{"cols": cols}), target), false
			for _, s := range c.Alternatives() {
				tried = tried || s["realign"].Bool()
			}
			if tried != (want && target != "cpu:neon") || c.Default()["realign"].Bool() {
				t.Errorf("%s columns on %s have the default %s, and the alternatives %v", cols, target, c.Default(), c.Alternatives())
			}
		}
	}
}
