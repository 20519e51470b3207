// Autotune finds the fastest schedules of tensor kernels on a GPU or the CPU.
//
// Each command has a file, which reads flags and prints. The work is done by
// the packages tuner and report.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/autotune/autotune/tuner"
)

// failure is an error of what was examined, and not of the command or its input.
type failure struct{ error }

// interruption is the signal that ended a command.
type interruption struct{ syscall.Signal }

func (interruption) Error() string { return "interrupted" }

func (i interruption) status() int { return 128 + int(i.Signal) }

func main() {
	ctx := interruptible()
	err := newRoot().ExecuteContext(ctx)
	var interrupted interruption
	if errors.As(context.Cause(ctx), &interrupted) {
		os.Exit(interrupted.status())
	}
	if err == nil {
		return
	}
	fmt.Fprintln(os.Stderr, "autotune:", err)
	if errors.As(err, &failure{}) {
		os.Exit(1)
	}
	os.Exit(2)
}

// interruptible gives a command a moment to print what it has. Leaving at any
// point is safe, as trials and files are committed whole.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		interrupted := interruption{(<-signals).(syscall.Signal)}
		cancel(interrupted)
		time.Sleep(1800 * time.Millisecond)
		os.Exit(interrupted.status())
	}()
	return ctx
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "autotune",
		Short: "Find the fastest schedules of tensor kernels on a GPU or the CPU",
		Long: `Autotune turns a workload into many kernels, checks each against a reference, times
it, and keeps the results in a database. WORKLOAD is a built-in name, a .star file,
or an .onnx model, which stands for its fusions.

Exit status: 0 done, 1 a check failed, 2 the command or its input was wrong.`,
		Example: `  autotune tune softmax matmul
  autotune report
  autotune export --out kernels`,
		Version:       tuner.Revision(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w: see `%s --help`", err, cmd.CommandPath())
	})
	common := newCommon(root)
	root.AddCommand(mergeCommand(common), pruneCommand(common))
	root.AddCommand(
		listCommand(common), fusionsCommand(common), doctorCommand(common), tuneCommand(common), statusCommand(common), bestCommand(common), spaceCommand(common),
		compileCommand(common), checkCommand(common), runCommand(common), reportCommand(common), exportCommand(common),
		replayCommand(common), importCommand(common),
		trackCommand(common), compareCommand(common), historyCommand(common), bisectCommand(common),
	)
	addCompletion(root)
	return root
}
