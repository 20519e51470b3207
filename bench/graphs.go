package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/autotune/autotune/workloads"
)

const (
	graphExtension = ".star"
	// gpuScale multiplies each graph's first size, which is its batch, so that the graph fills a GPU.
	gpuScale = 16
)

// graphEntries has a row for each file in the folder of -graphs.
func graphEntries(ctx context.Context, o *options) (entries []entry, err error) {
	files, err := os.ReadDir(o.graphs)
	if err != nil {
		return nil, fmt.Errorf("-graphs: %w: name a folder such as bench/graphs", err)
	}
	for _, file := range files {
		name, isGraph := strings.CutSuffix(file.Name(), graphExtension)
		if !isGraph {
			continue
		}
		g, err := workloads.Load(ctx, o.source(name), nil)
		if err != nil {
			return nil, err
		}
		e := entry{workload: name}
		if sizes := g.Sizes(); o.suite == "gpu" && len(sizes) > 0 {
			e.set = fmt.Sprint(sizes[0].Name, "=", gpuScale*sizes[0].Value)
		}
		entries = append(entries, e)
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
