package tuner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/bundle"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/workloads"
)

// ExportOptions say where an export goes.
type ExportOptions struct {
	Dir string
	// Name starts the names of the header, its functions and the Python package. It is autotune by default.
	Name string
	// GPU is the one that checks general CUDA kernels, as in cuda:1. It is the first by default.
	GPU string
}

// Export writes a folder that needs no autotune to use: the selected winners' config and sources, general
// kernels for other sizes, a C library that picks among them, and PyTorch operators. It returns the paths, the config's first.
func Export(ctx context.Context, db *store.Store, selection report.Selection, options ExportOptions) ([]string, error) {
	name := cmp.Or(options.Name, bundle.DefaultName)
	if err := bundle.CheckName(name); err != nil {
		return nil, fmt.Errorf("--name: %w", err)
	}
	folder, err := report.NewFolder(db, selection)
	if err != nil {
		return nil, err
	}
	e := &exporter{Selection: selection, folder: folder, trier: &trier{gpu: cmp.Or(options.GPU, "cuda")}}
	defer e.trier.close()
	tuned := make([]bundle.Kernel, len(folder.Config.Kernels))
	for i := range tuned {
		if tuned[i], err = e.tunedKernel(ctx, i); err != nil {
			return nil, err
		}
	}
	general, err := e.generalKernels(ctx, tuned)
	if err != nil {
		return nil, err
	}
	files, err := bundle.Files(name, append(tuned, general...))
	if err != nil {
		return nil, err
	}
	maps.Copy(folder.Files, files)
	folder.AddSchema()
	paths, err := folder.Write(options.Dir)
	if err != nil {
		return nil, err
	}
	return paths, bundle.RemoveOutdated(options.Dir, files)
}

type exporter struct {
	report.Selection
	folder *report.Folder
	trier  *trier
}

func (e *exporter) notify(format string, args ...any) {
	if e.Notify != nil {
		e.Notify(fmt.Sprintf(format, args...))
	}
}

func (e *exporter) tunedKernel(ctx context.Context, i int) (bundle.Kernel, error) {
	entry := &e.folder.Config.Kernels[i]
	k := bundle.Kernel{Problem: entry.Problem, Device: entry.Device, Threads: entry.Threads, File: entry.Source, Program: new(compiler.Program)}
	if err := json.Unmarshal(entry.Program, k.Program); err != nil {
		return k, fmt.Errorf("the stored program of %s is damaged (%w): tune it again", entry.Label(), err)
	}
	k.Program.Source = string(e.folder.Files[entry.Source])
	if mayRelyOnLayout(entry.Winner) {
		e.notify("%s streams its results, and was timed with its tensors well apart; it may be several times slower with yours: tune it again", entry.Label())
	}
	if k.Graph = graphOf(ctx, entry, e.folder.Definitions[i]); k.Graph == nil && ctx.Err() == nil {
		e.notify("%s is missing or has changed since %s was tuned, so its tensors are exported as flat arrays, for these sizes alone: "+
			"restore it or tune it again", entry.Provenance.Origin, entry.Label())
	}
	return k, ctx.Err()
}

// mayRelyOnLayout reports whether a winner has streaming stores, and was chosen by the method that did not crowd a CPU's tensors.
func mayRelyOnLayout(w *report.Winner) bool {
	for name, value := range w.Schedule {
		if unprefixed(name) == "stream" && value == space.Bool(true) {
			return strings.HasPrefix(w.Method, "pool-clock-1/")
		}
	}
	return false
}

// graphOf prefers the stored text to the file, which may have moved or changed. It is nil if neither gives what was tuned.
func graphOf(ctx context.Context, entry *report.Exported, definition string) *graph.Graph {
	if g, err := workloads.Parse(ctx, entry.Workload+".star", []byte(definition), entry.Set()); err == nil && g.Hash() == entry.Provenance.GraphHash {
		return g
	}
	w := &Workload{Origin: entry.Provenance.Origin, settings: entry.Set()}
	if w.reload(ctx) != nil || w.hash() != entry.Provenance.GraphHash {
		return nil
	}
	return w.Graph
}
