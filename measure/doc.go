// Package measure builds compiled programs, checks them, and times them on a GPU or the CPU.
//
// A [Toolchain] builds a program into a [Binary], and needs no device. A [Device]
// has a toolchain that suits it. A [Session] holds one problem's tensors on a
// device, and tries binaries on them: it checks each against the reference before
// it takes any time. A [Kernel] runs a binary on the caller's own tensors.
//
// Compilers and kernels run in child processes, which are this executable started
// again; importing the package is all the set-up they need. What goes wrong because
// of a schedule is a [CompileError] or the Status of a [Result]. Any other error is
// the machine's or the caller's, and says nothing about the schedule.
//
// Times are seconds for one call of a program.
package measure

import (
	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/build"
)

// SetupError is a missing tool or device, or a wrong option: a Problem and its Fix.
type SetupError = setup.Error

// CompileError is a native compile that failed or TimedOut, with its Log and Source.
type CompileError = build.Error

// ErrUnavailable matches, with [errors.Is], the errors that waiting may cure: a device
// that is lost, memory that other programs hold, or a full disk. A session that gave one can be used again.
var ErrUnavailable = backend.ErrUnavailable
