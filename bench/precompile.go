package main

import (
	"context"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// precompile has several processes compile the tasks, so that a later run finds them in PyTorch's cache.
func precompile(ctx context.Context, o *options, tasks []task) error {
	folder, err := os.MkdirTemp("", "autotune-bench-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	if err := os.CopyFS(folder, peerFiles); err != nil {
		return err
	}
	var group errgroup.Group
	processes := min(len(tasks), max(1, runtime.GOMAXPROCS(0)/5))
	for first := range processes {
		group.Go(func() error {
			p := o.newPeer(folder, o.threads[0])
			defer p.stop()
			if _, err := p.start(ctx); err != nil {
				return err
			}
			for i := first; i < len(tasks); i += processes {
				g := tasks[i].main
				if _, err := p.call(ctx, "precompile", arguments{"workload": g.Name(), "inputs": blankInputs(g)}); err != nil {
					return fmt.Errorf("%s: %w", g.Name(), err)
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func blankInputs(g *graph.Graph) (inputs []arguments) {
	for _, v := range g.Inputs() {
		if v.IsScalar() {
			inputs = append(inputs, arguments{"scalar": tensor.Round(v.Type(), v.Default())})
		} else {
			inputs = append(inputs, arguments{"shape": tensor.Extents(g, v.Shape()), "type": v.Type().String()})
		}
	}
	return inputs
}
