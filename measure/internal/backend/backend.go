// Package backend is what a worker asks of a kind of device. Tensors live in
// slabs of host memory that the worker shares with its parent; a device with
// memory of its own mirrors them.
package backend

import (
	"errors"
	"fmt"
)

// GuardBytes lie before and after every buffer, within its slab.
const GuardBytes = 16 << 10

// Backend runs calls on one device, always from the same OS thread. After any
// error it is only closed.
type Backend interface {
	// Attach makes a slab known. Kernels must not write a read-only one, and its content never changes.
	Attach(slab int64, memory []byte, readOnly bool) error
	Detach(slab int64) error
	Load(module int, code []byte) error
	Unload(module int) error
	// Run makes one call, on the slabs' content, and leaves its writes there.
	Run(*Call) error
	// Sample times calls. It may leave their writes on the device.
	Sample(*Call, Ask) ([]float64, error)
	// Look tells how the device has been since the samples that followed the last look.
	Look() (Reading, error)
	Close()
}

// Reading is the state of a device.
type Reading struct {
	// Reference is the seconds that a fixed kernel takes, or 0 if that would say nothing now.
	Reference float64
	// Trouble spoils samples. A Remark is about something that slows them all alike.
	Trouble, Remark string
}

// Call is one call of a program, with every argument worked out.
type Call struct {
	Module   int
	Buffers  []Buffer
	Launches []Launch
	// Restores are made before each timed call, so that in-place work never drifts.
	Restores []Restore
	// ThreadScratch is the buffer that the threads of a CPU divide among them, in parts of ThreadBytes.
	ThreadScratch int
	ThreadBytes   int64
}

// Buffer is a tensor's storage.
type Buffer struct {
	Name               string
	Slab, Start, Bytes int64
	// Resident content is what earlier calls left on the device: it is not sent there again.
	Resident bool
	// Scratch is the schedule's own, and no part of the problem.
	Scratch bool
}

// Guarded is the buffer's range in its slab, with both guard zones.
func (b Buffer) Guarded() (start, end int64) {
	return b.Start - GuardBytes, b.Start + b.Bytes + GuardBytes
}

// Restore copies one of a call's buffers to another.
type Restore struct{ From, To int }

// Launch starts one kernel.
type Launch struct {
	Kernel      string
	Grid, Block [3]int64
	// DynamicSharedBytes are asked for at the launch, on CUDA.
	DynamicSharedBytes int64
	Args               []Arg
	Symbols            []Symbol
}

// Symbol is a variable of a CUDA module that gets the content of one of a call's buffers.
type Symbol struct {
	Name     string
	Buffer   int
	Optional bool // the module need not have it
}

// Arg is the address of one of a call's buffers, or else a scalar in the low bytes of Bits.
type Arg struct {
	IsBuffer bool
	Buffer   int
	Bits     uint64
}

// Ask says how to take samples.
type Ask struct {
	Samples int
	// Estimate is the seconds that a call takes, or 0 if that is not known yet.
	Estimate float64
	// WarmUp asks for an untimed call first.
	WarmUp bool
	// Untimed asks a GPU for as many calls as Samples, back to back, and for no times.
	Untimed bool
}

// Batch is how many calls, up to limit, one sample should average so that the clock's grain does not show.
func (a Ask) Batch(limit int) int {
	const span = 200e-6
	if a.Estimate <= 0 {
		return 1
	}
	return int(max(1, min(span/a.Estimate, float64(limit))))
}

// FaultKind says how a program failed.
type FaultKind int

// The kinds of fault.
const (
	Unloadable FaultKind = iota + 1
	Crashed
	Hung
	Wrong
	OutOfMemory
	Killed // by another process or the system, so perhaps for no fault of the program
)

// Fault is a failure that the program is to blame for. Every other error is the machine's.
type Fault struct {
	Kind   FaultKind
	Detail string
}

func (f *Fault) Error() string { return f.Detail }

// Faultf returns a *Fault.
func Faultf(kind FaultKind, format string, args ...any) error {
	return &Fault{kind, fmt.Sprintf(format, args...)}
}

// ErrUnavailable marks the machine's errors that waiting may cure.
var ErrUnavailable = errors.New("the device is unavailable")

type unavailable struct{ error }

func (u unavailable) Unwrap() []error { return []error{u.error, ErrUnavailable} }

// Unavailablef returns an error that is ErrUnavailable.
func Unavailablef(format string, args ...any) error { return &unavailable{fmt.Errorf(format, args...)} }
