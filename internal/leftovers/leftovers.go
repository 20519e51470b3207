// Package leftovers finds the files that autotune keeps outside its database and can do without.
package leftovers

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/autotune/autotune/internal/slurm"
)

// Item is a file or a folder.
type Item struct {
	Path  string `json:"path"`
	Kind  string `json:"kind"`
	Bytes int64  `json:"bytes"`
}

// Temporary folders with these names are busy while they live, so one that has lain still for a day was left by a kill.
var shortLived = []string{"autotune-build-", "autotune-shim-", "autotune-merge-", "autotune-duel-", "autotune-bisect-"}

// Find lists the user's own items in which nothing has changed since a time.
func Find(database string, before time.Time) []Item {
	items := []Item{}
	add := func(kind string, paths []string, before time.Time) {
		for _, path := range paths {
			if bytes, old := measure(path, before); old {
				items = append(items, Item{Path: path, Kind: kind, Bytes: bytes})
			}
		}
	}
	if cache, err := os.UserCacheDir(); err == nil {
		add("cached build", within(filepath.Join(cache, "autotune"), ""), before)
	}
	add("merged Slurm run", slurm.Merged(database), before)
	if yesterday := time.Now().Add(-24 * time.Hour); yesterday.Before(before) {
		before = yesterday
	}
	add("left by a kill", within(os.TempDir(), shortLived...), before)
	return items
}

func within(folder string, prefixes ...string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// measure follows no links. What is another user's, or cannot be read, does not count as old.
func measure(root string, before time.Time) (bytes int64, old bool) {
	err := filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
		if err != nil || info.ModTime().After(before) || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
			return fs.ErrPermission
		}
		if info.Mode().IsRegular() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes, err == nil
}
