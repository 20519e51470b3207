package track

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/tuner"
	"github.com/autotune/autotune/tuner/track/internal/git"
)

//go:embed internal/lower/main.go
var lowerSource []byte

var ownModule = regexp.MustCompile(`(?m)^module\s+github\.com/autotune/autotune\s*$`)

// isAutotune reports whether the compiler itself changes with this repository.
func (s site) isAutotune() bool {
	module, _ := os.ReadFile(s.pathOf("go.mod")) // most repositories have none
	return ownModule.Match(module)
}

// worktree is a scratch folder with the files of one commit at a time.
type worktree struct {
	site
	repo    *git.Repo
	scratch string
	// lowerer is the commit's own compiler as a program, if the repository is autotune's.
	lowerer string
}

func newWorktree(repo *git.Repo) (*worktree, error) {
	scratch, err := os.MkdirTemp("", "autotune-bisect-")
	if err != nil {
		return nil, fmt.Errorf("cannot make the scratch worktree: %w; set TMPDIR to a writable folder", err)
	}
	scratch, _ = filepath.Abs(resolved(scratch))
	return &worktree{site: site{filepath.Join(scratch, "tree")}, repo: repo, scratch: scratch}, nil
}

func (w *worktree) remove() { _ = os.RemoveAll(w.scratch) } // what is left lies among the system's temporary files

// unbuildable is a commit of autotune that Go refuses.
type unbuildable struct{ error }

// checkOut also builds the commit's compiler, if it has one.
func (w *worktree) checkOut(ctx context.Context, commit string) error {
	if err := w.repo.CheckOut(ctx, commit, w.root, filepath.Join(w.scratch, "index")); err != nil {
		return err
	}
	if w.lowerer = ""; !w.isAutotune() {
		return nil
	}
	if w.lowerer = filepath.Join(w.scratch, "lower-"+commit); exists(w.lowerer) {
		return nil
	}
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("these commits change autotune itself, so each must be built: put go on the path")
	}
	folder := w.pathOf("autotune-bisect")
	if err := cmp.Or(os.MkdirAll(folder, 0o777), os.WriteFile(filepath.Join(folder, "main.go"), lowerSource, 0o666)); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-o", w.lowerer, ".")
	cmd.Dir, cmd.Env = folder, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off", "GOTMPDIR="+w.scratch, "PWD="+folder)
	// Its compilers must end with it, or they would write into a folder that is being removed.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if output, err := cmd.CombinedOutput(); err != nil {
		return cmp.Or[error](ctx.Err(), unbuildable{fmt.Errorf("it does not build: %.600s", bytes.TrimSpace(output))})
	}
	return nil
}

// origin is the commit's own file for a workload that is built in.
func (w *worktree) origin(origin string) string {
	if w.lowerer != "" && isBuiltIn(origin) {
		return filepath.Join("workloads", "builtin", origin+".star")
	}
	return origin
}

// adopt has the commit's compiler lower the problem's schedules, and choose its default.
func (w *worktree) adopt(ctx context.Context, p *tuner.Problem, target compiler.Target) {
	if w.lowerer != "" && p.Subject.Kernel == nil {
		p.Default, p.Candidates = space.Schedule{}, lowerFunc(func(schedule space.Schedule) (*compiler.Program, error) {
			return w.lower(ctx, map[string]any{"Origin": p.Subject.Origin, "Set": p.Subject.Set(), "Target": target, "Schedule": schedule})
		})
	}
}

type lowerFunc func(space.Schedule) (*compiler.Program, error)

func (f lowerFunc) Lower(schedule space.Schedule) (*compiler.Program, error) { return f(schedule) }

func (w *worktree) lower(ctx context.Context, request map[string]any) (*compiler.Program, error) {
	text, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	var complaint strings.Builder
	cmd := exec.CommandContext(ctx, w.lowerer)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(text), &complaint
	if text, err = cmd.Output(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, strings.TrimSpace(complaint.String()))
	}
	var answer struct {
		Program *compiler.Program
		Illegal *compiler.IllegalError
	}
	if err = json.Unmarshal(text, &answer); answer.Illegal != nil {
		return nil, answer.Illegal
	}
	return answer.Program, err
}
