// Soak runs a plan on the CPU for a long time, watches the memory, descriptors, processes
// and temporary files of the tuner and its workers, and fails if any of them keeps growing.
// It needs Linux's /proc.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/autotune/autotune/tuner"
)

// The plan has generated kernels, and one of the user's own of which some crash or answer wrongly.
var files = map[string]string{
	"soak.toml": `workloads = [
  { name = ["softmax", "transpose"], sizes = { rows = 64, cols = 200 } },
  { name = "faulty.star" },
]`,
	"faulty.star": `x = input("x", f32, [64]); output("y", 2 * x); kernel("faulty.c", "twice", ["y", x], {"ID": range(300), "MORE": range(300)})`,
	"faulty.c": `void twice(float *y, float *x) {
  volatile int id = ID + 1000 * MORE;
  for (int i = 0; i < 64; i++) y[i] = 2 * x[i] + (id % 10 == 1);
  if (id % 10 == 2) *(volatile int *)0 = 1;
}`,
}

func main() {
	autotune := flag.String("autotune", "bin/autotune", "the program to watch")
	length := flag.Duration("for", 30*time.Minute, "how long to tune")
	threads := flag.Int("threads", 1, "threads of the kernels")
	flag.Parse()
	if err := soak(*autotune, *length, *threads); err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		os.Exit(1)
	}
}

func soak(autotune string, length time.Duration, threads int) error {
	autotune, err := filepath.Abs(autotune)
	if err != nil {
		return err
	}
	folder, err := os.MkdirTemp("", "autotune-soak-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	temporary := filepath.Join(folder, "tmp")
	err = os.Mkdir(temporary, 0o777)
	for name, text := range files {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o666))
	}
	if err != nil {
		return err
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(autotune, "tune", "--plan", "soak.toml", "--device", "cpu", "--json", "--budget", length.String(), "--threads", strconv.Itoa(threads))
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = folder, append(os.Environ(), "TMPDIR="+temporary, "AUTOTUNE_PATIENCE=off"), &stdout, &stderr
	fmt.Printf("Tuning for %s. `autotune status --db %s/results/autotune.db` shows how it goes.\n", length, folder)
	samples, err := watch(cmd, folder)
	if err != nil {
		return fmt.Errorf("%w\n%s", err, &stderr)
	}
	var summary tuner.Summary
	if err := json.Unmarshal(stdout.Bytes(), &summary); err != nil {
		return err
	}
	for _, o := range summary.Outcomes {
		fmt.Printf("%s: %d trials, of which %d failed, in %.0f s\n", o.Workload, o.New, o.Failed, o.Seconds)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		err = fmt.Errorf("%d temporary files were left behind", len(left))
	}
	if used := summary.Accounts.Total - summary.Accounts.Waiting; used < 0.9*length.Seconds() {
		err = errors.Join(err, fmt.Errorf("the run used only %.0f s of its budget", used))
	}
	return errors.Join(judge(os.Stdout, samples), err)
}
