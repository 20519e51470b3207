package build

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/child"
)

var (
	// A strict -std would turn fused multiply-adds off but for -ffp-contract.
	defaultCFlags = []string{"-O2", "-std=gnu11", "-ffp-contract=fast", "-fno-math-errno"}
	libraryFlags  = []string{"-fPIC", "-shared", "-lm"}
	nativeFlag    = map[string]string{"amd64": "-march=native", "arm64": "-mcpu=native"}

	instructionSets = map[string]struct{ goarch, triple, flags string }{
		"avx512": {"amd64", "x86_64-linux-gnu", "-mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx2 -mfma -mf16c"},
		"avx2":   {"amd64", "x86_64-linux-gnu", "-mavx2 -mfma -mf16c"},
		"sse2":   {"amd64", "x86_64-linux-gnu", "-msse2"},
		"neon":   {"arm64", "aarch64-linux-gnu", "-march=armv8-a"},
	}
)

// NewCC finds a C compiler that builds shared libraries for an instruction set.
// Flags, if any, replace those for optimization and the instruction set.
func NewCC(ctx context.Context, arch string, flags []string, limits Limits) (*Compiler, error) {
	set, known := instructionSets[arch]
	if !known {
		return nil, &setup.Error{Problem: fmt.Sprintf("unknown instruction set %q", arch), Fix: "use avx512, avx2, sse2 or neon"}
	}
	if set.goarch == runtime.GOARCH {
		set.triple = ""
	}
	command, err := setup.CC(set.triple)
	if err != nil {
		return nil, err
	}
	choices := [][]string{slices.Concat(defaultCFlags, strings.Fields(set.flags))}
	if host, _ := compiler.ParseTarget("cpu"); host.Arch == arch {
		choices = slices.Insert(choices, 0, slices.Concat(defaultCFlags, []string{nativeFlag[runtime.GOARCH]}))
	}
	if len(flags) > 0 {
		choices = [][]string{flags}
	}
	for _, choice := range choices {
		c := newCompiler(command[0], job{CC: command, Flags: slices.Concat(choice, libraryFlags)}, limits)
		if _, err = c.probe(ctx, "#include <stdint.h>\nint32_t probe(void) { return 0; }\n"); err == nil {
			version, _ := exec.CommandContext(ctx, command[0], slices.Concat(command[1:], []string{"--version"})...).Output()
			c.Version, _, _ = strings.Cut(string(version), "\n")
			return c, nil
		}
	}
	return nil, cmp.Or(ctx.Err(), error(&setup.Error{
		Problem: fmt.Sprintf("the C compiler %s cannot build a library for %s (%v)", command[0], arch, err), Fix: setup.CCFix,
	}))
}

// ccArguments puts the unit's options last, so that they win. Only -xc++ must come before the file.
func (j job) ccArguments() []string {
	input, flags, options := []string{"-pipe", "kernel.c", "-o", "kernel.so"}, j.Flags, j.Options
	if i := slices.Index(options, "-xc++"); i >= 0 {
		input, options = slices.Concat([]string{"-xc++"}, input, []string{"-xnone"}), slices.Concat(options[:i], options[i+1:])
		flags = slices.DeleteFunc(slices.Clone(flags), func(flag string) bool { return strings.HasPrefix(flag, "-std=") })
	}
	return slices.Concat(j.CC[1:], input, flags, options)
}

// killedPass is how gcc, its linker's wrapper and clang say that one of their own processes was killed.
var killedPass = regexp.MustCompile(`Killed signal terminated program|terminated with signal 9 |unable to execute command: Killed`)

// runCC compiles in a folder of its own, which also takes the compiler's temporary files.
func runCC(ctx context.Context, j job) (r result, err error) {
	folder, err := os.MkdirTemp("", "autotune-build-")
	if err != nil {
		return r, fmt.Errorf("no room to compile (set TMPDIR to a writable folder): %w", err)
	}
	defer os.RemoveAll(folder)
	if err := os.WriteFile(filepath.Join(folder, "kernel.c"), []byte(j.Source), 0o600); err != nil {
		return r, err
	}
	var log child.Log
	cmd := exec.CommandContext(ctx, j.CC[0], j.ccArguments()...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = folder, &log, &log
	cmd.Env = append(os.Environ(), "TMPDIR=.", "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) } // cc's own children too
	err = cmd.Run()
	r.Log = log.String()
	var exit *exec.ExitError
	switch {
	case err == nil:
		r.Code, err = os.ReadFile(filepath.Join(folder, "kernel.so"))
	case strings.Contains(r.Log, "No space left on device") || strings.Contains(r.Log, "quota exceeded"):
		err = syscall.ENOSPC
	case errors.As(err, &exit):
		r.Rejected, r.Log, err = true, cmp.Or(r.Log, err.Error()), nil
		r.Killed = child.Killed(exit.ProcessState) || killedPass.MatchString(r.Log)
	}
	return r, err
}
