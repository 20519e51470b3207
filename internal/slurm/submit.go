package slurm

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/autotune/autotune/store"
)

// Submit fills the folder and queues both jobs. If it fails, it leaves neither job and no folder.
func (s *Submission) Submit() error {
	if _, err := exec.LookPath("sbatch"); err != nil {
		return errors.New("--slurm needs sbatch, which is not on the path: run it on a login node of the cluster, or see the scripts with --dry-run")
	}
	// A database that the merge could not write is refused now, and not in the morning.
	db, err := store.Open(s.Database)
	if err != nil {
		return err
	}
	if err := db.Close(); err != nil {
		return err
	}
	if err = s.fill(); err == nil {
		err = s.queue()
	}
	if err != nil && s.Array.ID == "" {
		_ = os.RemoveAll(string(s.Folder))
		_ = os.Remove(home(s.Database)) // only if it is empty
	}
	return err
}

// fill copies the program too, so that a rebuild changes nothing for jobs that are waiting.
func (s *Submission) fill() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	scratch, err := newScratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := os.MkdirAll(string(s.Folder), 0o777); err != nil {
		return err
	}
	return errors.Join(
		publish(s.Database, s.Folder.seed(), scratch),
		replace(self, s.Folder.program(), 0o777),
		os.WriteFile(s.Folder.count(), []byte(strconv.Itoa(s.Shards)+"\n"), 0o666),
		os.WriteFile(s.Array.Path, []byte(s.Array.Script), 0o777),
		os.WriteFile(s.Merge.Path, []byte(s.Merge.Script), 0o777),
	)
}

func (s *Submission) queue() error {
	if err := s.Array.submit(); err != nil {
		return fmt.Errorf("%w; check --partition, --gpus, --time and --sbatch", err)
	}
	s.follow(s.Array.ID)
	err := s.Merge.submit()
	if err == nil {
		return nil
	}
	if exec.Command("scancel", s.Array.ID).Run() != nil {
		return fmt.Errorf("%w; the array %s is still queued, and `autotune merge --slurm` gathers its results from %s", err, s.Array.ID, s.Folder)
	}
	s.Array.ID = ""
	return fmt.Errorf("%w; the array was cancelled; --merge-sbatch gives the merge options of its own, such as another partition", err)
}

// jobID finds the answer of --parsable among whatever else a site has sbatch print.
var jobID = regexp.MustCompile(`(?m)^(?:Submitted batch job )?(\d+)(?:;.*)?$`)

func (j *Job) submit() error {
	words := j.Command()
	cmd := exec.Command(words[0], words[1:]...)
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	match := jobID.FindSubmatch(output)
	if err != nil || match == nil {
		return fmt.Errorf("sbatch did not take %s: %s", filepath.Base(j.Path), strings.TrimSpace(complaints.String()+string(output)))
	}
	j.ID = string(match[1])
	return nil
}
