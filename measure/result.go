package measure

import (
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/timing"
)

// Status is how a trial ended.
type Status string

// The statuses.
const (
	StatusOK           Status = "ok"
	StatusCompileError Status = "compile_error" // also a binary that cannot be loaded, or is beyond the device's limits
	StatusCrash        Status = "crash"         // also scratch that does not fit in memory
	StatusTimeout      Status = "timeout"
	StatusWrong        Status = "wrong" // also a write outside the outputs
)

var faultStatus = map[backend.FaultKind]Status{
	backend.Unloadable: StatusCompileError, backend.Crashed: StatusCrash, backend.OutOfMemory: StatusCrash,
	backend.Killed: StatusCrash, backend.Hung: StatusTimeout, backend.Wrong: StatusWrong,
}

// Result is what became of a binary. Only one that is OK has samples.
type Result struct {
	Status   Status
	Detail   string  // of a failure
	MaxError float64 // against the reference, over every case
	Samples  []float64
	CutOff   bool // sampling stopped early, as the binary is clearly slower than Timing.Best
	Time     Summary
	// Disturbed says what spoiled the samples, if no quiet moment came for them. Such a time is too high.
	Disturbed string
	// Drifted says that the device was only slower, so that times taken in turns can still be compared.
	Drifted bool
	// Pace is the time that the device's reference kernel usually took back then, or 0 if
	// that is not known. Results whose paces differ by more than Drift cannot be compared.
	Pace   float64
	Joules float64 // for one call; only Session.Energy gives it
}

// Drift is the factor by which a device's pace may change unnoticed.
const Drift = timing.Drift

// Timing says when there are enough samples: at MaxSamples, or after MinSamples once
// the Budget is spent or the median is known to within the fraction Precision. A
// binary that is clearly slower than Best is cut off sooner. Samples that
// were disturbed are taken again, within Patience and the Deadline. Zero fields take defaults.
type Timing = timing.Rule

// Summary is the Median of Count samples, and its 95% confidence interval from Low to High.
type Summary = timing.Summary

// Summarize assumes nothing of the samples' distribution. Of fewer than six, it gives the extremes as the interval.
func Summarize(samples []float64) Summary { return timing.Summarize(samples) }
