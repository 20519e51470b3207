package tuner

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/autotune/autotune/store"
)

const modulePath = "github.com/autotune/autotune"

// Revision is the version of autotune that this program was built from.
func Revision() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == modulePath && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return "devel-" + buildID()
}

// buildID changes whenever the code generator may have. A revision would miss uncommitted edits.
var buildID = sync.OnceValue(func() string {
	path, _ := os.Executable()
	executable, err := os.Open(path)
	if err != nil {
		return rand.Text()
	}
	defer executable.Close()
	sum := crc32.NewIEEE()
	length, err := io.Copy(sum, executable)
	if err != nil {
		return rand.Text()
	}
	return fmt.Sprintf("%08x%x", sum.Sum32(), length)
})

func newRecord(ctx context.Context, o Options) store.Run {
	host, _ := os.Hostname()
	record := store.Run{
		Name: cmp.Or(o.Name, time.Now().UTC().Format("20060102-150405")), Kind: "tune", Command: o.Command,
		Strategy: o.Strategy, Seed: o.Seed, Host: host, Revision: Revision(), Git: describeGit(ctx),
	}
	if o.Budget > 0 {
		record.BudgetSeconds = new(o.Budget.Seconds())
	}
	return record
}

// NewRun describes a run of another kind than tune, in the working directory.
func NewRun(ctx context.Context, kind, name, command string) store.Run {
	record := newRecord(ctx, Options{Name: name, Command: command})
	record.Kind = kind
	return record
}

// describeGit is empty without git, a repository or a commit.
func describeGit(ctx context.Context) store.Git {
	git := func(args ...string) string {
		output, _ := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...).Output()
		return strings.TrimSuffix(string(output), "\n")
	}
	head := strings.Split(git("log", "-1", "--no-show-signature", "--format=%H%x00%cI%x00%s"), "\x00")
	if len(head) != 3 {
		return store.Git{}
	}
	// The log of a shallow clone hides the parents, but the commit itself has them.
	header, _, _ := strings.Cut(git("cat-file", "commit", head[0]), "\n\n")
	var parents []string
	for line := range strings.SplitSeq(header, "\n") {
		if parent, is := strings.CutPrefix(line, "parent "); is {
			parents = append(parents, parent)
		}
	}
	return store.Git{
		Commit: head[0], Parents: strings.Join(parents, " "), Date: head[1], Subject: strings.ToValidUTF8(head[2], "\uFFFD"),
		Branch: git("symbolic-ref", "--quiet", "--short", "HEAD"),
		Dirty:  git("status", "--porcelain", "--untracked-files=no") != "",
	}
}
