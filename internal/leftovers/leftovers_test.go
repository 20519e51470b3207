package leftovers

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestOnlyOldFilesOfOursAreFound(t *testing.T) {
	root := t.TempDir()
	t.Setenv("HOME", root)
	t.Setenv("XDG_CACHE_HOME", filepath.Join(root, "Library/Caches")) // where macOS has it too
	t.Setenv("TMPDIR", filepath.Join(root, "tmp"))
	hoursOld := map[string]int{
		"Library/Caches/autotune/runtime-old": 5, "Library/Caches/autotune/runtime-new": 0, "Library/Caches/other/old": 99,
		"Library/Caches/autotune/mixed/old": 99, "Library/Caches/autotune/mixed/new": 0,
		"tmp/autotune-build-killed/a.c": 99, "tmp/autotune-build-live/a.c": 5, "tmp/autotune-shard-unsaved/autotune.db": 99,
		"slurm/done/shards": 5, "slurm/done/merged": 5, "slurm/unmerged/shards": 99,
	}
	for name, hours := range hoursOld {
		path, date := filepath.Join(root, name), time.Now().Add(-time.Duration(hours)*time.Hour)
		for _, err := range []error{
			os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte("x"), 0o666),
			os.Chtimes(path, date, date), os.Chtimes(filepath.Dir(path), date, date),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
	}
	var found []string
	var bytes int64
	for _, item := range Find(filepath.Join(root, "a.db"), time.Now().Add(-time.Hour)) {
		found, bytes = append(found, strings.TrimPrefix(item.Path, root+"/")), bytes+item.Bytes
	}
	if want := []string{"Library/Caches/autotune/runtime-old", "slurm/done", "tmp/autotune-build-killed"}; !slices.Equal(found, want) || bytes != 4 {
		t.Errorf("found %d bytes in %v, want 4 in %v", bytes, found, want)
	}
}
