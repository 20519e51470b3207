package slurm

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/autotune/autotune/store"
)

// saveEvery is the most work that a node's death costs, unless the database is so large that saving takes long.
const saveEvery = 20 * time.Second

// Checkpoint keeps a run's database on this node's disk, and a recent copy of it in a file that outlives the node.
type Checkpoint struct {
	// Start is the database that the first attempt begins from. It is only read, and may be missing.
	Start, File string
	Notify      func(message string)
}

// doneMark is the file that says that a checkpoint is of a run that ended well.
func doneMark(checkpoint string) string { return checkpoint + ".done" }

// Run calls work with the path of the local database, and saves that meanwhile and afterwards.
func (c Checkpoint) Run(ctx context.Context, work func(database string) error) error {
	scratch, err := c.scratch()
	if err != nil {
		return fmt.Errorf("no room on this node's disk: %w; set TMPDIR", err)
	}
	local := filepath.Join(scratch, "autotune.db")
	if err := c.restore(local); err != nil {
		return fmt.Errorf("cannot go on from %s: %w", c.File, err)
	}
	_ = os.Remove(doneMark(c.File))
	ended, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		c.keepSaving(ctx, local, ended)
	}()
	failure := work(local)
	close(ended)
	<-stopped
	if err := c.save(local); err != nil {
		return errors.Join(failure, fmt.Errorf("%w; the results are still in %s on this node", err, local))
	}
	if failure == nil && ctx.Err() == nil {
		failure = os.WriteFile(doneMark(c.File), nil, 0o666)
	}
	return errors.Join(failure, os.RemoveAll(scratch))
}

// scratch is the same folder for every attempt on this node, so that one finds what a killed one left.
func (c Checkpoint) scratch() (string, error) {
	file, err := filepath.Abs(c.File)
	if err != nil {
		return "", err
	}
	folder := filepath.Join(localDisk(), fmt.Sprintf("autotune-shard-%d-%.8x", os.Getuid(), sha256.Sum256([]byte(file))))
	if err := os.Mkdir(folder, 0o700); !errors.Is(err, fs.ErrExist) {
		return folder, err
	}
	if info, err := os.Lstat(folder); err != nil || !info.IsDir() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Getuid() {
		return "", fmt.Errorf("%s is not a folder of yours", folder)
	}
	return folder, nil
}

func (c Checkpoint) restore(local string) error {
	from := c.Start
	if exists(c.File) {
		from = c.File
	}
	switch {
	case !exists(from):
		return nil
	case inUse(from):
		return fmt.Errorf("the database %s is in use, or its last run was killed: end that run, or finish it", from)
	case !exists(local):
		return replace(from, local, 0o666)
	}
	// Either may be ahead: an attempt was killed here, and another node may have had a turn since.
	fetched := local + ".fetched"
	defer os.Remove(fetched)
	if err := replace(from, fetched, 0o666); err != nil {
		return err
	}
	_, err := store.Merge(local, []string{fetched})
	return err
}

// keepSaving also saves as soon as the run is interrupted, in case it is killed before it has stopped.
func (c Checkpoint) keepSaving(ctx context.Context, local string, ended <-chan struct{}) {
	for pause, interrupted := saveEvery, ctx.Done(); ; {
		select {
		case <-ended:
			return
		case <-interrupted:
			interrupted = nil
		case <-time.After(pause):
		}
		started := time.Now()
		if err := c.save(local); err != nil {
			c.Notify(err.Error() + "; going on")
		}
		// Saving takes a core and the memory bus from the timings, so it stays a small share of the run.
		pause = max(saveEvery, 50*time.Since(started))
	}
}

func (c Checkpoint) save(local string) error {
	if err := publish(local, c.File, filepath.Dir(local)); err != nil && !errors.Is(err, store.ErrEmpty) {
		return fmt.Errorf("cannot save the checkpoint %s: %w", c.File, err)
	}
	return nil
}
