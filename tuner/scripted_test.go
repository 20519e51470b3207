package tuner

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// script is a code generator and a device whose behaviour a test dictates. A
// source is a schedule's text, and the device's clock moves only as it samples.
type script struct {
	t    *testing.T
	db   *store.Store
	info measure.Info
	// seconds is a schedule's true time.
	seconds func(s space.Schedule) float64
	// These may be nil.
	source   func(s space.Schedule) (string, error)
	code     func(s space.Schedule) string
	status   func(s space.Schedule, again bool) measure.Status
	slowdown func(clock float64) float64
	refuse   func(p *Problem) error
	noise    float64
	// sleeps makes the clock real, for tests inside a synctest bubble.
	sleeps bool

	random       *rand.Rand
	clock        float64
	mutex        sync.Mutex
	built, timed []string
	retimed      int
	open         int
}

func newScript(t *testing.T) *script {
	db, err := store.Open(filepath.Join(t.TempDir(), "a.db"))
	must(t, err)
	t.Cleanup(func() { _ = db.Close() })
	return &script{
		t: t, db: db, random: rand.New(rand.NewPCG(1, 1)),
		info:    measure.Info{Name: "chip", Driver: "1", Compiler: "cc 1", Target: compiler.Target{Arch: "avx2"}},
		seconds: func(s space.Schedule) float64 { return 1e-3 + 1/float64(1000*s["tile"].Int()) },
	}
}

func ints(values ...int64) (list []space.Value) {
	for _, v := range values {
		list = append(list, space.Int(v))
	}
	return list
}

func tiles(n int64) space.Knob {
	knob := space.Knob{Name: "tile"}
	for i := range n {
		knob.Values = append(knob.Values, space.Int(i+1))
	}
	return knob
}

var registerize = space.Knob{Name: "registerize", Values: []space.Value{space.Bool(true), space.Bool(false)}}

// problem takes each knob's first value as the default.
func (d *script) problem(name string, knobs ...space.Knob) *Problem {
	all, err := space.New(knobs, nil)
	must(d.t, err)
	p := &Problem{Problem: store.Problem{Workload: name}, Candidates: d, Generator: "1", Space: all, Default: space.Schedule{}}
	for _, knob := range knobs {
		p.Default[knob.Name] = knob.Values[0]
	}
	return p
}

func (d *script) tune(options Options, problems ...*Problem) Outcome {
	d.t.Helper()
	return d.tuneAll(context.Background(), options, problems...).Outcomes[0]
}

func (d *script) tuneAll(ctx context.Context, options Options, problems ...*Problem) *Summary {
	d.t.Helper()
	d.built, d.timed, d.retimed = nil, nil, 0
	summary, err := Tune(ctx, d.db, d, problems, options)
	must(d.t, err)
	if d.open != 0 {
		d.t.Errorf("%d sessions were left open", d.open)
	}
	return summary
}

func (d *script) trials() (trials []store.Trial) {
	for trial, err := range d.db.Trials(1) {
		must(d.t, err)
		trials = append(trials, trial)
	}
	return trials
}

func (d *script) Lower(s space.Schedule) (*compiler.Program, error) {
	if d.source == nil {
		return &compiler.Program{Source: s.String(), Deterministic: true}, nil
	}
	text, err := d.source(s)
	return &compiler.Program{Source: text, Deterministic: true}, err
}

func scheduleIn(p *compiler.Program) space.Schedule {
	s, _ := space.ParseSchedule(p.Source)
	return s
}

func (d *script) Info() measure.Info                   { return d.info }
func (d *script) Lock(context.Context) (func(), error) { return func() {}, nil }
func (d *script) Close()                               { d.open-- }

func (d *script) Begin(_ context.Context, p *Problem, _ int64) (Session, error) {
	if d.refuse != nil && d.refuse(p) != nil {
		return nil, d.refuse(p)
	}
	if d.open++; d.open > 1 {
		d.t.Error("two problems' tensors are held at once")
	}
	return d, nil
}

func (d *script) Build(_ context.Context, p *compiler.Program) (*measure.Binary, error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	d.built = append(d.built, p.Source)
	if d.status != nil && d.status(scheduleIn(p), false) == measure.StatusCompileError {
		return nil, &measure.CompileError{Log: "scripted"}
	}
	binary := &measure.Binary{Program: p, Resources: measure.Resources{CodeHash: p.Source, ScratchBytes: 100 * scheduleIn(p)["tile"].Int()}}
	if d.code != nil {
		binary.Resources.CodeHash = d.code(scheduleIn(p))
	}
	return binary, nil
}

func (d *script) Trial(_ context.Context, b *measure.Binary, timing measure.Timing) (measure.Result, error) {
	d.timed = append(d.timed, b.Program.Source)
	return d.sample([]*measure.Binary{b}, timing, 15, false)[0], nil
}

func (d *script) Retime(_ context.Context, bs []*measure.Binary, timing measure.Timing) ([]measure.Result, error) {
	d.retimed += len(bs)
	return d.sample(bs, timing, 100, true), nil
}

func (d *script) sample(bs []*measure.Binary, timing measure.Timing, usual int, again bool) []measure.Result {
	results := make([]measure.Result, len(bs))
	started, ends := d.clock, d.clock+cmp.Or(timing.Budget, time.Second).Seconds()*float64(len(bs))
	schedules := make([]space.Schedule, len(bs))
	for i, b := range bs {
		schedules[i] = scheduleIn(b.Program)
	}
	for n := 0; n < 3 || n < cmp.Or(timing.MaxSamples, usual) && d.clock < ends; n++ {
		for i, s := range schedules {
			seconds := d.seconds(s) * (1 + d.noise*d.random.NormFloat64())
			if d.slowdown != nil {
				seconds *= d.slowdown(d.clock)
			}
			d.clock += seconds
			results[i].Samples = append(results[i].Samples, seconds)
		}
	}
	if d.sleeps {
		time.Sleep(time.Duration((d.clock - started) * float64(time.Second)))
	}
	for i, s := range schedules {
		results[i].Status, results[i].Time = measure.StatusOK, measure.Summarize(results[i].Samples)
		if d.status != nil && d.status(s, again) != measure.StatusOK {
			results[i] = measure.Result{Status: d.status(s, again), Detail: fmt.Sprint("scripted for ", s)}
		}
	}
	return results
}
