// Package child runs code that may crash or hang in another process: this same
// executable, started again in a role. The parent sends one request at a time down
// a pipe. The child ends when that pipe closes, which it does however the parent
// ends, so no child is left behind.
package child

import (
	"context"
	"encoding/gob"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"
)

const (
	roleVariable = "AUTOTUNE_CHILD_ROLE"
	requestFD    = 3
	replyFD      = 4

	// FirstFile is the descriptor, in the child, of the first file given to Start.
	FirstFile = 5

	// cleanUpTime is what a child gets to tidy up before it ends regardless.
	cleanUpTime = 300 * time.Millisecond
)

// timeToCleanUp is longer under a tool, which slows the child down and reports an early end as its failure.
func timeToCleanUp(role string) time.Duration {
	if len(prefixOf(role)) > 0 {
		return 10 * time.Second
	}
	return cleanUpTime
}

// Handler is the child's side of a role. Both methods run on one OS thread.
type Handler[Request, Reply any] interface {
	// Handle answers a request. Its context ends when the parent stops listening.
	Handle(context.Context, Request) Reply
	Close()
}

// A Tidier is a Handler with work that must be finished before the child ends, however long that takes.
type Tidier interface {
	// Tidy is called after Handle's context has ended, and perhaps while Handle still runs.
	Tidy()
}

// Serve returns at once unless this process was started in the role, and then it
// never does. Call it from init, so that tests and users' programs need no set-up.
func Serve[Request, Reply any](role string, handler Handler[Request, Reply]) {
	if os.Getenv(roleVariable) != role {
		return
	}
	os.Unsetenv(roleVariable)
	runtime.LockOSThread()
	// Batch systems signal every process of a job. Dying of that would look like a fault of the request.
	signal.Ignore(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	syscall.CloseOnExec(requestFD)
	syscall.CloseOnExec(replyFD)
	_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{}) // crashes are routine here

	ctx, cancel := context.WithCancel(context.Background())
	requests := make(chan Request, 1)
	go func() {
		receive(requests)
		cancel()
		time.Sleep(timeToCleanUp(role))
		if tidier, ok := handler.(Tidier); ok {
			tidier.Tidy()
		}
		os.Exit(1)
	}()
	replies := gob.NewEncoder(os.NewFile(replyFD, "replies"))
	for request := range requests {
		if replies.Encode(handler.Handle(ctx, request)) != nil {
			break
		}
	}
	handler.Close()
	syscall.Exit(0)
}

func receive[Request any](requests chan<- Request) {
	defer close(requests)
	decoder := gob.NewDecoder(os.NewFile(requestFD, "requests"))
	for {
		var request Request
		if decoder.Decode(&request) != nil {
			return
		}
		requests <- request
	}
}
