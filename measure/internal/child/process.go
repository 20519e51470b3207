package child

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// ErrTimeout reports a child that did not answer in time, and was ended.
var ErrTimeout = errors.New("no answer in time")

// DiedError reports a child that ended without answering.
type DiedError struct {
	State  string // such as "signal: killed"
	Output string // the start of what it printed
	Killed bool   // by SIGKILL
}

func (e *DiedError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("process ended (%s)\n%s", e.State, e.Output))
}

// Process is the parent's side of a child. It serves one goroutine at a time.
type Process[Request, Reply any] struct {
	// Tidies says that the child is a Tidier, which Stop leaves to finish.
	Tidies bool

	cmd               *exec.Cmd
	requests, replies *os.File
	encoder           *gob.Encoder
	decoder           *gob.Decoder
	output            Log
	exited            chan struct{}
	stopped           bool
	patience          time.Duration // with a child that is told to end
}

// Start runs this executable in a role that it serves, and hands it the files.
func Start[Request, Reply any](role string, files ...*os.File) (*Process[Request, Reply], error) {
	executable, err := ownExecutable()
	if err != nil {
		return nil, err
	}
	childRequests, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childRequests.Close()
	replies, childReplies, err := os.Pipe()
	if err != nil {
		requests.Close()
		return nil, err
	}
	defer childReplies.Close()

	p := &Process[Request, Reply]{
		requests: requests, replies: replies, exited: make(chan struct{}), patience: timeToCleanUp(role) + 100*time.Millisecond,
		encoder: gob.NewEncoder(requests), decoder: gob.NewDecoder(replies),
	}
	p.cmd = &exec.Cmd{
		Path: executable, Args: []string{os.Args[0], role}, Env: append(os.Environ(), roleVariable+"="+role),
		ExtraFiles: append([]*os.File{childRequests, childReplies}, files...),
		Stdout:     &p.output, Stderr: &p.output, WaitDelay: cleanUpTime,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true}, // Ctrl-C is for the parent to act on
	}
	wrap(p.cmd, role)
	if err := p.cmd.Start(); err != nil {
		requests.Close()
		replies.Close()
		return nil, fmt.Errorf("starting a %s process: %w", role, err)
	}
	go func() {
		_ = p.cmd.Wait() // Call reports ProcessState
		close(p.exited)
	}()
	return p, nil
}

// wrap starts the child under the command in AUTOTUNE_WORKER_PREFIX, or its like for another role.
// Tools such as compute-sanitizer follow children through the C library, which Go does not use to start them.
func wrap(cmd *exec.Cmd, role string) {
	prefix := prefixOf(role)
	if len(prefix) == 0 {
		return
	}
	executable, err := os.Executable() // not ownExecutable, which inside the tool would name the tool
	cmd.Args = append(prefix, executable, role)
	cmd.Path, cmd.Err = exec.LookPath(prefix[0])
	cmd.Err = cmp.Or(cmd.Err, err)
}

func prefixOf(role string) []string {
	return strings.Fields(os.Getenv("AUTOTUNE_" + strings.ToUpper(role) + "_PREFIX"))
}

// ownExecutable prefers the name that survives a rebuild in the middle of a long run.
func ownExecutable() (string, error) {
	const running = "/proc/self/exe"
	if _, err := os.Stat(running); err == nil && runtime.GOOS == "linux" {
		return running, nil
	}
	return os.Executable()
}

// Call sends a request and waits for the reply. After any error (the context's,
// ErrTimeout or a *DiedError) the child is gone.
func (p *Process[Request, Reply]) Call(ctx context.Context, limit time.Duration, request Request) (Reply, error) {
	var reply, none Reply
	answered := make(chan error, 1)
	go func() {
		err := p.encoder.Encode(request)
		if err == nil {
			err = p.decoder.Decode(&reply)
		}
		answered <- err
	}()
	switch err := await(ctx, limit, answered); {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil || errors.Is(err, ErrTimeout):
		p.Stop()
		return none, cmp.Or(ctx.Err(), err)
	}
	p.Stop()
	if err := p.AwaitExit(ctx); err != nil {
		return none, err
	}
	return none, &DiedError{State: p.cmd.ProcessState.String(), Output: p.output.String(), Killed: Killed(p.cmd.ProcessState)}
}

// Killed reports whether SIGKILL ended a process.
func Killed(state *os.ProcessState) bool {
	status, ok := state.Sys().(syscall.WaitStatus)
	return ok && status.Signal() == syscall.SIGKILL
}

// await counts the limit down in short steps, so that a spell of being suspended
// (Ctrl-Z, or a job that a batch system paused) uses up only one of them.
func await(ctx context.Context, limit time.Duration, outcome <-chan error) error {
	const step = 100 * time.Millisecond
	for ; limit > 0; limit -= step {
		select {
		case err := <-outcome:
			return err
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(min(step, limit)):
		}
	}
	return ErrTimeout
}

// AwaitExit waits for a stopped child to be gone. A driver can take seconds to let go of one.
func (p *Process[Request, Reply]) AwaitExit(ctx context.Context) error {
	select {
	case <-p.exited:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Minute):
		return fmt.Errorf("process %d was killed but does not end, so the device may be stuck", p.cmd.Process.Pid)
	}
}

// Alive reports whether the child can take a request.
func (p *Process[Request, Reply]) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return !p.stopped
	}
}

// Stop ends the child, by force if it does not go by itself. It takes under a second, unless a tool wraps the child.
func (p *Process[Request, Reply]) Stop() {
	if p.stopped {
		return
	}
	p.stopped = true
	p.requests.Close()
	switch {
	case p.waitExit(p.patience):
	case p.Tidies:
		time.AfterFunc(time.Minute, func() { _ = p.cmd.Process.Kill() })
	default:
		_ = p.cmd.Process.Kill()
		p.waitExit(cleanUpTime)
	}
	p.replies.Close()
}

func (p *Process[Request, Reply]) waitExit(limit time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(limit):
		return false
	}
}

// Log keeps the start of a process's output and drops the rest.
type Log struct{ text []byte }

func (l *Log) Write(data []byte) (int, error) {
	const limit = 32 << 10
	l.text = append(l.text, data[:min(len(data), limit-len(l.text))]...)
	return len(data), nil
}

func (l *Log) String() string { return strings.ToValidUTF8(string(l.text), "?") }
