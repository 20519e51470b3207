// Package testenv gives tests the tools that a machine may lack. A test that asks
// for a missing one is skipped with the reason, or fails if AUTOTUNE_REQUIRE_TOOLS=1.
package testenv

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/autotune/autotune/internal/setup"
)

// Missing ends a test that cannot run on this machine.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("AUTOTUNE_REQUIRE_TOOLS") == "1" {
		t.Fatalf("AUTOTUNE_REQUIRE_TOOLS is set, but "+format, args...)
	}
	t.Skipf(format, args...)
}

func need(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		Missing(t, "%v", err)
	}
}

// Tool returns the path of a program.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	need(t, err)
	return path
}

// CC returns the path of the C compiler.
func CC(t testing.TB) string {
	t.Helper()
	command, err := setup.CC("")
	need(t, err)
	return command[0]
}

// CXX returns the path of the C++ compiler.
func CXX(t testing.TB) string {
	t.Helper()
	return Tool(t, cmp.Or(os.Getenv("CXX"), "c++"))
}

var sanitizerProbes sync.Map // kinds to func() error

// Sanitizer returns a C++ compiler whose programs run here under -fsanitize=kinds.
func Sanitizer(t testing.TB, kinds string) string {
	t.Helper()
	cxx := CXX(t)
	probe, _ := sanitizerProbes.LoadOrStore(kinds, sync.OnceValue(func() error {
		program := filepath.Join(t.TempDir(), "probe")
		compile := exec.Command(cxx, "-fsanitize="+kinds, "-x", "c++", "-", "-o", program)
		compile.Stdin = strings.NewReader("int main() { return 0; }")
		for _, cmd := range []*exec.Cmd{compile, exec.Command(program)} {
			if log, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%s -fsanitize=%s does not work here: %w\n%s", cxx, kinds, err, log)
			}
		}
		return nil
	}))
	need(t, probe.(func() error)())
	return cxx
}

// NVRTC returns the path of the NVRTC library that is found first.
func NVRTC(t testing.TB) string {
	t.Helper()
	paths, err := setup.NVRTC("")
	need(t, err)
	return paths[0]
}

// NVRTC12 returns the library, folder or prefix in $AUTOTUNE_TEST_NVRTC12.
func NVRTC12(t testing.TB) string {
	t.Helper()
	setting := os.Getenv("AUTOTUNE_TEST_NVRTC12")
	if setting == "" {
		Missing(t, "AUTOTUNE_TEST_NVRTC12 does not name an installation of NVRTC 12")
	}
	paths, err := setup.NVRTC(setting)
	need(t, err)
	return paths[0]
}

// Nvdisasm returns the path of the CUDA disassembler.
func Nvdisasm(t testing.TB) string {
	t.Helper()
	path, err := setup.Nvdisasm()
	need(t, err)
	return path
}

// CUDAInclude returns the folder that holds cuda.h.
func CUDAInclude(t testing.TB) string {
	t.Helper()
	folder, err := setup.CUDAInclude()
	need(t, err)
	return folder
}

// Isolate gives the test its own device locks, and turns the watch for
// disturbances off, so that it waits neither for another tuner nor for a quiet machine.
func Isolate(t testing.TB) {
	t.Setenv("AUTOTUNE_PATIENCE", "off")
	t.Setenv("AUTOTUNE_LOCK_DIR", t.TempDir())
}
