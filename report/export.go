package report

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"slices"

	"github.com/autotune/autotune/store"
)

var errNothingToExport = errors.New("nothing to export, as no selected trial has passed within the limits: run `autotune tune` first")

var sourceExtensions = map[string]string{"c": ".c", "cuda": ".cu"}

// Export writes the selected winners to dir: each one's source, and one
// schedules.json for all. Imported results have no source, and are left out. It returns the paths, the config's first.
func Export(db *store.Store, selection Selection, dir string) ([]string, error) {
	winners, err := Winners(db, selection)
	if err != nil {
		return nil, err
	}
	if len(winners) == 0 {
		return nil, errNothingToExport
	}
	if winners = slices.DeleteFunc(winners, func(w *Winner) bool { return w.Imported }); len(winners) == 0 {
		return nil, errors.New("imported results have no kernels to export: add --format csv or --format t4")
	}
	config, paths := Config{Format: exportFormat}, []string{filepath.Join(dir, configName)}
	for _, w := range winners {
		exported, err := exportKernel(db, w, dir)
		if err != nil {
			return nil, err
		}
		config.Kernels, paths = append(config.Kernels, exported), append(paths, filepath.Join(dir, exported.Source))
	}
	text, err := json.MarshalIndent(config, "", "  ")
	if err != nil {
		return nil, err
	}
	return paths, writeFile(dir, configName, append(text, '\n'))
}

func exportKernel(db *store.Store, w *Winner, dir string) (Exported, error) {
	source, err := db.Source(w.trial.SourceHash)
	if err != nil {
		return Exported{}, err
	}
	provenance, err := provenanceOf(db, w)
	if err != nil {
		return Exported{}, err
	}
	exported := Exported{
		Winner: w, Source: fileStem(w.study) + sourceExtensions[source.Language],
		Launches: source.Launches, Program: json.RawMessage(source.Program), Provenance: provenance,
	}
	return exported, writeFile(dir, exported.Source, []byte(source.Text))
}

func provenanceOf(db *store.Store, w *Winner) (Provenance, error) {
	run, err := db.Run(w.trial.RunID)
	return Provenance{
		Origin: w.study.Origin, GraphHash: w.study.GraphHash, SourceHash: w.trial.SourceHash, DataHash: w.study.DataHash, Run: run.Name,
		MeasuredAt: w.trial.EndedAt, Revision: run.Revision, GitCommit: run.Commit, GitDirty: run.Dirty,
	}, err
}
