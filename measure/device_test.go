package measure_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
)

func TestBadOptionsAndMissingDevicesAreSetupErrors(t *testing.T) {
	t.Setenv("AUTOTUNE_CUDA_DRIVER", filepath.Join(t.TempDir(), "libcuda.so.1"))
	t.Setenv("AUTOTUNE_CC", "no-such-cc")
	for _, test := range []struct {
		options measure.Options
		want    string
	}{
		{measure.Options{Device: "gpu"}, `unknown device "gpu"`},
		{measure.Options{Device: "cuda:-1"}, "unknown device"},
		{measure.Options{Device: "cuda:"}, "unknown device"},
		{measure.Options{Device: "cpu:0"}, "unknown device"},
		{measure.Options{Cache: "hot"}, "use cold or warm"},
		{measure.Options{Threads: -1}, "cannot run -1 threads"},
		{measure.Options{Threads: 1025}, "use 1 to 1024"},
		{measure.Options{Device: "cuda"}, "no CUDA driver"},
		{measure.Options{}, "no C compiler"},
	} {
		_, err := measure.Open(t.Context(), test.options)
		wantSetupError(t, err, test.want)
	}
	findings := measure.Doctor(t.Context())
	for _, subject := range []string{"C compiler", "CUDA driver"} {
		if !slices.ContainsFunc(findings, func(f measure.Finding) bool { return f.Subject == subject && !f.OK && f.Fix != "" }) {
			t.Errorf("no fix for the %s in %+v", subject, findings)
		}
	}
}

func TestMethodTellsCacheModesAndThreadCountsApart(t *testing.T) {
	var methods, ids []string
	for _, options := range []measure.Options{{Threads: 1}, {Threads: 2}, {Threads: 2, Cache: measure.Cold}} {
		options.Device = "cpu"
		info := openBench(t, options, doubling).device.Info()
		if info.Target.Processors != options.Threads || info.Compiler == "" || !strings.Contains(info.Flags, "-ffp-contract=fast") {
			t.Errorf("got %+v", info)
		}
		methods, ids = append(methods, info.Method), append(ids, info.ID)
	}
	if len(slices.Compact(methods)) != 3 || len(slices.Compact(ids)) != 1 {
		t.Errorf("methods %q on devices %q", methods, ids)
	}
}

func TestDamagedOrUnwritableRuntimeCacheDoesNoHarm(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("XDG_CACHE_HOME", home)
	cpuBench(t, doubling)
	cached := must(filepath.Glob(filepath.Join(must(os.UserCacheDir()), "autotune", "runtime-*")))
	if len(cached) != 1 || os.Truncate(cached[0], 1000) != nil {
		t.Fatalf("the cache holds %v", cached)
	}
	for _, folder := range []string{home, cached[0]} { // the second is not a folder at all
		t.Setenv("XDG_CACHE_HOME", folder)
		b := cpuBench(t, doubling)
		b.try(b.session(measure.SessionOptions{}), b.doublers(double)[0], measure.StatusOK, "")
	}
}

func TestSecondTunerWaitsAndSaysSo(t *testing.T) {
	first := cpuBench(t, doubling)
	notices := make(chan string, 10)
	second := must(measure.Open(t.Context(), measure.Options{Device: "cpu", Notify: func(message string) { notices <- message }}))
	defer second.Close()
	release := must(first.device.Lock(t.Context()))
	session := first.session(measure.SessionOptions{}) // its own lock does not hold it up

	outcomes := make(chan error)
	wait := func(ctx context.Context) {
		go func() {
			s, err := second.NewSession(ctx, first.graph, measure.SessionOptions{})
			if err == nil {
				s.Close()
			}
			outcomes <- err
		}()
		select {
		case notice := <-notices:
			if !strings.Contains(notice, "waiting for another tuner (process "+strconv.Itoa(os.Getpid())+")") {
				t.Errorf("it said %q", notice)
			}
		case err := <-outcomes:
			t.Fatalf("it did not wait: %v", err)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	wait(ctx)
	cancel()
	if err := <-outcomes; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	session.Close()
	wait(t.Context())
	release()
	if err := <-outcomes; err != nil {
		t.Error(err)
	}
}

func TestUnusableLockFolderIsASetupError(t *testing.T) {
	testenv.CC(t)
	device := must(measure.Open(t.Context(), measure.Options{Device: "cpu", LockDir: filepath.Join(t.TempDir(), "absent")}))
	defer device.Close()
	_, err := device.Lock(t.Context())
	wantSetupError(t, err, "AUTOTUNE_LOCK_DIR")
}
