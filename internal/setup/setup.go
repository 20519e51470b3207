// Package setup finds the compilers and CUDA tools installed on this machine, and
// says how to get the ones that are not. It only looks at files: whether a tool
// works is for its caller to find out.
package setup

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// Error is something that the machine lacks, or a setting that is wrong.
type Error struct {
	Problem string
	Fix     string
}

func (e *Error) Error() string { return e.Problem + ": " + e.Fix }

// CCFix says how to get a C compiler.
const CCFix = "install one (apt install gcc, dnf install gcc, or xcode-select --install), or name yours in AUTOTUNE_CC"

// CC returns the command line of the C compiler: $AUTOTUNE_CC, $CC, or the first
// of the usual names on the path. A cross triple such as aarch64-linux-gnu is
// preferred to all but AUTOTUNE_CC.
func CC(cross string) ([]string, error) {
	setting := strings.TrimSpace(os.Getenv("AUTOTUNE_CC"))
	names := []string{cross + "-gcc"}
	if cross == "" {
		setting = cmp.Or(setting, strings.TrimSpace(os.Getenv("CC")))
		names = []string{"cc", "gcc", "clang"}
	}
	if command := strings.Fields(setting); len(command) > 0 {
		path, err := exec.LookPath(command[0])
		if err != nil {
			return nil, &Error{fmt.Sprintf("no C compiler: AUTOTUNE_CC or CC names %q, which is not a program", command[0]), CCFix}
		}
		return append([]string{path}, command[1:]...), nil
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return []string{path}, nil
		}
	}
	return nil, &Error{fmt.Sprintf("no C compiler on the path (looked for %s)", strings.Join(names, ", ")), CCFix}
}
