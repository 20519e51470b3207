package nvml

import (
	"cmp"
	"fmt"
	"time"

	"github.com/autotune/autotune/measure/internal/backend"
)

// Constants of nvml.h.
const (
	clockSM = 1

	reasonIdle       = 0x1
	reasonSetting    = 0x2
	reasonPowerCap   = 0x4
	reasonSlowdown   = 0x8
	reasonHeat       = 0x20 | 0x40
	reasonPowerBrake = 0x80
)

const (
	// NVML's figures change only a few times a second, and on some drivers a question takes milliseconds.
	pollGap  = 100 * time.Millisecond
	pollCost = 0.02
	// lag is how long NVML may go on showing what has ended, or take to show what has begun.
	lag = time.Second

	throttledPercent = 90 // of the top clock
	lowPercent       = 75
	busyPercent      = 3 // of the time, for a process to count as a user
)

// Monitor adds what NVML knows to readings of a GPU. What NVML cannot tell, or a missing NVML, adds nothing.
type Monitor struct {
	gpu             *GPU
	settled         time.Time // before it, NVML may still show the worker that this one replaced
	nextPoll        time.Time
	capped          time.Time
	trouble, remark string
}

// NewMonitor watches for a process that has had the GPU since it was opened.
func NewMonitor(uuid string, opened time.Time) *Monitor {
	gpu, _ := Open(uuid)
	return &Monitor{gpu: gpu, settled: opened.Add(lag)}
}

// Close ends this use of the library.
func (m *Monitor) Close() {
	if m.gpu != nil {
		m.gpu.Close()
	}
}

// Amend drops the reference's time at the power cap. A heavy kernel lowers the
// clock by itself there, as it will in use, and no waiting would change that.
func (m *Monitor) Amend(r backend.Reading) backend.Reading {
	if start := time.Now(); m.gpu != nil && start.After(m.nextPoll) {
		m.trouble, m.remark = "", ""
		m.pollClock()
		m.pollUsers()
		m.nextPoll = start.Add(max(pollGap, time.Duration(float64(time.Since(start))/pollCost)))
	}
	if !m.capped.IsZero() && m.nextPoll.Sub(m.capped) < lag+pollGap {
		r.Reference = 0
	}
	r.Trouble, r.Remark = cmp.Or(m.trouble, r.Trouble), m.remark
	return r
}

func (m *Monitor) pollClock() {
	var clock, top uint32
	var reasons uint64
	l, device := &m.gpu.library, m.gpu.device
	if l.Clock(device, clockSM, &clock) != 0 || l.TopClock(device, clockSM, &top) != 0 || top == 0 {
		return
	}
	l.Reasons(device, &reasons) // none, if it fails
	if reasons&reasonPowerCap != 0 {
		m.capped = time.Now()
	}
	percent := (100*clock + top/2) / top
	state := fmt.Sprintf("the clock is at %d%% of its top, %d of %d MHz%s", percent, clock, top, because(reasons))
	switch {
	case percent < throttledPercent && reasons&(reasonSlowdown|reasonHeat|reasonPowerBrake) != 0:
		m.trouble = state
	case percent < lowPercent && reasons&reasonIdle == 0:
		m.remark = state
	}
}

func because(reasons uint64) string {
	switch {
	case reasons&reasonHeat != 0:
		return ", because of heat"
	case reasons&reasonPowerBrake != 0:
		return ", because the power supply asks for less"
	case reasons&reasonSlowdown != 0:
		return ", because the hardware is protecting itself"
	case reasons&reasonPowerCap != 0:
		return ", because of the power cap"
	case reasons&reasonSetting != 0:
		return ", as it was set"
	}
	return ""
}

// pollUsers counts the processes that ran kernels lately, and takes one of them to be this one.
// It cannot go by their ids, which in a container or a virtual machine are another system's.
func (m *Monitor) pollUsers() {
	since := uint64(max(m.settled.UnixMicro(), time.Now().Add(-lag/2).UnixMicro()))
	samples := make([]usage, 1024)
	count := uint32(len(samples))
	if m.gpu.library.Usage(m.gpu.device, &samples[0], &count, since) != 0 {
		return
	}
	busy := map[uint32]bool{}
	for _, s := range samples[:min(int(count), len(samples))] {
		if s.microseconds > since && s.percent >= busyPercent && s.percent <= 100 { // drivers pad the list with rubbish
			busy[s.process] = true
		}
	}
	if len(busy) > 1 {
		m.trouble = "another process is using the GPU"
	}
}
