package slurm

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/autotune/autotune/store"
)

// localDisk is a folder that only this node sees, if one is to be found.
func localDisk() string {
	for _, folder := range []string{os.Getenv("SLURM_TMPDIR"), os.TempDir(), "/tmp", "/var/tmp"} {
		if isLocal(folder) {
			return folder
		}
	}
	return os.TempDir()
}

func newScratch() (string, error) { return os.MkdirTemp(localDisk(), "autotune-merge-") }

// publish replaces a file with a consistent copy of a database that may be in use.
func publish(database, to, scratch string) error {
	snapshot := filepath.Join(scratch, "snapshot.db")
	_ = os.Remove(snapshot) // a kill may have left one
	defer os.Remove(snapshot)
	if err := store.Copy(database, snapshot); err != nil {
		return err
	}
	return replace(snapshot, to, 0o666)
}

// replace copies a file so that readers on any node see either the old one or all of the new one.
func replace(from, to string, mode fs.FileMode) error { return replaceIf(from, to, mode, nil) }

// replaceIf asks allowed, if it is not nil, at the last moment.
func replaceIf(from, to string, mode fs.FileMode, allowed func() error) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	partial, err := os.OpenFile(to+".partial-"+strconv.Itoa(os.Getpid()), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	if old, err := os.Stat(to); err == nil {
		_ = partial.Chmod(old.Mode()) // not every file system has modes
	}
	_, err = io.Copy(partial, source)
	if err = errors.Join(err, partial.Sync(), partial.Close()); err == nil && allowed != nil {
		err = allowed()
	}
	if err != nil {
		return err
	}
	return os.Rename(partial.Name(), to)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// inUse reports whether a database has a log or a journal, without which a copy of its file is not whole.
func inUse(database string) bool { return exists(database+"-wal") || exists(database+"-journal") }
