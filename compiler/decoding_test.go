package compiler

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const pagedCache = `pages = input("pages", i32, [2, (n + 3) // 4], range=(0, 5))
def cache(name):
    pool = input(name, t, [5, 4, k])
    return compute([2, n, k], lambda h, j, c: pool[pages[h, j // 4], j % 4, c])`

// caches hold keys and values: plainly, with the heads inside, in pages, as scaled bytes, and with zeros past a length.
var caches = []string{
	`cache = lambda name: input(name, t, [2, n, k])`,
	`cache = lambda name: input(name, t, [2, n, k], order=[1, 0, 2])`,
	pagedCache,
	`cache = lambda name: input(name, i8, [2, n, k]).astype(t) * input(name + " scale", t, [2, n, 1], range=(0.001, 0.01))`,
	pagedCache + `
whole, used = cache, input("used", i32, [2], range=(1, n))
def cache(name):
    rows = whole(name)
    return compute([2, n, k], lambda h, j, c: where(j < used[h], rows[h, j, c], 0))`,
}

// decoding is maskedAttention with its keys and values in such a cache.
func decoding(cache, mask string) string {
	_, rest, _ := strings.Cut(maskedAttention(mask), "\n")
	return cache + "\n" + `q, keys, values = input("q", t, [2, m, k]), cache("keys"), cache("values")` + "\n" + rest
}

func decodingCase(rng *rand.Rand) string {
	mask := anyOf(rng, "score * 0.1", "tanh(score) - abs(j - i) / 8", "where(j < length[h], score, -inf)", anyOf(rng, boundingMasks[:9]...))
	return shaped(decoding(anyOf(rng, caches...), mask), anyOf(rng, "f32", "bf16", "f16", "f64"), 2+rng.IntN(8), 26+rng.IntN(50), anyOf(rng, 8, 16, 21, 34))
}

func TestScoresAsDotProductsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for seed := range setting("AUTOTUNE_CASES", 96) / 4 {
		rng := rand.New(rand.NewPCG(uint64(seed), 155))
		source := decodingCase(rng)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		s := oddSchedule(c, rng)
		s["dot_scores"], s["split_k"], s["prefetch"] = space.Bool(true), space.Int(anyOf[int64](rng, 8, 32, 128)), space.Int(8192)
		if _, offered := c.Default()["prefetch"]; !offered {
			delete(s, "prefetch")
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed), Special: true})); err != nil {
			t.Errorf("case %d: %v\n%s", seed, err, source)
		}
	}
}

func TestAFewQueriesPackNoKeysOrValuesAndPrefetchBoth(t *testing.T) {
	copied := regexp.MustCompile(`shared \w+_tile`)
	for _, cache := range caches[:4] {
		c := compilerFor(t, parse(t, shaped(decoding(cache, "where(j < length[h], score, -inf)"), "f32", 4, 4096, 128)), "cpu:avx512")
		copies := func(c *Compiler) int { return len(copied.FindAllString(must(c.Explain(nil, "loops")), -1)) }
		if got, below := copies(c), copies(before(c, fuse.Words)); got != 2 || below != 3 { // the queries and weights, against the keys, values and weights
			t.Errorf("%d operands are copied, and %d in the tier below, with\n%s", got, below, cache)
		}
		for _, name := range []string{"keys", "values"} {
			if !strings.Contains(must(c.Explain(nil, "loops")), "prefetch "+name+"[") {
				t.Errorf("the %s are not prefetched with\n%s", name, cache)
			}
		}
	}
}

func TestScoresAreDotProductsByDefaultOnlyWhereThatGains(t *testing.T) {
	const across = `cache = lambda name: input(name, t, [2, n, k], order=[0, 2, 1])`
	for _, test := range []struct {
		cache, mask string
		m, n, k     int
		want        bool
	}{
		{caches[0], "score", 64, 4096, 128, true}, {caches[0], "score", 65, 4096, 128, false}, {caches[0], "score", 24, 4096, 16, false},
		{caches[0], "score", 32, 128, 64, true}, {caches[0], causal, 32, 128, 64, false}, {across, "score", 4, 4096, 128, false},
	} {
		c := compilerFor(t, parse(t, shaped(decoding(test.cache, test.mask), "f32", test.m, test.n, test.k)), "cpu:avx512")
		if got := strings.Contains(must(c.Explain(nil, "transforms")), "as dot products"); got != test.want {
			t.Errorf("%+v has dot products: %v", test, got)
		}
	}
}

// zerosFor gives a tensor of zeros for each input of c, at the given sizes.
func zerosFor(c *Compiler, sizes map[string]int64) (inputs []*tensor.Tensor) {
	g := must(c.graph.Resize(sizes))
	for _, input := range g.Inputs() {
		inputs = append(inputs, tensor.For(g, input))
	}
	return inputs
}

func TestAnInfiniteValuePastTheLengthSpoilsItsColumnInDecoding(t *testing.T) {
	const keys, depth = 256, 16
	c := compilerFor(t, parse(t, shaped(decoding(caches[0], "where(j < 70, score, -inf)"), "f32", 4, keys, depth)), "cpu:avx512")
	for _, key := range []int64{70, 127, 128, keys - 1} { // in the last run that is taken, and in those that are skipped
		inputs := zerosFor(c, nil)
		inputs[2].SetFloat(key*depth+1, math.Inf(1))
		outputs, _, err := c.Simulate(parseSchedule("dot_scores=on,split_k=64"), inputs, 0, 0)
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(outputs[0].Floats()[:3]); got != "[0 NaN 0]" {
			t.Errorf("with an infinity at key %d, the first row starts with %s", key, got)
		}
	}
}

const plainScores = "matmul(q, keys.transpose(0, 2, 1))"

func TestScoresSummedInAnotherTypeThanTheirWeightsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	for _, types := range [][2]string{{"i32", "f32"}, {"f32", "f64"}, {"f64", "f32"}} {
		product := fmt.Sprintf("matmul((q * 4).astype(%[1]s), (keys * 4).astype(%[1]s).transpose(0, 2, 1)).astype(t)", types[0])
		g := parse(t, shaped(strings.Replace(decoding(caches[0], "score / 64"), plainScores, product, 1), types[1], 4, 40, 32))
		if err := agrees(compilerFor(t, g, "cpu:avx512"), nil, probes(t, g, verify.Options{})[:1]); err != nil {
			t.Errorf("%v: %v", types, err)
		}
	}
}

func TestManyHeadsKeepThePrefetchOfKeysThatIsNotTheirOwn(t *testing.T) {
	paged := strings.ReplaceAll(strings.ReplaceAll(decoding(pagedCache, "score"), "[2,", "[8,"), "[5, 4, k]", "[4096, 4, k]")
	shared := strings.ReplaceAll(decoding(`cache = lambda name: input(name, t, [8, n, k], strides=[0, k, 1])`, "score"), "[2,", "[8,")
	for _, source := range []string{paged, shared} {
		c := compilerFor(t, parse(t, shaped(source, "f32", 24, 8192, 16)), "cpu:avx512")
		if loops := must(c.Explain(parseSchedule("dot_scores=off"), "loops")); !strings.Contains(loops, "prefetch far keys[") {
			t.Errorf("the keys are not prefetched in\n%s", source)
		}
	}
}

func TestDotProductsOfScoresServeAnyDepthAndNumberOfKeys(t *testing.T) {
	t.Parallel()
	o := options("cpu:avx512")
	o.Symbolic = true
	for _, product := range []string{plainScores, "compute([2, m, n], lambda h, i, j: reduce_max([k], lambda c: q[h, i, c] * keys[h, j, c]))"} {
		g := parse(t, shaped(strings.Replace(decoding(pagedCache, "score * 0.25"), plainScores, product, 1), "f32", 4, 4096, 64))
		c := must(New(g, o))
		for _, sizes := range []map[string]int64{{"m": 5, "n": 3, "k": 150}, {"m": 1, "n": 131, "k": 1}} {
			probe := probes(t, must(g.Resize(sizes)), verify.Options{})[0]
			outputs, err := c.SimulateAt(sizes, parseSchedule("dot_scores=on,prefetch=8192"), probe.Inputs, 0, 0)
			if err == nil {
				_, err = probe.Check(outputs)
			}
			if err != nil {
				t.Errorf("%s at %v: %v", product, sizes, err)
			}
		}
	}
}

func TestAGPULoadsPagedKeysAndValuesInWholeVectors(t *testing.T) {
	paged := strings.NewReplacer("[2, (n + 3) // 4]", "[2, n // 16]", "[5, 4, k]", "[5, 16, k]", "j // 4], j % 4", "j // 16], j % 16").Replace(pagedCache)
	for _, dtype := range []string{"f32", "bf16"} {
		c := compilerFor(t, parse(t, shaped(decoding(paged, "score"), dtype, 4, 2048, 128)), "cuda:sm_90")
		if traffic := must(c.Traffic(nil)); traffic.LoadCoalescing < 0.95 {
			t.Errorf("%s gives %+v", dtype, traffic)
		}
	}
}
