package tuner

import (
	"cmp"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/autotune/autotune/store"
)

// beatInterval bounds both the age of a status and the budget that a kill gives back.
const beatInterval = 2 * time.Second

// The states of a device.
const (
	working = "working"
	waiting = "waiting"
	idle    = "idle"
)

// snapshot is what a run tells other processes about itself.
type snapshot struct {
	Process  process        `json:"process"`
	EndsAt   time.Time      `json:"ends_at,omitzero"`
	Error    string         `json:"error,omitempty"`
	Devices  []DeviceStatus `json:"devices"`
	Problems []listing      `json:"problems"`
}

// listing is a problem of a snapshot. Its results are in its study, if it has one.
type listing struct {
	store.Problem
	Device  string  `json:"device,omitempty"`
	Weight  float64 `json:"weight,omitempty"`
	Seconds float64 `json:"seconds"`
	Done    bool    `json:"done,omitempty"`
	Error   string  `json:"error,omitempty"`
	Study   int64   `json:"study,omitempty"`
	// After is the study's newest trial before the run.
	After int64 `json:"after,omitempty"`
}

// board is where the devices' goroutines say what they are doing, for the user and for the database.
type board struct {
	db      *store.Store
	options Options
	run     int64

	mutex sync.Mutex
	snapshot
	changed time.Time
	waited  time.Duration // with no device at work
	// telling is apart from mutex, so that a terminal which takes no output stops no beat.
	telling sync.Mutex
}

func newBoard(db *store.Store, options Options) *board {
	return &board{db: db, options: options, snapshot: snapshot{Process: thisProcess()}}
}

func (b *board) change(do func()) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	has := func(state string) bool {
		return slices.ContainsFunc(b.Devices, func(d DeviceStatus) bool { return d.State == state })
	}
	if has(waiting) && !has(working) {
		b.waited += time.Since(b.changed)
	}
	b.changed = time.Now()
	do()
}

func (b *board) addDevice(r *run) {
	r.place = len(b.Devices)
	b.Devices = append(b.Devices, DeviceStatus{Name: r.name, Label: environmentOf(r.device.Info()).DeviceLabel(), State: idle})
}

func (b *board) begin(run int64, refused []Outcome) {
	b.run, b.waited = run, 0
	for _, o := range refused {
		b.Problems = append(b.Problems, listing{Problem: o.Problem, Device: o.Device, Error: o.Error})
	}
}

func (b *board) addJob(j *job) {
	j.place = len(b.Problems)
	b.Problems = append(b.Problems, listing{Problem: j.problem.Problem, Device: j.name, Weight: j.outcome.Weight, Study: j.study.ID, After: j.tallied})
}

func (b *board) noteJob(j *job) {
	b.change(func() {
		l := &b.Problems[j.place]
		l.Seconds, l.Done, l.Error = j.outcome.Seconds, j.done, j.outcome.Error
	})
}

func (b *board) setState(r *run, state, activity string) {
	b.change(func() { b.Devices[r.place].State, b.Devices[r.place].Activity = state, activity })
}

func (b *board) endsAt(end time.Time) {
	b.change(func() { b.EndsAt = slices.MaxFunc([]time.Time{b.EndsAt, end}, time.Time.Compare) })
}

func (b *board) end(failure error) {
	if failure != nil {
		b.Error = failure.Error()
	}
}

func (b *board) show(r *run, now Progress) {
	b.change(func() {
		d := &b.Devices[r.place]
		if d.State == working {
			d.Activity = now.Activity
		}
		if now.Activity == "" {
			d.Problem, d.Since = "", time.Time{}
		} else {
			d.Problem, d.Since = labelOf(now.Problem.Problem), cmp.Or(d.Since, time.Now())
		}
	})
	if len(b.Devices) > 1 {
		now.Device = r.name
	}
	// The attempts during an outage are no news.
	if b.options.Progress != nil && r.outage.cause == nil {
		b.telling.Lock()
		defer b.telling.Unlock()
		b.options.Progress(now)
	}
}

func (b *board) notify(r *run, message string) {
	if len(b.Devices) > 1 && b.run != 0 {
		message = r.name + ": " + message
	}
	if b.options.Notify != nil {
		b.telling.Lock()
		defer b.telling.Unlock()
		b.options.Notify(message)
	}
}

// post writes the snapshot to the database.
func (b *board) post() error {
	var (
		text   []byte
		waited time.Duration
		err    error
	)
	b.change(func() {
		waited = b.waited
		text, err = json.Marshal(b.snapshot)
	})
	if err != nil {
		return err
	}
	return b.db.Beat(b.run, waited, text)
}

// keepPosted posts until stop is called. A beat that fails is left to the next, and to the trials to report.
func (b *board) keepPosted() (stop func()) {
	stopped := make(chan struct{})
	var beating sync.WaitGroup
	_ = b.post()
	beating.Go(func() {
		// The second comes soon, as only by then have the devices begun.
		for pause := beatInterval / 10; ; pause = beatInterval {
			select {
			case <-stopped:
				return
			case <-time.After(pause):
				_ = b.post()
			}
		}
	})
	return func() {
		close(stopped)
		beating.Wait()
	}
}
