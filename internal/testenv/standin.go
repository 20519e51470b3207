package testenv

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// startFolder is taken before any test changes it.
var startFolder, _ = os.Getwd()

// StandIn is a CUDA driver that runs kernels on the host, so its outputs are real
// and its times mean nothing. Variables with the prefix AUTOTUNE_STANDIN_ steer it:
//
//	FAIL          "symbol status n": that function fails from its nth call in a process on
//	DEVICES       how many there are
//	VERSION       of the driver, such as 12040
//	MIB           the largest allocation that succeeds
//	MILLISECONDS  between any two events
//	BLOCKING      if set, launches wait for their kernels, as under a debugger
type StandIn struct{ folder string }

// StandInDriver makes cuda:0 a stand-in, for this test and the processes that it
// starts. The test fails if the stand-in is misused or something of it leaks.
func StandInDriver(t testing.TB) *StandIn {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("CUDA needs Linux")
	}
	cc, cxx, include, nvrtc := CC(t), CXX(t), CUDAInclude(t), NVRTC(t)
	s := &StandIn{folder: t.TempDir()}
	internal := filepath.Join(moduleRoot(t), "internal")
	sources := filepath.Join(internal, "testenv", "testdata", "standin")
	buildKernel := fmt.Sprintf("'%s' -std=c++17 -O0 -w -fno-strict-aliasing -shared -fPIC -fvisibility=hidden -ffunction-sections "+
		"-fno-exceptions -fno-threadsafe-statics -nodefaultlibs -Wl,--gc-sections -I'%s' '%s' -lm -lc -lgcc", cxx, filepath.Join(internal, "cudashim", "host"), filepath.Join(sources, "kernel.cc"))
	for variable, args := range map[string][]string{
		"AUTOTUNE_CUDA_DRIVER": {"driver.c", "-Werror=missing-prototypes", "-isystem", include, "-DBUILD_KERNEL=" + strconv.Quote(buildKernel)},
		"AUTOTUNE_NVRTC":       {"nvrtc.c", "-Wl,--no-as-needed", nvrtc, "-Wl,-rpath," + filepath.Dir(nvrtc)},
	} {
		library := filepath.Join(s.folder, args[0]+".so")
		cmd := exec.Command(cc, append(args, "-DFOLDER="+strconv.Quote(s.folder), "-shared", "-fPIC", "-ldl", "-o", library)...)
		cmd.Dir = sources
		if log, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("building the stand-in driver: %v\n%s", err, log)
		}
		t.Setenv(variable, library)
	}
	t.Setenv("AUTOTUNE_NVML", filepath.Join(s.folder, "no NVML"))
	Isolate(t)
	t.Cleanup(func() { s.Calls(t) })
	return s
}

// Lose takes a device away from every process, until the function that it returns is called.
func (s *StandIn) Lose(t testing.TB, device int) (restore func()) {
	return s.set(t, "lost", device, "")
}

// Fill has another program take all of a device's free memory, until the function that it returns is called.
func (s *StandIn) Fill(t testing.TB, device int) (restore func()) {
	return s.set(t, "full", device, "")
}

// Share has another program run kernels on a device, until the function that it returns is called.
func (s *StandIn) Share(t testing.TB, device int) (restore func()) {
	return s.set(t, "shared", device, "")
}

// Throttle holds a device at a percentage of its clock, until the function that it returns is
// called. The reason that NVML gives is idle, setting, cap, hardware, heat, brake, or none.
func (s *StandIn) Throttle(t testing.TB, device, percent int, reason string) (restore func()) {
	return s.set(t, "throttled", device, fmt.Sprint(percent, " ", reason))
}

func (s *StandIn) set(t testing.TB, state string, device int, value string) (restore func()) {
	path := filepath.Join(s.folder, fmt.Sprint(state, ".", device))
	if err := os.WriteFile(path, []byte(value), 0o600); err != nil {
		t.Error(err)
	}
	return func() { _ = os.Remove(path) }
}

// Calls returns the driver calls since the last time it was asked. A launch
// has its kernel's name, and a call made behind a closed gate ends in "(gated)".
func (s *StandIn) Calls(t testing.TB) []string {
	t.Helper()
	path := filepath.Join(s.folder, "trace")
	trace, err := os.ReadFile(path)
	if err != nil {
		return nil
	}
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	var calls []string
	for line := range strings.Lines(string(trace)) {
		if strings.HasPrefix(line, "VIOLATION") || strings.HasPrefix(line, "LEAK") {
			t.Errorf("stand-in driver: %s", line)
		}
		calls = append(calls, strings.TrimSpace(line))
	}
	return calls
}

func moduleRoot(t testing.TB) string {
	for folder := startFolder; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "go.mod")); err == nil {
			return folder
		}
	}
	t.Fatalf("%s is not inside the module", startFolder)
	return ""
}
