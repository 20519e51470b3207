package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

func permutation(dtype string, shape, order []int) string {
	list := func(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ", ") }
	return fmt.Sprintf("x = input('x', %s, %s)\noutput('y', x.transpose(*%s) + 1)", dtype, list(shape), list(order))
}

func permutationCase(rng *rand.Rand) string {
	dtype := []string{"f32", "u8", "bf16", "f64"}[rng.IntN(4)]
	if rng.IntN(5) == 0 {
		return permutation(dtype, []int{90 + rng.IntN(9), 93, 2 + rng.IntN(3)}, []int{1, 0, 2})
	}
	shape, points := make([]int, 3+rng.IntN(2)), 1
	for i := range shape[1:] {
		shape[i+1] = []int{2, 3, 4, 7, 17, 33}[rng.IntN(6)]
		points *= shape[i+1]
	}
	shape[0] = 1<<14/points + 2
	rng.Shuffle(len(shape), func(i, j int) { shape[i], shape[j] = shape[j], shape[i] })
	return permutation(dtype, shape, rng.Perm(len(shape)))
}

func TestPermutationsWithShortAxesAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	checkFamily(t, setting("AUTOTUNE_CASES", 100)/10, 45, permutationCase)
}

func TestShortAxesAreTransposedInLongRuns(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ shape, order []int }{
		{[]int{3, 256, 341}, []int{2, 1, 0}},
		{[]int{8, 256, 16, 32}, []int{3, 2, 1, 0}},
		{[]int{256, 256, 3, 3}, []int{2, 3, 1, 0}},
		{[]int{512, 512, 2}, []int{1, 0, 2}},
	} {
		g := parse(t, permutation("f32", test.shape, test.order))
		for _, target := range bothTargets {
			if plan := compilerFor(t, g, target).kernels[0].plan; len(plan.Operands) != 1 || min(plan.X.Size, plan.Y.Size) < 32 {
				t.Errorf("%v on %s has %d panels of %d x %d", test, target, len(plan.Operands), plan.Y.Size, plan.X.Size)
			}
		}
		if traffic := must(compilerFor(t, g, "cuda:sm_90").Traffic(nil)); traffic.StoreCoalescing < 0.8 {
			t.Errorf("%v: %+v", test, traffic)
		}
	}
}

func TestASoftmaxOfFourClassesFillsItsVectors(t *testing.T) {
	g := parse(t, `x = input("x", f32, [4096, 4])
e = exp(x - x.max(axis=1, keepdims=True))
output("y", e / e.sum(axis=1, keepdims=True))`)
	source := withoutHelpers(must(compilerFor(t, g, "cpu:avx512").Lower(nil)))
	if !strings.Contains(source, "exp_f32x16") || strings.Contains(source, "scatter") || strings.Contains(source, "pin_") {
		t.Errorf("got\n%s", source)
	}
	checkSamples(t, g, 3, verify.Options{})
}

func TestTinyTasksDoNotWaitForStreamingStores(t *testing.T) {
	g := parse(t, `x, rows = input("x", f32, [16384, 16, 16]), input("rows", i32, [16], range=(0, 16))
output("y", compute(x.shape, lambda b, i, j: x[b, rows[i], j]))`)
	if s := compilerFor(t, g, "cpu:avx2").Default(); s["stream"].Bool() {
		t.Errorf("got %s", s)
	}
}
