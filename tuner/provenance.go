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

// describeGit is empty without git, a repository or a commit.
func describeGit(ctx context.Context) store.Git {
	git := func(args ...string) string {
		output, _ := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...).Output()
		return strings.TrimSuffix(string(output), "\n")
	}
	head := strings.Split(git("log", "-1", "--no-show-signature", "--format=%H%x00%P%x00%cI%x00%s"), "\x00")
	if len(head) != 4 {
		return store.Git{}
	}
	return store.Git{
		Commit: head[0], Parents: head[1], Date: head[2], Subject: head[3],
		Branch: git("symbolic-ref", "--quiet", "--short", "HEAD"),
		Dirty:  git("status", "--porcelain", "--untracked-files=no") != "",
	}
}
