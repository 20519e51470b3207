package measure_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/workloads"
)

// announce is kernel code that writes its process's id to a file.
func announce(path string) string {
	return fmt.Sprintf(`int creat(const char *, unsigned), dprintf(int, const char *, ...), getpid(void), close(int);
		if (i == 0) { int file = creat(%q, 0600); dprintf(file, "%%d", getpid()); close(file); }`, path)
}

const hang = "if (i == 0) { int pause(void); for (;;) pause(); }"

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func awaitPID(t *testing.T, path string) (pid int) {
	t.Helper()
	eventually(t, path+" was written", func() bool {
		text, _ := os.ReadFile(path)
		pid, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return pid > 0
	})
	return pid
}

func awaitEnd(t *testing.T, pid int) {
	t.Helper()
	eventually(t, fmt.Sprint("process ", pid, " ended"), func() bool {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return err != nil || strings.Contains(string(stat), ") Z ")
	})
}

func TestCancellationEndsAHungKernelAndIsNoVerdict(t *testing.T) {
	b := cpuBench(t, doubling)
	path := filepath.Join(t.TempDir(), "worker")
	s := b.session(measure.SessionOptions{Timeout: time.Hour})
	binaries := b.doublers(announce(path)+hang, double)
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error)
	go func() {
		_, err := s.Trial(ctx, binaries[0], brief)
		outcome <- err
	}()
	worker := awaitPID(t, path)
	cancel()
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	awaitEnd(t, worker)
	b.try(s, binaries[1], measure.StatusOK, "")
}

func TestSignalsToAnIdleWorkerAreBlamedOnNoSchedule(t *testing.T) {
	b := cpuBench(t, doubling)
	path := filepath.Join(t.TempDir(), "worker")
	s := b.session(measure.SessionOptions{})
	binary := b.doublers(announce(path) + double)[0]
	b.want(must(s.Verify(t.Context(), binary)), measure.StatusOK, "")
	worker := awaitPID(t, path)
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := syscall.Kill(worker, signal); err != nil {
			t.Fatal(err)
		}
		b.want(must(s.Verify(t.Context(), binary)), measure.StatusOK, "")
		if replaced := awaitPID(t, path) != worker; replaced != (signal == syscall.SIGKILL) {
			t.Errorf("after %v, replaced is %v", signal, replaced)
		}
	}
}

func TestSuspensionIsNoTimeout(t *testing.T) {
	if os.Getenv("AUTOTUNE_TEST_VICTIM") != "" {
		b := cpuBench(t, doubling)
		// At its first call the kernel stops the tuner for longer than the limit.
		binary := b.doublers(`int kill(int, int), getppid(void), usleep(unsigned); static int calls;
			if (i == 0 && !calls++) kill(getppid(), ` + fmt.Sprint(int(syscall.SIGSTOP)) + `), usleep(1300000),
				kill(getppid(), ` + fmt.Sprint(int(syscall.SIGCONT)) + `), usleep(50000);` + double)[0]
		b.want(must(b.session(measure.SessionOptions{Timeout: time.Second}).Verify(t.Context(), binary)), measure.StatusOK, "")
		return
	}
	testenv.CC(t)
	if output, err := rerun(t, "AUTOTUNE_TEST_VICTIM=1").CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// rerun runs the same test in a process of its own.
func rerun(t *testing.T, environment ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), environment...)
	return cmd
}

func TestManyTrialsLeakNoDescriptorsOrMappings(t *testing.T) {
	b := cpuBench(t, doubling)
	path := filepath.Join(t.TempDir(), "worker")
	s := b.session(measure.SessionOptions{})
	binaries := b.doublers(announce(path)+double, "__builtin_trap();")
	held := func(trials int) (counts []int) {
		b.try(s, binaries[1], measure.StatusCrash, "")
		for i := range trials {
			binaries[0].Program.Kernels[0].SharedBytes = int64(i) * 30000
			must(s.Verify(t.Context(), binaries[0]))
		}
		for _, pid := range []int{os.Getpid(), awaitPID(t, path)} {
			maps := string(must(os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))))
			counts = append(counts, len(must(os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid)))), strings.Count(maps, "memfd:autotune"))
		}
		return counts
	}
	if few, many := held(3), held(30); fmt.Sprint(few) != fmt.Sprint(many) {
		t.Errorf("descriptors and mappings of tuner and worker went from %v to %v", few, many)
	}
}

func TestKilledTunerLeavesNoProcessFileOrLock(t *testing.T) {
	if folder := os.Getenv("AUTOTUNE_TEST_VICTIM"); folder != "" {
		hangInKernelAndCompiler(t, folder)
		return
	}
	cc, folder, temporary := testenv.CC(t), t.TempDir(), t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\nif grep -qs stall kernel.c; then echo $$ >'%s/cc'; exec sleep 600; fi\nexec '%s' \"$@\"\n", folder, cc)
	if err := os.WriteFile(filepath.Join(folder, "cc.sh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	tuner := rerun(t, "AUTOTUNE_TEST_VICTIM="+folder, "TMPDIR="+temporary, "AUTOTUNE_CC="+filepath.Join(folder, "cc.sh"))
	if err := tuner.Start(); err != nil {
		t.Fatal(err)
	}
	worker, compiler := awaitPID(t, filepath.Join(folder, "worker")), awaitPID(t, filepath.Join(folder, "cc"))
	_ = tuner.Process.Kill()
	_ = tuner.Wait()
	awaitEnd(t, worker)
	awaitEnd(t, compiler)
	eventually(t, "the temporary files went", func() bool { return len(must(os.ReadDir(temporary))) == 0 })

	options := measure.Options{Device: "cpu", LockDir: folder, Notify: func(message string) { t.Fatal(message) }}
	must(openBench(t, options, doubling).device.Lock(t.Context()))()
}

func hangInKernelAndCompiler(t *testing.T, folder string) {
	b := &bench{T: t, graph: must(workloads.Parse(t.Context(), "test.star", []byte(doubling), nil))}
	b.device = must(measure.Open(t.Context(), measure.Options{Device: "cpu", LockDir: folder}))
	binary := b.doublers(announce(filepath.Join(folder, "worker")) + hang)[0]
	toolchain := must(measure.NewToolchain(t.Context(), binary.Program.Target, measure.ToolchainOptions{}))
	go func() { _, _ = toolchain.Build(t.Context(), b.program(nil, fixed(1), "stall")) }()
	must(b.session(measure.SessionOptions{}).Verify(t.Context(), binary))
}

func TestAKilledWorkerIsTheSchedulesFaultOnlyTheSecondTime(t *testing.T) {
	b := cpuBench(t, doubling)
	const die = "int raise(int), mkdir(const char *, unsigned); if (i == 0 && %s) raise(9);" + double
	once := func(condition string) string {
		return fmt.Sprintf(die, fmt.Sprintf("%s && mkdir(%q, 0700) == 0", condition, filepath.Join(t.TempDir(), "killed")))
	}
	binaries := b.doublers(once("1"), "static int calls;"+once("calls++ == 5"), fmt.Sprintf(die, "1"))
	s := b.session(measure.SessionOptions{})
	b.try(s, binaries[0], measure.StatusOK, "")
	b.try(s, binaries[1], measure.StatusOK, "") // while it is timed
	b.try(s, binaries[2], measure.StatusCrash, "killed")
}

func TestAKilledCompilerOrAFullDiskIsNoCompileError(t *testing.T) {
	cc, folder := testenv.CC(t), t.TempDir()
	script := fmt.Sprintf(`#!/bin/sh
if grep -qs victim kernel.c && mkdir '%s/killed' 2>/dev/null; then kill -9 $$; fi
if grep -qs no_room kernel.c; then echo 'kernel.so: No space left on device'; exit 1; fi
exec '%s' "$@"
`, folder, cc)
	if err := os.WriteFile(filepath.Join(folder, "cc.sh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AUTOTUNE_CC", filepath.Join(folder, "cc.sh"))
	b := cpuBench(t, doubling)
	b.doublers("int victim;")
	must(os.Stat(filepath.Join(folder, "killed")))
	_, err := b.device.Build(t.Context(), b.program(nil, fixed(1), "int no_room;"))
	if !errors.Is(err, measure.ErrUnavailable) || !errors.Is(err, syscall.ENOSPC) || !strings.Contains(err.Error(), "TMPDIR") {
		t.Errorf("got %v", err)
	}
}

func TestABuilderThatIsSlowToStopStillRemovesItsFolder(t *testing.T) {
	cc, folder, temporary := testenv.CC(t), t.TempDir(), t.TempDir()
	// The sleep is out of reach of the kill, and keeps the builder waiting for the end of its output.
	script := fmt.Sprintf("#!/bin/sh\nif grep -qs stall kernel.c; then '%s' sh -c \"echo $$ >'%s/cc'; sleep 1\" & wait; fi\nexec '%s' \"$@\"\n",
		testenv.Tool(t, "setsid"), folder, cc)
	if err := os.WriteFile(filepath.Join(folder, "cc.sh"), []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AUTOTUNE_CC", filepath.Join(folder, "cc.sh"))
	t.Setenv("TMPDIR", temporary)
	b := cpuBench(t, doubling)
	ctx, cancel := context.WithCancel(t.Context())
	outcome := make(chan error)
	go func() {
		_, err := b.device.Build(ctx, b.program(nil, fixed(1), "stall"))
		outcome <- err
	}()
	awaitPID(t, filepath.Join(folder, "cc"))
	cancel()
	if err := <-outcome; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	eventually(t, "the temporary files went", func() bool { return len(must(os.ReadDir(temporary))) == 0 })
}
