package cpu

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
)

// queueing is how long this process's threads have been ready to run but without a core.
// Linux counts that; elsewhere it stays 0, and the reference kernel alone shows a neighbour.
type queueing struct {
	counters []*os.File
	// The stretch that is being watched began with this count, at this time.
	count time.Duration
	began time.Time
}

// watch opens the counters of the threads that exist now. More threads than cores would queue behind each other.
func (q *queueing) watch(threads int) {
	if threads > runtime.NumCPU() {
		return
	}
	paths, _ := filepath.Glob("/proc/self/task/*/schedstat")
	for _, path := range paths {
		name, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "comm"))
		if string(name) != poolThread+"\n" {
			continue
		}
		if file, err := os.Open(path); err == nil {
			q.counters = append(q.counters, file)
		}
	}
}

// poolThread is the name that runtime.c gives its threads, the calling one included.
const poolThread = "autotune-pool"

func (q *queueing) read() (total time.Duration) {
	var line [96]byte
	for _, counter := range q.counters {
		n, _ := counter.ReadAt(line[:], 0)
		if fields := bytes.Fields(line[:n]); len(fields) > 1 {
			nanoseconds, _ := strconv.ParseInt(string(fields[1]), 10, 64)
			total += time.Duration(nanoseconds)
		}
	}
	return total
}

func (q *queueing) begin() {
	if q.began.IsZero() {
		q.count, q.began = q.read(), time.Now()
	}
}

// end reports whether the threads lost a good part of a core since begin. Waking each costs a little too.
func (q *queueing) end() (crowded bool) {
	const aCore, eachThread, least = 0.2, 0.02, 500 * time.Microsecond
	if q.began.IsZero() {
		return false
	}
	lost, span := q.read()-q.count, time.Since(q.began)
	q.began = time.Time{}
	return lost > least && lost.Seconds() > (aCore+eachThread*float64(len(q.counters)))*span.Seconds()
}

func (d *device) Look() (backend.Reading, error) {
	reading := backend.Reading{Reference: d.runtime.Reference()}
	if d.queueing.end() {
		reading.Trouble = "other programs are taking the cores"
	}
	return reading, nil
}
