package tuner

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/workloads"
)

// loadModel loads each fusion of a model, weighted by how often it runs.
func loadModel(ctx context.Context, path string, set map[string]string, files map[string]*tensor.Tensor) ([]*Workload, error) {
	if len(files) > 0 {
		return nil, fmt.Errorf("--in gives data to one workload, and %s is a whole model: `autotune fusions` lists its parts", path)
	}
	model, err := workloads.OpenModel(ctx, path, set)
	if err != nil {
		return nil, err
	}
	if len(model.Fusions) == 0 {
		return nil, fmt.Errorf("the model has nothing that can be tuned\n%s", strings.Join(model.Notes(), "\n"))
	}
	loaded := make([]*Workload, len(model.Fusions))
	for i, fusion := range model.Fusions {
		if loaded[i], err = load(ctx, fusion.Origin, set, nil); err != nil {
			return nil, err
		}
		loaded[i].Weight = float64(fusion.Count)
	}
	loaded[0].Notes = model.Notes()
	return loaded, nil
}

// StoredNames replaces each model among names by those of its fusions that have results. If the model cannot be cut,
// because it is elsewhere or set leaves a dimension open, they are all that were tuned from a file of its name.
func StoredNames(ctx context.Context, db *store.Store, names []string, set map[string]string) (stored []string, err error) {
	for _, name := range names {
		if !workloads.IsModel(name) {
			stored = append(stored, name)
			continue
		}
		model, uncut := workloads.OpenModel(ctx, name, set)
		studies, err := db.LatestStudies(func(study store.Study) bool {
			if uncut != nil {
				return strings.HasPrefix(study.Workload, workloads.FusionPrefix(name))
			}
			return slices.ContainsFunc(model.Fusions, func(f workloads.Fusion) bool { return f.Name == study.Workload })
		})
		if err != nil {
			return nil, err
		}
		if len(studies) == 0 {
			return nil, fmt.Errorf("the database has no results for the model %q at these dimensions: `autotune tune` adds them", name)
		}
		for _, study := range studies {
			stored = append(stored, study.Workload)
		}
	}
	return stored, nil
}
