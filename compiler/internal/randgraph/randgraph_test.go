package randgraph_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/irtest"
	"github.com/autotune/autotune/compiler/internal/randgraph"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/workloads"
)

func source(seed int) string { return randgraph.Source(rand.New(rand.NewPCG(uint64(seed), 0))) }

func TestFilesLoadAndCanBeVerified(t *testing.T) {
	cases, refused := irtest.Cases(t, 100), 0
	for seed := range cases {
		g, err := workloads.Parse(t.Context(), "random.star", []byte(source(seed)), nil)
		if err != nil {
			t.Errorf("seed %d: %v\n%s", seed, err, source(seed))
		} else if _, err := verify.Cases(t.Context(), g, verify.Options{}); err != nil {
			t.Logf("seed %d: %v\n%s", seed, err, source(seed))
			refused++
		}
	}
	if refused > cases/50 {
		t.Errorf("%d of %d files cannot be verified", refused, cases)
	}
}

func TestFilesDependOnTheSeedAlone(t *testing.T) {
	first, again, other := source(1), source(1), source(2)
	if first != again || first == other {
		t.Errorf("seeds 1, 1 and 2 give:\n%s\n%s\n%s", first, again, other)
	}
}

func TestFilesUseTheWholeLanguage(t *testing.T) {
	var all strings.Builder
	for seed := range 1000 {
		all.WriteString(source(seed))
	}
	for _, word := range strings.Fields(`size( dtype( scalar( strides= range= alias= keepdims= f16 bf16 f32 f64 i8 u8 i32 i64 boolean
		+ - * / // % & | ~ == != < <= > >= exp( log( sqrt( rsqrt( tanh( erf( sigmoid( sin( cos( floor( abs( power( maximum( minimum(
		where( pad( matmul( einsum( rand( .sum( .mean( .max( .min( .var( .transpose( .reshape( .astype( .T .shape
		compute( reduce_sum( reduce_max( reduce_min( ids1[ "y3" []`) {
		if !strings.Contains(all.String(), word) {
			t.Errorf("no file has %s", word)
		}
	}
}
