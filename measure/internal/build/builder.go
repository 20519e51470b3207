// Package build turns source into machine code with the C compiler or NVRTC. Both
// run under builder processes, which are kept warm, capped in memory, ended when
// they overrun, and which remove their files even if the parent is killed.
package build

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/autotune/autotune/measure/internal/child"
)

const role = "builder"

func init() { child.Serve[job, result](role, &builder{}) }

// Limits bound one compile.
type Limits struct {
	Time        time.Duration
	MemoryBytes int64
}

// Output is what a compiler made.
type Output struct {
	Code     []byte // a shared library or a cubin
	PTX, Log string
	Symbol   string // of the unit's Kernel
	Elapsed  time.Duration
}

// Error is a compile that failed because of its source.
type Error struct {
	Log, Source string
	TimedOut    bool
}

// Error leads with the first error, since lists of trials show one line.
func (e *Error) Error() string {
	log := strings.TrimSpace(e.Log)
	if first := errorLine.FindString(log); !strings.HasPrefix(log, first) {
		log = first + "\n" + log
	}
	return "compile failed: " + log
}

var errorLine = regexp.MustCompile(`.*\berror\b.*`)

// Unit is a source with what it alone needs.
type Unit struct {
	Source  string // with NVRTC, empty asks for the version alone
	Options []string
	Kernel  string // a C++ name, for NVRTC to instantiate and mangle
}

type job struct {
	Unit
	CC          []string // the command, or else
	NVRTC       string   // the library
	Flags       []string
	MemoryBytes int64
}

type result struct {
	Output
	Version  nvrtcVersion
	Rejected bool   // the source is at fault, and Log says how
	Killed   bool   // from outside, so Rejected may not be the source's fault
	Trouble  string // the machine is at fault
	DiskFull bool
}

type builder struct {
	nvrtc *nvrtc
	files sync.Mutex // held while a compile has a folder
}

func (b *builder) Handle(ctx context.Context, j job) result {
	limit := uint64(j.MemoryBytes)
	_ = syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: limit, Max: limit}) // refused where a lower one holds
	start := time.Now()
	r, err := b.compile(ctx, j)
	if err != nil {
		r.Trouble, r.DiskFull = err.Error(), errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
	}
	r.Elapsed = time.Since(start)
	return r
}

func (b *builder) compile(ctx context.Context, j job) (r result, err error) {
	if j.NVRTC == "" {
		b.files.Lock()
		defer b.files.Unlock()
		return runCC(ctx, j)
	}
	if b.nvrtc == nil {
		if b.nvrtc, err = openNVRTC(j.NVRTC); err != nil {
			return r, err
		}
	}
	if j.Source == "" {
		return result{Version: b.nvrtc.version}, nil
	}
	return b.nvrtc.compile(j.Unit, j.Flags)
}

// Tidy waits for a cancelled compile to remove its folder, and lets no other begin.
func (b *builder) Tidy() { b.files.Lock() }

func (*builder) Close() {}
