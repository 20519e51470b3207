package report

import (
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"path/filepath"
	"slices"

	"github.com/autotune/autotune/store"
)

const schemaName = "schedules.schema.json"

//go:embed schedules.schema.json
var configSchema []byte

var errNothingToExport = errors.New("nothing to export, as no selected trial has passed within the limits: run `autotune tune` first")

var sourceExtensions = map[string]string{"c": ".c", "cuda": ".cu"}

// Folder is an export that has not been written yet.
type Folder struct {
	Config Config
	// Files holds all but the config, by their paths in the folder.
	Files map[string][]byte
	// Definitions holds the text of each kernel's workload file.
	Definitions []string
}

// Export writes the selected winners to dir: each one's source, and one schedules.json for all.
// It returns the paths, the config's first. Package tuner's Export adds the launcher.
func Export(db *store.Store, selection Selection, dir string) ([]string, error) {
	folder, err := NewFolder(db, selection)
	if err != nil {
		return nil, err
	}
	return folder.Write(dir)
}

// NewFolder gathers the selected winners. Imported results have no source, and are left out.
func NewFolder(db *store.Store, selection Selection) (*Folder, error) {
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
	f := &Folder{Config: Config{Format: exportFormat}, Files: map[string][]byte{}}
	for _, w := range winners {
		if err := f.add(db, w); err != nil {
			return nil, err
		}
	}
	return f, nil
}

func (f *Folder) add(db *store.Store, w *Winner) error {
	source, err := db.Source(w.trial.SourceHash)
	if err != nil {
		return err
	}
	provenance, err := provenanceOf(db, w)
	if err != nil {
		return err
	}
	definition, err := db.Definition(w.study.ID)
	name := fileStem(w.study) + sourceExtensions[source.Language]
	f.Config.Kernels = append(f.Config.Kernels, Exported{
		Winner: w, Source: name, Launches: source.Launches, Program: json.RawMessage(source.Program), Provenance: provenance,
	})
	f.Files[name], f.Definitions = []byte(source.Text), append(f.Definitions, definition)
	return err
}

func provenanceOf(db *store.Store, w *Winner) (Provenance, error) {
	run, err := db.Run(w.trial.RunID)
	return Provenance{
		Origin: w.study.Origin, GraphHash: w.study.GraphHash, SourceHash: w.trial.SourceHash, DataHash: w.study.DataHash, Run: run.Name,
		MeasuredAt: w.trial.EndedAt, Revision: run.Revision, GitCommit: run.Commit, GitDirty: run.Dirty,
	}, err
}

// AddSchema puts the config's JSON Schema beside it, where editors find it.
func (f *Folder) AddSchema() { f.Config.Schema, f.Files[schemaName] = "./"+schemaName, configSchema }

// Write writes the config last, so that it names no missing file. It returns the paths, the config's first.
func (f *Folder) Write(dir string) ([]string, error) {
	paths := []string{filepath.Join(dir, configName)}
	for _, name := range slices.Sorted(maps.Keys(f.Files)) {
		path := filepath.Join(dir, name)
		if err := writeFile(filepath.Dir(path), filepath.Base(path), f.Files[name]); err != nil {
			return nil, err
		}
		paths = append(paths, path)
	}
	text, err := json.MarshalIndent(f.Config, "", "  ")
	if err != nil {
		return nil, err
	}
	return paths, writeFile(dir, configName, append(text, '\n'))
}
