package reference

import (
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// PackAtMost makes small contractions take slabs, until the test ends.
func PackAtMost(t *testing.T, elements float64) {
	usual := maxPacked
	maxPacked = elements
	t.Cleanup(func() { maxPacked = usual })
}

// RunsOf makes contractions take so many terms at a time, until the test ends.
func RunsOf(t *testing.T, terms float64) {
	elements, shortest := runElements, shortestRun
	runElements, shortestRun = 0, terms
	t.Cleanup(func() { runElements, shortestRun = elements, shortest })
}

// RearrangeFrom sets the number of terms above which sums are rearranged, until the test ends.
func RearrangeFrom(t *testing.T, terms float64) {
	usual := mostAsWritten
	mostAsWritten = terms
	t.Cleanup(func() { mostAsWritten = usual })
}

// TileFrom sets the size of a tile's largest table, until the test ends.
func TileFrom(t *testing.T, elements float64) {
	usual := tileElements
	tileElements = elements
	t.Cleanup(func() { tileElements = usual })
}

// Tiles gives the parts that the first output is cut into along each axis that is cut, and the number of stages left whole.
func Tiles(g *graph.Graph) (parts []int64, whole int) {
	p := &plan{evaluation: &evaluation{}, graph: g, reads: map[*graph.Value][]*read{}}
	for _, v := range g.Inputs() {
		p.Inputs = append(p.Inputs, &tensor.Tensor{Type: v.Type(), Strides: tensor.RowMajor(tensor.Extents(g, v.Shape()))})
	}
	p.addOutput(g.Outputs()[0], &Output{Want: &tensor.Tensor{Shape: tensor.Extents(g, g.Outputs()[0].Shape())}})
	p.connect()
	tiled := tilings(p.stages)
	if tiles := tiled[p.stages[0]]; tiles != nil {
		parts = tiles.parts
	}
	return parts, len(p.stages) - len(tiled)
}
