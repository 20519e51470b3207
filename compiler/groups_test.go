package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
)

// groupedInput has m rows of n groups of k columns.
const groupedInput = `k = int(k)
x, gain = input("x", t, [2, m, n, k]), input("gain", t, [n, 1])
mean = x.mean(axis=(1, 3), keepdims=True)
`

var groupEndings = []string{
	`output("y", (x - mean) * (rsqrt(x.var(axis=(1, 3), keepdims=True) + 1) * gain))`,
	`output("y", where(x.max(axis=(1, 3), keepdims=True) > 0.99, x, -x), alias=x)`,
	`output("y", (x - mean).transpose(0, 2, 3, 1))` + "\n" + `output("least", x.min(axis=(0, 1, 3)))`,
	`output("y", pad(x - mean, [(0, 0), (0, 0), (1, 0), (0, 1)]))` + "\n" + `output("count", (x > 0).sum(axis=(1, 3)))`,
}

func groupCase(rng *rand.Rand) string {
	k := 2 + rng.IntN(10)
	return shaped(groupedInput+groupEndings[rng.IntN(len(groupEndings))], []string{"f32", "f32", "bf16", "f64"}[rng.IntN(4)], 256+rng.IntN(9), 32/k+1+rng.IntN(3), k)
}

func TestGroupsOfColumnsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 80) / 20 {
		rng := rand.New(rand.NewPCG(uint64(seed), 41))
		checkOddSchedules(t, groupCase(rng), rng, verify.Options{Seed: int64(seed), Special: seed%2 == 1}, nil)
	}
}

func TestAChannelsLastGroupNormTakesWholeRows(t *testing.T) {
	for _, target := range bothTargets {
		for _, test := range []struct {
			rows, columns int
			want          string
		}{{4096, 4, "<128 "}, {1024, 10, "<320 "}, {1024, 40, "<1280 "}, {64, 4, ""}, {1024, 256, ""}} {
			c := compilerFor(t, parse(t, shaped(groupedInput+groupEndings[0], "f32", test.rows, 32, test.columns)), target)
			transforms := must(c.Explain(nil, "transforms"))
			last := transforms[strings.LastIndex(transforms, "    x "):]
			if slices.Contains(c.Shortcuts(), "columns") != (test.want != "") || !strings.Contains(last, test.want) {
				t.Errorf("%+v on %s gives\n%s", test, target, transforms)
			}
		}
	}
}
