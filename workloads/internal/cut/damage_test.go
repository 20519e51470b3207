package cut

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/autotune/autotune/workloads/internal/onnx"
)

// damage changes one extent, attribute, operand or operator.
func damage(g *onnx.Graph, rng *rand.Rand) {
	number := []int64{-1 << 63, -7, -2, -1, 0, 0, 1, 1, 2, 3, 5, 1 << 20, 1<<63 - 1}[rng.IntN(13)]
	node, input := g.Nodes[rng.IntN(len(g.Nodes))], &g.Inputs[rng.IntN(len(g.Inputs))]
	attributes := slices.Sorted(maps.Keys(node.Attributes))
	switch kind := rng.IntN(7); {
	case kind == 0 && len(input.Shape) > 0:
		input.Shape = input.Shape[1:]
	case kind == 1 && len(input.Shape) > 0:
		input.Shape[rng.IntN(len(input.Shape))].Extent = max(number, 0)
	case kind == 2 && len(node.Inputs) > 0:
		node.Inputs[rng.IntN(len(node.Inputs))] = []string{"", input.Name}[rng.IntN(2)]
	case kind == 3 && len(attributes) > 0:
		a := node.Attributes[attributes[rng.IntN(len(attributes))]]
		a.Ints = append(a.Ints, number)[rng.IntN(2):]
	case kind == 4 && len(g.Initializers) > 0 && len(node.Inputs) > 0:
		node.Inputs[rng.IntN(len(node.Inputs))] = g.Initializers[rng.IntN(len(g.Initializers))].Name
	case kind == 5:
		node.Operator = slices.Sorted(maps.Keys(operators))[rng.IntN(len(operators))]
	case kind == 6:
		input.Shape = append(input.Shape, onnx.Dimension{Extent: 2})
	}
}

// Whatever a damaged model gives, it is not a panic, nor a fusion that does not load.
func TestDamagedModelsAreSurvived(t *testing.T) {
	rounds := uint64(1)
	if long {
		rounds = 8
	}
	for i, path := range installedData(t, "*/*/model.onnx") {
		if !long && i%4 != 1 {
			continue
		}
		t.Run(filepath.Base(filepath.Dir(path)), func(t *testing.T) {
			for round := range rounds {
				r, rng := readRecorded(t, filepath.Dir(path)), rand.New(rand.NewPCG(uint64(i), round))
				if len(r.inputs) > 1 && rng.IntN(2) == 0 {
					r = r.withConstants()
				}
				if len(r.inputs) == 0 || len(r.model.Graph.Nodes) == 0 || len(r.model.Graph.Nodes) > 3 {
					return
				}
				damage(r.model.Graph, rng)
				damage(r.model.Graph, rng)
				if plan, err := Model(t.Context(), r.model, nil); err == nil {
					for _, f := range plan.Fusions {
						f.graph(t)
					}
				}
			}
		})
	}
}
