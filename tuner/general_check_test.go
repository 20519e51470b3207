package tuner

import (
	"slices"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/bundle"
	"github.com/autotune/autotune/workloads"
)

func TestAGeneralKernelIsTriedPastItsTunedDepthWithScoresThatMatter(t *testing.T) {
	g, err := workloads.Load(t.Context(), "attention", nil)
	if err != nil {
		t.Fatal(err)
	}
	domain, err := bundle.NewDomain(g)
	if err != nil {
		t.Fatal(err)
	}
	if !slices.ContainsFunc(probesOf(g, domain), func(probe *graph.Graph) bool { return sizesOf(probe)["d"] > sizesOf(g)["d"] && sizesOf(probe)["n"] > 1 }) {
		t.Error("every probe of a larger head has a single key, whose weight is 1 whatever its score")
	}
}
