package tuner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// CheckOptions say which schedules to check, and where.
type CheckOptions struct {
	Target compiler.Target
	// Samples is the number of schedules for each check: the default and, up to half of all, those that
	// a tuning run tries next. The rest are random.
	Samples int
	Seed    int64
	// Schedule, if given, is checked alone.
	Schedule      string
	Deterministic bool
	// Symbolic checks the kernels that take their sizes as arguments.
	Symbolic bool
	// ReducedOnly leaves out the checks at the workload's full sizes.
	ReducedOnly bool
	// Device picks the GPU, if there is one, and the CPU's threads.
	Device measure.Options
	// Finished, if not nil, is called after each check.
	Finished func(Tally)
}

// Tally counts what one check made of its schedules.
type Tally struct {
	Name    string      `json:"name"`
	Sizes   store.Sizes `json:"sizes"`
	Passed  int         `json:"passed"`
	Failed  int         `json:"failed"`
	Skipped int         `json:"skipped"`
	// Reason says why schedules were skipped.
	Reason   string    `json:"reason,omitempty"`
	Failures []Failure `json:"failures,omitempty"`
}

// Failure is a schedule that a check refused.
type Failure struct {
	Schedule space.Schedule `json:"schedule"`
	Message  string         `json:"message"`
}

// skip is the verdict of a check that this machine cannot make.
type skip struct{ reason string }

func (s skip) Error() string { return s.reason }

// checker runs one workload's checks, and gathers their tallies.
type checker struct {
	CheckOptions
	tallies []Tally
	full    *Workload
	// The workload's knobs that run pieces, which its reduced sizes must then have too.
	toggles []string
	probes  bool // its attention has a kernel ahead, which they must have as well
	swathes bool // and likewise the knob of a wide product
}

func newChecker(w *Workload, options CheckOptions) *checker {
	c := &checker{CheckOptions: options, full: w}
	if full, err := w.generator(compiler.Options{Target: c.Target}); err == nil {
		c.toggles = knobsAmong(full.Space(), toggleKnobs...)
		c.swathes = len(knobsAmong(full.Space(), "swathe")) > 0
		lowering, generated := full.(*compiler.Compiler)
		c.probes = generated && slices.Contains(lowering.Shortcuts(), "probe")
	}
	return c
}

// knobsAmong keeps those of names that any kernel has.
func knobsAmong(s *space.Space, names ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(s.Knobs(), func(k space.Knob) bool { return unprefixed(k.Name) == name })
	})
}

// optionsFor gives a reduced w what it would lose for its size alone.
func (c *checker) optionsFor(w *Workload, target compiler.Target) compiler.Options {
	cuts := w != c.full && (slices.Contains(c.toggles, cutKnob) || slices.Contains(c.toggles, repackKnob))
	return compiler.Options{
		Target: target, Deterministic: c.Deterministic, Symbolic: c.Symbolic,
		OfferCuts: cuts, AlwaysProbe: c.probes, OfferSwathes: w != c.full && c.swathes,
	}
}

// sample is some schedules of a workload, lowered for one target.
type sample struct {
	workload   *Workload
	target     compiler.Target
	generator  generator
	candidates []*candidate
}

// Check verifies sampled schedules of a workload. The checks that imitate a GPU
// are slow, so they run at reduced sizes. The error is for what stopped the
// checking; what the checks found is in the tallies.
func Check(ctx context.Context, w *Workload, options CheckOptions) ([]Tally, error) {
	if options.Samples < 1 {
		return nil, errors.New("--samples must be at least 1")
	}
	c := newChecker(w, options)
	if w.Kernel != nil {
		err := c.checkHandwritten(ctx, w)
		return c.tallies, err
	}
	check, work := c.checkOtherCPU, smallWork
	if c.isHost() {
		check, work = c.checkCPU, smallNativeWork
	} else if c.Target.IsCUDA() {
		check = c.checkCUDA
	}
	sized := []*Workload{w}
	if small := c.reduce(ctx, w, float64(work)); small != w {
		if sized = []*Workload{small, w}; c.ReducedOnly {
			sized = sized[:1]
		}
	}
	err := check(ctx, sized)
	return c.tallies, err
}

// reduce gives small sizes that suit the given schedule, or else w. Another size has another space, which it need not be in.
// If it can, it keeps the shortcuts of the full sizes, as other kernels would be checked without them.
func (c *checker) reduce(ctx context.Context, w *Workload, work float64) *Workload {
	if wanted := c.shortcuts(w); len(wanted) > 0 {
		alike := func(small *Workload) bool { return slices.Equal(c.shortcuts(small), wanted) && c.fits(small) }
		for _, evenIfSet := range []bool{false, true} {
			small := w.reducing(ctx, reduction{work: work, seed: c.Seed, evenIfSet: evenIfSet, keeps: alike})
			if c.isHost() || steps(small.Graph) <= mostImitatedWork {
				return small
			}
		}
	}
	if small := w.reduced(ctx, work, c.Seed); c.fits(small) {
		return small
	}
	if c.isHost() || steps(w.Graph) <= mostImitatedWork {
		return w
	}
	return w.reducing(ctx, reduction{work: work, seed: c.Seed, evenIfSet: true, keeps: c.fits})
}

func (c *checker) shortcuts(w *Workload) []string {
	lowering, err := compiler.New(w.Graph, c.optionsFor(w, c.Target))
	if err != nil {
		return nil
	}
	// A cut is there at any size.
	byStructure := slices.DeleteFunc(slices.Clone(c.toggles), func(name string) bool { return name == cutKnob })
	return append(lowering.Shortcuts(), knobsAmong(lowering.Space(), byStructure...)...)
}

func (c *checker) isHost() bool {
	host, _ := compiler.ParseTarget("cpu")
	return host.Arch == c.Target.Arch
}

func (c *checker) fits(w *Workload) bool {
	if c.Schedule == "" {
		return true
	}
	_, _, err := c.schedules(w, c.Target)
	return err == nil
}

func (c *checker) checkCPU(ctx context.Context, sized []*Workload) error {
	options := c.Device
	options.Device = "cpu"
	return c.runOnDevice(ctx, "cpu run", options, sized)
}

// checkOtherCPU does what it can for an instruction set that is not this machine's.
func (c *checker) checkOtherCPU(ctx context.Context, sized []*Workload) error {
	s, err := c.draw(ctx, sized[0], c.Target)
	if err != nil {
		return err
	}
	cases, err := c.reference(ctx, s)
	if err == nil {
		err = c.simulate(ctx, "loop simulation", s, cases)
	}
	if err != nil {
		return err
	}
	return c.buildOnly(ctx, s)
}

func (c *checker) buildOnly(ctx context.Context, s *sample) error {
	err := c.build(ctx, "cc "+c.Target.Arch, s, false)
	if err == nil {
		c.skipAll("cpu run", s, "this machine's instruction set is not "+c.Target.Arch)
	}
	return err
}

func (c *checker) checkCUDA(ctx context.Context, sized []*Workload) error {
	small, err := c.draw(ctx, sized[0], c.Target)
	if err != nil {
		return err
	}
	cases, err := c.reference(ctx, small)
	if err == nil {
		err = c.simulate(ctx, "thread by thread", small, cases)
	}
	if err == nil {
		err = c.shim(ctx, small, cases)
	}
	if err == nil && len(sized) > 1 {
		err = c.build(ctx, "nvrtc "+c.Target.Arch, small, false)
	}
	if err == nil {
		err = c.buildForGenerations(ctx, sized[len(sized)-1])
	}
	if err == nil {
		_, err = c.runOnAnyGPU(ctx, sized)
	}
	return err
}

// runOnAnyGPU takes it as no error that there is none, unless the user named one.
func (c *checker) runOnAnyGPU(ctx context.Context, sized []*Workload) (ran bool, err error) {
	options := c.Device
	named := strings.HasPrefix(options.Device, "cuda")
	if !named {
		options.Device = "cuda"
	}
	err = c.runOnDevice(ctx, "gpu run", options, sized)
	var absent *measure.SetupError
	if errors.As(err, &absent) && !named {
		return false, nil
	}
	return true, err
}

func (c *checker) buildForGenerations(ctx context.Context, w *Workload) error {
	targets := []compiler.Target{c.Target}
	for _, arch := range []string{"sm_80", "sm_90", "sm_100"} {
		// A given schedule is for the given target.
		if target, err := compiler.ParseTarget("cuda:" + arch); err == nil && arch != c.Target.Arch && c.Schedule == "" {
			targets = append(targets, target)
		}
	}
	for i, target := range targets {
		s, err := c.draw(ctx, w, target)
		if err == nil {
			err = c.build(ctx, "nvrtc "+target.Arch, s, i == 0)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) schedules(w *Workload, target compiler.Target) (generator, []space.Schedule, error) {
	lowering, err := w.generator(c.optionsFor(w, target))
	if err != nil {
		return nil, nil, err
	}
	first, err := completeSchedule(lowering, c.Schedule)
	if err != nil || c.Schedule != "" {
		return lowering, []space.Schedule{first}, err
	}
	search, err := space.NewSearch(lowering.Space(), "random", space.Options{Seed: uint64(c.Seed)})
	if err != nil {
		return nil, nil, err
	}
	advised := []space.Schedule{first}
	if a, ok := lowering.(adviser); ok {
		advised = append(advised, a.Alternatives()...)
	}
	advised = advised[:min(len(advised), (c.Samples+1)/2)]
	for _, s := range advised {
		search.Tell(space.Result{Schedule: s, Failed: true})
	}
	return lowering, append(advised, search.Ask(c.Samples-len(advised))...), nil
}

func (c *checker) draw(ctx context.Context, w *Workload, target compiler.Target) (*sample, error) {
	lowering, schedules, err := c.schedules(w, target)
	if err != nil {
		return nil, err
	}
	candidates, err := lowerAll(ctx, lowering, schedules, w.Problem().Sizes)
	return &sample{workload: w, target: target, generator: lowering, candidates: candidates}, err
}

// record tallies one verdict for each candidate. One that did not lower fails every check.
func (c *checker) record(name string, s *sample, verdicts []error) {
	tally := Tally{Name: name, Sizes: s.workload.Problem().Sizes}
	for i, candidate := range s.candidates {
		verdict := verdicts[i]
		if candidate.source == nil {
			verdict = fmt.Errorf("%s: %s", candidate.trial.Status, candidate.trial.Message)
		}
		var skipped skip
		switch {
		case verdict == nil:
			tally.Passed++
		case errors.As(verdict, &skipped):
			tally.Skipped, tally.Reason = tally.Skipped+1, strings.Join(strings.Fields(skipped.reason), " ")
		default:
			tally.Failed++
			tally.Failures = append(tally.Failures, Failure{Schedule: candidate.schedule, Message: verdict.Error()})
		}
	}
	c.add(tally)
}

func (c *checker) skipAll(name string, s *sample, reason string) {
	c.record(name, s, slices.Repeat([]error{skip{reason}}, len(s.candidates)))
}

func (c *checker) add(tally Tally) {
	if c.tallies = append(c.tallies, tally); c.Finished != nil {
		c.Finished(tally)
	}
}
