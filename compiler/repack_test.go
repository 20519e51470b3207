package compiler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

func pickOf[T any](rng *rand.Rand, values ...T) T { return values[rng.IntN(len(values))] }

// channelsFirst is a convolution with any stride, padding and groups.
func channelsFirst(dtype string, n, groups, channels, filters, side, taps, stride, padding int) string {
	return fmt.Sprintf(`t, n, g, c, f, side, taps, stride, p = %s, %d, %d, %d, %d, %d, %d, %d, %d
x, w = pad(input("x", t, [n, g * c, side, side]), [(0, 0), (0, 0), (p, p), (p, p)]), input("w", t, [g * f, c, taps, taps])
out = (side + 2 * p - taps) // stride + 1
output("y", compute([n, g * f, out, out], lambda b, o, i, j:
    reduce_sum([c, taps, taps], lambda k, r, s: x[b, o // f * c + k, stride * i + r, stride * j + s] * w[o, k, r, s])))`,
		dtype, n, groups, channels, filters, side, taps, stride, padding)
}

func awkwardProduct(rng *rand.Rand) string {
	size := func() int { return pickOf(rng, 17, 24, 33, 48, 70) }
	shape := pickOf(rng,
		`output("y", matmul(input("a", t, [m, k]), input("b", t, [k, n + 1 - n % 2])) + input("c", t, [m, 1]))`,
		`output("y", einsum("bki,bjk->bij", input("a", t, [2, k, m + 1 - m % 2]), input("b", t, [2, n, k])))`,
		`output("y", matmul(input("a", t, [m, k]), input("b", i8, [n, k]).astype(t).T))`,
		`output("y", matmul(maximum(input("a", t, [m, k]), 0), input("b", t, [k, n])))`,
		`a, at = input("a", t, [m, k]), input("at", i32, [m], range=(0, m))
output("y", matmul(compute([m, k], lambda i, c: a[at[i], c]), input("b", t, [k, n + 1 - n % 2])))`,
		`output("y", matmul(input("a", i8, [m, k + 1 - k % 2]), input("b", i8, [k + 1 - k % 2, n])))`,
		`output("y", matmul(input("a", u8, [m, k]).astype(i32), input("b", i8, [k, n]).astype(i32)))`)
	return shaped(shape, pickOf(rng, "f16", "bf16", "f32", "f64"), size(), size(), size())
}

// unrepacked is the alternatives that run the kernels themselves.
func unrepacked(c *Compiler) []space.Schedule {
	return slices.DeleteFunc(c.Alternatives(), func(s space.Schedule) bool { return s["repack"].Bool() })
}

func TestRepackedProductsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 4 {
		rng := rand.New(rand.NewPCG(uint64(seed), 42))
		source := awkwardProduct(rng)
		if seed%2 == 0 {
			source = channelsFirst(pickOf(rng, "f16", "f32"), 1+rng.IntN(3), 1+rng.IntN(2), pickOf(rng, 16, 24), pickOf(rng, 8, 12), 5+rng.IntN(3), 2+rng.IntN(2), 1+rng.IntN(2), rng.IntN(2))
		}
		g, o := parse(t, source), options("cuda:sm_90")
		o.OfferCuts = true
		c := must(New(g, o))
		on, err := c.Space().Narrow("repack", []space.Value{space.Bool(true)})
		if err == nil {
			err = agrees(c, on.Sample(rng), probes(t, g, verify.Options{Seed: int64(seed), Special: seed%3 == 0}))
		}
		if err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestRepackingIsAnAlternativeWhereOperandsCannotBeFetched(t *testing.T) {
	t.Parallel()
	product := func(m, n, k int) string { return shaped(productShapes[0], "bf16", m, n, k) }
	for source, want := range map[string]bool{
		channelsFirst("f16", 8, 1, 64, 64, 28, 3, 1, 1): true, product(1024, 1021, 1024): true, product(1024, 1024, 1021): true,
		product(1024, 1024, 1024): false, product(16, 4093, 4096): false, product(100, 101, 100): false,
		channelsFirst("f16", 8, 1, 3, 64, 224, 3, 1, 1): false,
		// These taps run on into the next channel.
		`x, w = input("x", f16, [65 * 4096]), input("w", f16, [256, 64, 3])
output("y", compute([256, 4096], lambda f, i: reduce_sum([64, 3], lambda c, r: x[c * 4096 + i + r] * w[f, c, r])))`: false,
	} {
		c := compilerFor(t, parse(t, source), "cuda:sm_90")
		if got := slices.ContainsFunc(c.Alternatives(), func(s space.Schedule) bool { return s["repack"].Bool() }); got != want || c.Default()["repack"].Bool() {
			t.Errorf("repacked is %v, want %v and never by default, for\n%s", got, want, source)
		}
	}
}

func TestBytesAndF64GoToTheTensorCores(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 6 {
		rng := rand.New(rand.NewPCG(uint64(seed), 43))
		size := func() int { return pickOf(rng, 17, 32, 48, 70, 144) }
		shape, dtype := productShapes[seed/2%4], "f64"
		if seed%2 == 0 {
			b := pickOf(rng, `[n, k], range=(-128, 128)).astype(i32).T`, `[k, n], range=(-128, 128)).astype(i32)`)
			shape, dtype = `output("y", matmul(input("a", t, [m, k]).astype(i32), input("b", i8, `+b+`) * input("scale", f32, [n]))`, pickOf(rng, "i8", "u8")
		}
		source := shaped(shape, dtype, size(), size(), size())
		g, o := parse(t, source), options("cuda:sm_90")
		o.Symbolic = seed%5 == 4
		c := must(New(g, o))
		s := c.Space().Sample(rng)
		if text := must(c.Lower(s)).Source; !strings.Contains(text, "mma") {
			t.Errorf("case %d has no matrix instruction\n%s", seed, source)
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}
