// Package git reads a repository. It never writes to one: a scratch worktree has
// a folder and an index of its own, and the repository does not know of it.
package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/autotune/autotune/store"
)

// Repo is the repository of the working directory.
type Repo struct {
	Root    string
	Shallow bool
}

// What Resolve wraps.
var (
	ErrUnknown   = errors.New("unknown revision")
	ErrAmbiguous = errors.New("ambiguous revision")
)

// Open says why if there is no repository.
func Open(ctx context.Context) (*Repo, error) {
	if _, err := exec.LookPath("git"); err != nil {
		return nil, errors.New("git is not installed")
	}
	out, complaint, err := run(ctx, nil, "rev-parse", "--is-shallow-repository", "--show-toplevel")
	if strings.Contains(complaint, "not a git repository") {
		return nil, errors.New("this folder is not in a git repository")
	}
	if err != nil {
		return nil, err
	}
	shallow, root, _ := strings.Cut(out, "\n")
	return &Repo{Root: root, Shallow: shallow == "true"}, nil
}

func run(ctx context.Context, env []string, args ...string) (out, complaint string, err error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
	var stderr bytes.Buffer
	cmd.Env, cmd.Stderr = slices.Concat(os.Environ(), []string{"LC_ALL=C"}, env), &stderr
	stdout, err := cmd.Output()
	if complaint = strings.TrimSpace(stderr.String()); err != nil {
		err = cmp.Or(ctx.Err(), fmt.Errorf("git failed (%w): %s", err, complaint))
	}
	return strings.TrimSuffix(string(stdout), "\n"), complaint, err
}

// Resolve gives the commit that a revision names.
func (r *Repo) Resolve(ctx context.Context, revision string) (string, error) {
	// The two steps keep a revision such as :/text from taking the suffix for its own.
	object, complaint, err := run(ctx, nil, "-c", "core.warnAmbiguousRefs=true", "rev-parse", "--verify", "--end-of-options", revision)
	switch {
	case strings.Contains(complaint, "refname") && strings.Contains(complaint, "is ambiguous"):
		return "", fmt.Errorf("%w %q: several branches, tags or commits have that name; write heads/%[2]s, tags/%[2]s or the whole hash", ErrAmbiguous, revision)
	case strings.Contains(complaint, "is ambiguous"):
		if commit, _, err := run(ctx, nil, "rev-parse", "--verify", "--end-of-options", revision+"^{commit}"); err == nil {
			return commit, nil
		}
		return "", fmt.Errorf("%w %q: several commits start like that; give more of the hash, which `git rev-parse --disambiguate=%[2]s` lists", ErrAmbiguous, revision)
	case err == nil && !strings.HasPrefix(object, "^"):
		if commit, _, err := run(ctx, nil, "rev-parse", "--verify", object+"^{commit}"); err == nil {
			return commit, nil
		}
	}
	return "", cmp.Or(ctx.Err(), fmt.Errorf("%w %q", ErrUnknown, revision))
}

// Describe has neither a branch nor a dirty state.
func (r *Repo) Describe(ctx context.Context, commit string) (store.Git, error) {
	out, _, err := run(ctx, nil, "log", "-1", "--no-show-signature", "--format=%P%x00%cI%x00%s", commit, "--")
	fields := append(strings.SplitN(out, "\x00", 3), "", "")
	return store.Git{Commit: commit, Parents: fields[0], Date: fields[1], Subject: strings.ToValidUTF8(fields[2], "\uFFFD")}, err
}

// Ancestry lists a commit and its ancestors, parents first, each followed by its parents.
func (r *Repo) Ancestry(ctx context.Context, commit string) (commits [][]string, err error) {
	out, _, err := run(ctx, nil, "rev-list", "--topo-order", "--reverse", "--parents", commit, "--")
	for line := range strings.Lines(out) {
		commits = append(commits, strings.Fields(line))
	}
	return commits, err
}

// Files lists the paths from the top: those that were added, and the others that are not ignored.
func (r *Repo) Files(ctx context.Context) (added, others []string, err error) {
	list := func(which ...string) []string {
		out, _, failure := run(ctx, nil, append([]string{"-C", r.Root, "ls-files", "-z"}, which...)...)
		err = cmp.Or(err, failure)
		return strings.FieldsFunc(out, func(r rune) bool { return r == 0 })
	}
	added, others = list("--cached"), list("--others", "--exclude-standard")
	return added, others, err
}

// MergeBase is empty if the two have none that this clone knows.
func (r *Repo) MergeBase(ctx context.Context, a, b string) string {
	base, _, _ := run(ctx, nil, "merge-base", a, b)
	return base
}

// Suspects lists the commits that bad has and no good one has, those that halve them best first.
func (r *Repo) Suspects(ctx context.Context, bad string, good []string) (commits []string, err error) {
	out, _, err := run(ctx, nil, slices.Concat([]string{"rev-list", "--bisect-all", bad, "--not"}, good, []string{"--"})...)
	for line := range strings.Lines(out) {
		commits = append(commits, strings.Fields(line)[0])
	}
	return commits, err
}

// CheckOut makes folder hold a commit's files. Index is a file that records them, for the next call.
func (r *Repo) CheckOut(ctx context.Context, commit, folder, index string) error {
	repository, _, err := run(ctx, nil, "rev-parse", "--absolute-git-dir")
	if err = cmp.Or(err, os.MkdirAll(folder, 0o777)); err != nil {
		return err
	}
	_, _, err = run(ctx, []string{"GIT_DIR=" + repository, "GIT_WORK_TREE=" + folder, "GIT_INDEX_FILE=" + index}, "-C", folder,
		"-c", "core.sparseCheckout=false", "-c", "core.splitIndex=false", "-c", "core.fsmonitor=false", "-c", "core.hooksPath="+os.DevNull,
		"read-tree", "--reset", "-u", "--no-recurse-submodules", commit)
	return err
}
