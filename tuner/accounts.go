package tuner

import (
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"syscall"
	"time"
)

// Accounts say where a run's wall-clock time, in seconds, and its memory went. The times of several devices add up.
type Accounts struct {
	Search    float64 `json:"search_s"`
	Lowering  float64 `json:"lowering_s"`
	Storing   float64 `json:"storing_s"`
	Reference float64 `json:"reference_s"`
	Compiling float64 `json:"compiling_s"`
	Measuring float64 `json:"measuring_s"`
	Waiting   float64 `json:"waiting_s"` // for another tuner, a lost device, a full disk or a locked database
	Total     float64 `json:"total_s"`
	// OwnShare is the part of Total that went to search, lowering and storing.
	OwnShare float64 `json:"own_share"`
	// PeakBytes is the most memory that this process held, without its workers.
	PeakBytes int64 `json:"peak_memory_bytes"`
	// TensorBytes is the most that one problem's test data and reference answers took of it, on Linux.
	TensorBytes int64 `json:"tensor_bytes"`
}

// spend starts a clock, and returns the function that adds its time to the account.
func spend(account *float64) func() {
	started := time.Now()
	return func() { *account += time.Since(started).Seconds() }
}

func (a *Accounts) add(b Accounts) {
	a.Search, a.Lowering, a.Storing = a.Search+b.Search, a.Lowering+b.Lowering, a.Storing+b.Storing
	a.Reference, a.Compiling, a.Measuring = a.Reference+b.Reference, a.Compiling+b.Compiling, a.Measuring+b.Measuring
	a.Waiting, a.TensorBytes = a.Waiting+b.Waiting, max(a.TensorBytes, b.TensorBytes)
}

func (a *Accounts) close(started time.Time) {
	a.Total = time.Since(started).Seconds()
	if own := a.Search + a.Lowering + a.Storing; own > 0 {
		a.OwnShare = own / max(a.Total, own+a.Reference+a.Compiling+a.Measuring+a.Waiting)
	}
	a.PeakBytes = peakBytes()
}

// peakBytes avoids getrusage on Linux, where its peak starts from that of the parent process.
func peakBytes() int64 {
	if runtime.GOOS == "darwin" {
		var usage syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
		return usage.Maxrss
	}
	var kib int64
	status, _ := os.ReadFile("/proc/self/status")
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(peak, &kib)
	return kib << 10
}

// residentBytes first hands unused memory back to the system. It gives 0 without /proc.
func residentBytes() int64 {
	debug.FreeOSMemory()
	var size, pages int64
	statm, _ := os.ReadFile("/proc/self/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	return pages * int64(os.Getpagesize())
}
