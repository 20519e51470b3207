package track

import (
	"context"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/workloads"
)

// maxFileBytes is the largest data file that is copied into the database. A larger one must stay where it is.
const maxFileBytes = 64 << 20

// site is the folder that a recipe's relative paths start at.
type site struct{ root string }

func isBuiltIn(name string) bool { return slices.Contains(workloads.Names(), name) }

func isNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// resolved follows links, as git does for the root.
func resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// keyOf spells a path of the working directory so that it holds in any checkout.
func (s site) keyOf(path string) string {
	absolute, _ := filepath.Abs(path)
	for _, path := range []string{absolute, filepath.Join(resolved(filepath.Dir(absolute)), filepath.Base(absolute))} {
		if relative, err := filepath.Rel(s.root, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return absolute
}

func (s site) originOf(name string) string {
	if isBuiltIn(name) {
		return name
	}
	if key := s.keyOf(name); !isBuiltIn(key) {
		return key
	}
	return "./" + s.keyOf(name)
}

func (s site) pathOf(key string) string {
	if filepath.IsAbs(key) {
		return key
	}
	return filepath.Join(s.root, key)
}

// has is also true of a fusion whose model is there.
func (s site) has(origin string) bool {
	info, err := os.Stat(filepath.Dir(s.pathOf(origin)))
	return isBuiltIn(origin) || exists(s.pathOf(origin)) || err == nil && !info.IsDir()
}

// reopen loads a recipe from the files that locate finds.
func reopen(ctx context.Context, origin string, recipe store.Recipe, locate func(key string) string) (*tuner.Workload, error) {
	in := map[string]string{}
	for name, value := range recipe.In {
		if in[name] = value; !isNumber(value) {
			in[name] = locate(value)
		}
	}
	return tuner.Reopen(ctx, origin, tuner.Settings{Set: recipe.Set, In: in})
}

func (s site) open(ctx context.Context, recipe store.Recipe) (*tuner.Workload, error) {
	if isBuiltIn(recipe.Origin) {
		return reopen(ctx, recipe.Origin, recipe, s.pathOf)
	}
	return reopen(ctx, s.pathOf(recipe.Origin), recipe, s.pathOf)
}

// gather completes the recipe of a workload that has been loaded, and adds its files.
func (s site) gather(p *tuner.Problem, recipe store.Recipe, files store.Files) (store.Recipe, error) {
	w := p.Subject
	recipe.Set, recipe.Files = w.Set(), map[string]string{}
	definition, err := os.ReadFile(w.Origin)
	if err != nil || isBuiltIn(w.Origin) {
		definition = []byte(p.Definition)
	}
	recipe.Files[recipe.Origin] = files.Add(definition)
	var data []string
	for _, value := range recipe.In {
		if !isNumber(value) {
			data = append(data, s.pathOf(value))
		}
	}
	if k := w.Kernel; k != nil {
		// The source has its headers in it, so they need not be kept.
		recipe.Files[s.keyOf(filepath.Join(k.Folder, k.File))] = files.Add([]byte(k.Source))
		data = append(data, k.DataFiles()...)
	}
	for _, path := range data {
		info, err := os.Stat(path)
		if recipe.Files[s.keyOf(path)] = ""; err == nil && info.Size() > maxFileBytes {
			continue
		}
		content, err := os.ReadFile(path)
		if err != nil {
			return recipe, err
		}
		recipe.Files[s.keyOf(path)] = files.Add(content)
	}
	return recipe, nil
}

// restore loads a snapshot's workload from its stored files, which it writes under folder.
func (s site) restore(ctx context.Context, db *store.Store, snapshot *store.Snapshot, folder string) (*tuner.Workload, error) {
	recipe := snapshot.Recipe
	// Only a handwritten kernel names files by itself, and so cares where its own lies.
	named := maps.Clone(recipe.Files)
	for _, key := range recipe.In {
		delete(named, key)
	}
	// Each path is made absolute and clean first, so none leads out of the folder.
	locate := func(key string) string {
		if key == recipe.Origin && len(named) == 1 {
			return filepath.Join(folder, filepath.Base(snapshot.Workload+".star"))
		}
		return filepath.Join(folder, filepath.Clean(s.pathOf(key)))
	}
	for _, key := range slices.Sorted(maps.Keys(recipe.Files)) {
		if err := s.restoreFile(db, key, recipe.Files[key], locate(key)); err != nil {
			return nil, err
		}
	}
	w, err := reopen(ctx, locate(recipe.Origin), recipe, locate)
	if err != nil {
		return nil, err
	}
	if arguments, err := w.ArgumentsHash(ctx); err != nil || arguments != snapshot.ArgumentsHash {
		return nil, errors.Join(errors.New("its data is not what it was"), err)
	}
	return w, nil
}

func (s site) restoreFile(db *store.Store, key, hash, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if hash == "" {
		return os.Symlink(s.pathOf(key), path)
	}
	content, err := db.File(hash)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
