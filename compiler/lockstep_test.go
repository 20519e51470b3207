package compiler

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

var longChains = []string{
	`x = input("x", t, [m, n * k])
output("y", x * tanh(log(1 + exp(x))), alias=x)`,
	`x = input("x", t, [m, n * k]) + input("bias", t, [n * k])
output("y", 0.5 * x * (1 + tanh(0.8 * (x + 0.04 * x * x * x))))`,
	`output("y", log(1 + exp(-input("x", t, [m, n * k]))).sum(axis=-1))`,
	`output("y", log(1 + exp(-input("x", t, [m + k, n]))).sum(axis=0))`,
	`x = 50 * tanh(input("x", t, [m, n * k], range=(-9, 9)) / 50)
e = exp(x - x.max(axis=-1, keepdims=True))
output("y", e / e.sum(axis=-1, keepdims=True))`,
	`x = input("x", t, [m, n * k])
output("y", compute(x.shape, lambda i, j: where(i > 0, log(1 + exp(x[i - 1, j])), 0.0)))`,
}

func TestLockstepAgreesWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 72) / 4 {
		rng := rand.New(rand.NewPCG(uint64(seed), 7))
		source := shaped(longChains[seed%len(longChains)], []string{"f32", "f64", "bf16"}[rng.IntN(3)], 2+rng.IntN(8), 5+rng.IntN(20), 5+rng.IntN(10))
		g := parse(t, source)
		c := compilerFor(t, g, "cpu:avx2")
		s := c.Space().Sample(rng)
		s["lockstep"] = space.Bool(true)
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestInLockstepEveryExponentialOfAStepComesBeforeItsLogarithms(t *testing.T) {
	c := compilerFor(t, parse(t, shaped(longChains[0], "f32", 64, 32, 32)), "cpu:avx2")
	for schedule, want := range map[string]int{"thread_x=32": 4, "thread_x=16,unroll=4": 8, "thread_x=32,lockstep=off": 1} {
		_, kernel, _ := strings.Cut(must(c.Lower(parseSchedule(schedule))).Source, "task_of_")
		before, rest, _ := strings.Cut(kernel, "log_f32x8(")
		if first, _, _ := strings.Cut(rest, "\n"); strings.Count(before+first, "exp_f32x8(") != want {
			t.Errorf("%s: want %d exponentials up to the first logarithm in\n%s", schedule, want, kernel)
		}
	}
}

func TestAPointwiseChainIsInLockstepOnEveryCPU(t *testing.T) {
	for _, target := range cpuTargets {
		if s := compilerFor(t, builtin(t, "bias_gelu", nil), target).Default(); !s["lockstep"].Bool() {
			t.Errorf("the default on %s is %s", target, s)
		}
	}
}

func TestOnlyLongChainsOnTheCPUHaveTheLockstepKnob(t *testing.T) {
	for _, tc := range []struct {
		workload, target string
		want             bool
	}{{"bias_gelu", "cpu:avx2", true}, {"bias_gelu", "cpu:avx512", true}, {"bias_gelu", "cuda:sm_90", false}, {"softmax", "cpu:avx2", false}, {"adam", "cpu:avx2", false}} {
		if _, has := compilerFor(t, builtin(t, tc.workload, nil), tc.target).Default()["lockstep"]; has != tc.want {
			t.Errorf("%s on %s: has the knob: %t", tc.workload, tc.target, has)
		}
	}
}
