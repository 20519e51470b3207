// Package sandbox finds out whether a workload file is safe to run, by running it in a child process.
//
// Starlark's step limit does not bound memory or time, since one step can build a list of a billion items. But
// a file always does the same, so if the child comes to an end within its caps, with a graph or with an error,
// the parent can run the file itself.
package sandbox

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"github.com/autotune/autotune/workloads/internal/language"
)

const (
	maxMemory  = 512 << 20
	maxCPUTime = 5 * time.Second

	childVariable = "AUTOTUNE_WORKLOAD_CHILD"
	finished      = "finished"
	outOfMemory   = "out of memory"
)

func init() {
	if os.Getenv(childVariable) == "" {
		return
	}
	if err := child(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	fmt.Print(finished)
	os.Exit(0)
}

func child() error {
	var file language.File
	if err := gob.NewDecoder(os.Stdin).Decode(&file); err != nil {
		return err
	}
	if err := capResources(); err != nil {
		return err
	}
	debug.SetMemoryLimit(maxMemory * 3 / 4) // so that garbage does not count
	go watchMemory()
	_, _, _ = language.Run(context.Background(), file, io.Discard) // the parent meets the same result
	return nil
}

// watchMemory holds the limit itself. The system's cap, where there is one, is looser and stops single huge requests.
func watchMemory() {
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for range time.Tick(2 * time.Millisecond) {
		if metrics.Read(used); used[0].Value.Uint64()+used[1].Value.Uint64() > maxMemory {
			fmt.Fprintln(os.Stderr, outOfMemory)
			os.Exit(1)
		}
	}
}

// Rehearse runs file in a child process, and refuses it if it needs too much memory or time.
func Rehearse(ctx context.Context, file language.File) error {
	var request, report bytes.Buffer
	self, err := os.Executable()
	if err = errors.Join(err, gob.NewEncoder(&request).Encode(file)); err != nil {
		return fmt.Errorf("%s: cannot start the process that tries the file out: %w", file.Path, err)
	}
	cmd := exec.CommandContext(ctx, self)
	cmd.Env = append(os.Environ(), childVariable+"=1", "GOMAXPROCS=2", "GOTRACEBACK=none")
	cmd.Stdin, cmd.Stderr = &request, &report
	answer, err := cmd.Output()
	complaint := report.String()
	switch state := cmd.ProcessState; {
	case ctx.Err() != nil:
		return ctx.Err()
	case state == nil:
		return fmt.Errorf("%s: cannot start the process that tries the file out: %w", file.Path, err)
	case err == nil && bytes.HasSuffix(answer, []byte(finished)):
		return nil
	case strings.Contains(complaint, outOfMemory) || strings.Contains(complaint, "cannot allocate memory") || strings.Contains(complaint, "stack overflow"):
		return fmt.Errorf("%s: running the file needs more than the limit of %d MiB of memory; describe tensors with input() and compute() instead of building lists", file.Path, maxMemory>>20)
	case state.UserTime()+state.SystemTime() > maxCPUTime*9/10:
		return fmt.Errorf("%s: running the file takes more than the limit of %v of processor time; write long loops as reductions", file.Path, maxCPUTime)
	}
	firstLine, _, _ := strings.Cut(complaint, "\n")
	return fmt.Errorf("%s: the process that tries the file out failed (%v) %s", file.Path, cmd.ProcessState, firstLine)
}
