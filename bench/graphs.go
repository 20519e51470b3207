package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
)

const (
	graphExtension = ".star"
	// gpuScale multiplies each graph's inputs, so that it fills a GPU.
	gpuScale = 16
)

// gpuBatch is a graph's first size on a GPU. That is its batch as a rule, but may be both sides of a square.
func gpuBatch(g *graph.Graph) int64 {
	first := g.Sizes()[0]
	for scale := int64(gpuScale); scale > 1; scale /= 2 {
		if larger, err := g.Resize(map[string]int64{first.Name: scale * first.Value}); err != nil || inputElements(larger) <= gpuScale*inputElements(g) {
			return scale * first.Value // a graph that cannot be resized is loaded anew
		}
	}
	return first.Value
}

func inputElements(g *graph.Graph) (total int64) {
	for _, input := range g.Inputs() {
		total += elementsOf(g, input)
	}
	return total
}

// graphEntries has a row for each file in the folder of -graphs.
func graphEntries(o *options) (entries []entry, err error) {
	files, err := os.ReadDir(o.graphs)
	if err != nil {
		return nil, fmt.Errorf("-graphs: %w: name a folder such as bench/graphs", err)
	}
	for _, file := range files {
		if name, isGraph := strings.CutSuffix(file.Name(), graphExtension); isGraph {
			entries = append(entries, entry{workload: name})
		}
	}
	if entries == nil {
		return nil, fmt.Errorf("-graphs: %s has no %s files: name a folder such as bench/graphs", o.graphs, graphExtension)
	}
	return entries, nil
}

// source is a workload as the autotune command takes it.
func (o *options) source(name string) string {
	if o.graphs == "" {
		return name
	}
	return filepath.Join(o.graphs, name+graphExtension)
}
