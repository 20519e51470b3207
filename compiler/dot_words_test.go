package compiler

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

const plainHalves = "input(name, bf16, shape)"

// rowsOfWords multiply a few rows with a matrix that lies along the same axis.
var rowsOfWords = []string{
	`output("y", matmul(first("a", [m, k]), second("b", [n, k]).T))`,
	`output("y", matmul(second("b", [n, k]), first("a", [m, k]).T) * input("scale", f32, [m]))`,
	`output("y", matmul(first("a", [2, m, k]), second("b", [2, n, k]).transpose(0, 2, 1)))`,
	`a, b = first("a", [m, k + 3]), second("b", [n, k + 1])
output("y", compute([m, n], lambda i, j: reduce_sum([k], lambda r: a[i, r + 3] * b[n - 1 - j, r])))`,
	`a, b = first("a", [m, k]), second("b", [n, k])
output("y", compute([m, n], lambda i, j: reduce_sum([k], lambda r: a[i, k - 1 - r] * b[j, r])))`,
}

func dotOfWords(form int, first, second string, m, n, k int) string {
	return withFactors(rowsOfWords[form], first, second, m, n, k)
}

func dotWordsCase(rng *rand.Rand) string {
	first, second := anyOf(rng, signedBytes, unsignedBytes), anyOf(rng, signedBytes, unsignedBytes)
	if rng.IntN(3) == 0 {
		first, second = plainHalves, plainHalves
	}
	m, k := anyOf(rng, 1, 1, 2, 3, 4, 5), anyOf(rng, 256, 256, 256, 320, 384, 258)
	n := 5 + rng.IntN(12)
	if m > 4 {
		n, k = 8*m+rng.IntN(3), 512
	}
	return dotOfWords(rng.IntN(2*len(rowsOfWords)-1)%len(rowsOfWords), first, second, m, n, k)
}

func multipliesWords(c *Compiler, s space.Schedule) bool {
	return strings.Contains(must(c.Explain(s, "transforms")), "multiply words")
}

func TestDotProductsOfWordsAgreeWithTheReference(t *testing.T) {
	t.Parallel()
	count, packed := setting("AUTOTUNE_CASES", 100)/2, 0
	for seed := range count {
		rng := rand.New(rand.NewPCG(uint64(seed), 151))
		source := dotWordsCase(rng)
		g := parse(t, source)
		c := onRandomCore(g, rng)
		s := oddSchedule(c, rng)
		if terms := laneTerms(c); terms != nil {
			s["lane_k"] = space.Int(slices.Max(terms))
		}
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil {
			t.Fatalf("case %d: %v\n%s", seed, err, source)
		}
		if multipliesWords(c, s) {
			packed++
		}
	}
	if packed < count/4 {
		t.Errorf("only %d of %d cases took words", packed, count)
	}
}

func TestAFewRowsOfBytesAreMultipliedAsWordsWithNoPanel(t *testing.T) {
	for _, target := range []string{"cpu:avx2", "cpu:avx512"} {
		for _, m := range []int{1, 4} {
			c := compilerFor(t, parse(t, dotOfWords(0, signedBytes, signedBytes, m, 512, 1024)), target)
			source := must(c.Lower(nil)).Source
			if !strings.Contains(source, "dotbytes") || strings.Contains(source, "_tile") || strings.Contains(source, "avx512vnni") != (target == "cpu:avx512") {
				t.Errorf("%d rows on %s give\n%s", m, target, source)
			}
			if multipliesWords(before(c, fuse.Words), nil) {
				t.Errorf("%d rows on %s take words at the tier below", m, target)
			}
		}
	}
}

func TestAScheduleWithWordsStaysLegalWhereRowsAreNoWholeVectors(t *testing.T) {
	tuned := compilerFor(t, parse(t, dotOfWords(0, signedBytes, signedBytes, 3, 64, 512)), "cpu:avx512").Default()
	general := options("cpu:avx512")
	general.Symbolic = true
	for name, c := range map[string]*Compiler{
		"odd rows":       compilerFor(t, parse(t, dotOfWords(0, signedBytes, signedBytes, 3, 64, 516)), "cpu:avx512"),
		"symbolic sizes": must(New(parse(t, strings.ReplaceAll(dotOfWords(0, signedBytes, signedBytes, 3, 64, 512), "[m, k]", "[3, k]")), general)),
	} {
		if tuned["lane_k"].Int() != 4 || multipliesWords(c, tuned) || !slices.Equal(laneTerms(c), []int64{1}) {
			t.Errorf("with %s, %s gives words, or lane_k has the values %v", name, tuned, laneTerms(c))
		}
	}
}

func TestRowsThatFillAVectorReadAMatrixOfWordsAsItLies(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		first, second string
		k             int
		packs         string
	}{{plainHalves, plainHalves, 2048, `"a"`}, {unsignedBytes, signedBytes, 4096, `"a"`}, {signedBytes, signedBytes, 4096, `"b"`}} {
		c := compilerFor(t, parse(t, dotOfWords(0, test.first, test.second, 13, 208, test.k)), "cpu:avx512")
		s := space.Schedule{"lane_k": space.Int(slices.Max(laneTerms(c)))}
		if got := must(c.Explain(s, "transforms")); !strings.Contains(got, "elements of "+test.packs) || strings.Count(got, "stage") != 1 {
			t.Errorf("%+v gives\n%s", test, got)
		}
	}
}

func TestRowsLeaveLanesIdleOnlyForAMatrixBeyondTheCaches(t *testing.T) {
	for _, test := range []struct {
		dtype string
		rows  int
	}{{"f32", 8}, {"f32", 17}, {"bf16", 9}} {
		for n, want := range map[int]bool{1024: false, 4096: true} {
			c := compilerFor(t, parse(t, shaped(productIn(false, true), test.dtype, test.rows, n, 2048)), "cpu:avx512")
			if got := strings.Contains(must(c.Kinds(nil))[0], "across its results"); got != want {
				t.Errorf("%+v with %d columns: the rows take the lanes: %v", test, n, got)
			}
		}
	}
}

func TestAStoredScheduleKeepsItsLanesWhereRowsNowTakeThem(t *testing.T) {
	for _, source := range []string{
		dotOfWords(0, plainHalves, plainHalves, 16, 1024, 2048), shaped(productIn(false, true), "f32", 8, 4096, 2048), shaped(productIn(false, true), "f32", 17, 4096, 2048),
	} {
		c := compilerFor(t, parse(t, source), "cpu:avx512")
		older := before(c, fuse.Words)
		stored := must(c.Lower(older.Default())).Source
		if stored != must(older.Lower(nil)).Source || stored == must(c.Lower(nil)).Source {
			t.Errorf("%s gives\n%s", older.Default(), must(c.Explain(older.Default(), "transforms")))
		}
	}
}

func TestAGPUMultipliesAFewRowsOfBytesOnTensorCores(t *testing.T) {
	t.Parallel()
	c := compilerFor(t, parse(t, dotOfWords(0, signedBytes, signedBytes, 4, 4096, 4096)), "cuda:sm_90")
	if traffic := must(c.Traffic(nil)); !c.Default()["tensor_cores"].Bool() || traffic.BankConflicts != 0 || traffic.LoadCoalescing != 1 {
		t.Errorf("%s gives %+v", c.Default(), traffic)
	}
	if older := before(c, fuse.Words); must(c.Lower(older.Default())).Source != must(older.Lower(nil)).Source {
		t.Errorf("the stored %s gives another kernel", older.Default())
	}
	for seed := range setting("AUTOTUNE_CASES", 96) / 32 {
		rng := rand.New(rand.NewPCG(uint64(seed), 157))
		source := dotOfWords(anyOf(rng, 0, 2, 3), anyOf(rng, signedBytes, unsignedBytes), signedBytes, 2+rng.IntN(6), 64+rng.IntN(5), anyOf(rng, 64, 80, 67))
		g := parse(t, source)
		c := compilerFor(t, g, anyOf(rng, "cuda:sm_80", "cuda:sm_90"))
		s := c.Space().Sample(rng)
		if err := agrees(c, s, probes(t, g, verify.Options{Seed: int64(seed)})[:1]); err != nil || !s["tensor_cores"].Bool() {
			t.Errorf("case %d with %s: %v\n%s", seed, s, err, source)
		}
	}
}
