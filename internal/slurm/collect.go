package slurm

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/autotune/autotune/store"
)

// Collect merges what the shards have saved so far into a database. It also names those that have not ended well.
func (f Folder) Collect(database string) (merged []store.Merged, unfinished []string, err error) {
	text, _ := os.ReadFile(f.count())
	shards, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return nil, nil, fmt.Errorf("%s is not a folder that `tune --slurm` made: look in %s", f, home(database))
	}
	scratch, err := newScratch()
	if err != nil {
		return nil, nil, err
	}
	defer os.RemoveAll(scratch)
	var damaged []error
	err = update(database, scratch, isLocal(filepath.Dir(database)), func(path string) error {
		merged, unfinished, damaged = nil, nil, nil
		for shard := range shards {
			if !exists(doneMark(f.checkpoint(shard))) {
				unfinished = append(unfinished, fmt.Sprintf("shard %d has not finished: see %s", shard, f.log(shard)))
			}
			added, err := mergeCheckpoint(path, f.checkpoint(shard), scratch)
			merged, damaged = append(merged, added...), append(damaged, err)
		}
		return nil
	})
	if err != nil {
		return nil, unfinished, fmt.Errorf("%w; the results stay in %s, for `autotune merge --slurm`", err, f)
	}
	if err = errors.Join(damaged...); err == nil && len(unfinished) == 0 {
		_ = os.WriteFile(f.merged(), nil, 0o666) // without it, prune only keeps the folder
	}
	return merged, unfinished, err
}

func mergeCheckpoint(database, checkpoint, scratch string) ([]store.Merged, error) {
	if !exists(checkpoint) {
		return nil, nil
	}
	fetched := filepath.Join(scratch, filepath.Base(checkpoint))
	defer os.Remove(fetched)
	if err := replace(checkpoint, fetched, 0o666); err != nil {
		return nil, err
	}
	merged, err := store.Merge(database, []string{fetched})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", checkpoint, err)
	}
	merged[0].File = checkpoint
	return merged, nil
}

var errInUse = errors.New("another program is using it, or a run on it was killed")

// patience is how long a merge waits for a database on a network file system to fall idle.
var patience = 10 * time.Minute

// update lets change write to a database. On a network file system, where SQLite's
// locks and log cannot be trusted, it is given a local copy, which then takes the database's place.
func update(database, scratch string, local bool, change func(path string) error) error {
	if local {
		return change(database)
	}
	if target, err := filepath.EvalSymlinks(database); err == nil {
		database = target
	}
	if err := os.MkdirAll(filepath.Dir(database), 0o777); err != nil {
		return err
	}
	// Where the file system has locks, this makes two merges take turns.
	if lock, err := os.OpenFile(database+".lock", os.O_RDWR|os.O_CREATE, 0o666); err == nil {
		defer lock.Close()
		_ = unix.Flock(int(lock.Fd()), unix.LOCK_EX)
	}
	for start := time.Now(); ; time.Sleep(patience / 60) {
		err := updateCopy(database, filepath.Join(scratch, "merged.db"), change)
		if err == nil {
			return nil
		}
		if !errors.Is(err, errInUse) || time.Since(start) > patience {
			return fmt.Errorf("cannot update the database %s: %w", database, err)
		}
	}
}

func updateCopy(database, local string, change func(path string) error) error {
	defer os.Remove(local)
	before := stampOf(database)
	untouched := func() error {
		if inUse(database) || stampOf(database) != before {
			return errInUse
		}
		return nil
	}
	err := untouched()
	if err == nil && exists(database) {
		err = replace(database, local, 0o666)
	}
	if err = cmp.Or(err, untouched()); err != nil {
		return err
	}
	if err := change(local); err != nil || !exists(local) {
		return err
	}
	return replaceIf(local, database, 0o666, untouched)
}

// stampOf changes whenever the file does. It opens the file, as that makes NFS ask the server.
func stampOf(path string) (stamp [2]int64) {
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		if info, err := file.Stat(); err == nil {
			stamp = [2]int64{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return stamp
}

// Merged lists the submissions beside a database whose shards have all finished and been merged.
func Merged(database string) (folders []string) {
	entries, _ := os.ReadDir(home(database))
	for _, entry := range entries {
		if f := Folder(filepath.Join(home(database), entry.Name())); exists(f.merged()) && exists(f.count()) {
			folders = append(folders, string(f))
		}
	}
	return folders
}
