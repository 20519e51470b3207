package testenv

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

// WithNVML gives the first stand-in device a clock, a list of users and an energy counter, which rises by 7 mJ at each
// launch. With AUTOTUNE_STANDIN_NO_ENERGY set when it is called, the device is too old to have one.
func (s *StandIn) WithNVML(t testing.TB) {
	t.Helper()
	include := CUDAInclude(t)
	if _, err := os.Stat(filepath.Join(include, "nvml.h")); err != nil {
		Missing(t, "%v: install cuda-nvml-dev", err)
	}
	library := filepath.Join(t.TempDir(), "nvml.so")
	args := []string{
		filepath.Join(moduleRoot(t), "internal", "testenv", "testdata", "standin", "nvml.c"), "-Werror=missing-prototypes", "-isystem", include,
		"-DFOLDER=" + strconv.Quote(s.folder), "-shared", "-fPIC", "-o", library,
	}
	if os.Getenv("AUTOTUNE_STANDIN_NO_ENERGY") != "" {
		args = append(args, "-DNO_ENERGY")
	}
	if log, err := exec.Command(CC(t), args...).CombinedOutput(); err != nil {
		t.Fatalf("building the stand-in NVML: %v\n%s", err, log)
	}
	t.Setenv("AUTOTUNE_NVML", library)
}
