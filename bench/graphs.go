package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	graphExtension = ".star"
	// gpuScale multiplies each graph's first size, which is its batch, so that the graph fills a GPU.
	gpuScale = 16
)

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
