package tuner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/parallel"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// Candidates turns schedules into programs. The compiler is one; the loop needs
// to know nothing more of where kernels come from. Goroutines share it.
type Candidates interface {
	Lower(space.Schedule) (*compiler.Program, error)
}

// A describer is Candidates that can tell the search's model more about a schedule than its knobs do.
type describer interface {
	Features(space.Schedule) []float64
}

// An adviser is Candidates that knows schedules, beside the default, which are likely to be fast.
type adviser interface {
	Alternatives() []space.Schedule
}

// candidate is a schedule on its way to being a trial. Its status is empty until it is known.
type candidate struct {
	schedule space.Schedule
	program  *compiler.Program
	source   *store.Source
	binary   *measure.Binary
	trial    store.Trial
}

// lower needs sizes only for a program that leaves them symbolic.
func lower(from Candidates, schedule space.Schedule, sizes store.Sizes) *candidate {
	c := &candidate{schedule: schedule, trial: store.Trial{Schedule: keyOf(schedule)}}
	var err error
	if c.program, err = from.Lower(schedule); err == nil {
		c.source, err = sourceOf(c.program, sizes)
	}
	var illegal *compiler.IllegalError
	switch {
	case errors.As(err, &illegal):
		c.fail(store.Illegal, err.Error())
	case err != nil:
		c.fail(store.LoweringError, err.Error())
	default:
		c.trial.SourceHash, c.trial.Deterministic = c.source.Hash, c.program.Deterministic
	}
	return c
}

func lowerAll(ctx context.Context, from Candidates, schedules []space.Schedule, sizes store.Sizes) ([]*candidate, error) {
	batch := make([]*candidate, len(schedules))
	return batch, inParallel(ctx, len(batch), func(i int) error {
		batch[i] = lower(from, schedules[i], sizes)
		return nil
	})
}

func sourceOf(p *compiler.Program, sizes store.Sizes) (*store.Source, error) {
	launches, err := launchesOf(p, sizes)
	if err != nil {
		return nil, err
	}
	call, err := json.Marshal(struct {
		*compiler.Program
		Source string `json:"source,omitempty"` // hides the program's, which is stored as plain text
	}{Program: p})
	if err != nil {
		return nil, err
	}
	source := &store.Source{Hash: hashOf(string(call), p.Source), Language: "c", Text: p.Source, Program: string(call), Launches: launches}
	if p.Target.IsCUDA() {
		source.Language = "cuda"
	}
	return source, nil
}

func launchesOf(p *compiler.Program, sizes map[string]int64) (launches store.Launches, err error) {
	plan, err := p.Plan(sizes)
	for _, l := range plan {
		launches = append(launches, store.Launch{Kernel: l.Kernel.Name, Grid: l.Grid, Block: l.Block, SharedBytes: l.Kernel.SharedBytes})
	}
	return launches, err
}

// build returns an error only if the schedule is not to blame.
func (c *candidate) build(ctx context.Context, device Device) (err error) {
	c.binary, err = device.Build(ctx, c.program)
	var refused *measure.CompileError
	if errors.As(err, &refused) && ctx.Err() == nil {
		c.fail(store.Status(measure.StatusCompileError), refused.Error())
		return nil
	}
	if err != nil {
		return err
	}
	c.binary.PTX, c.binary.Log = "", ""
	// The same instructions under another launch are another kernel.
	c.trial.CodeHash = hashOf(c.source.Program, c.binary.Resources.CodeHash)
	c.trial.Resources = resourcesOf(c.binary)
	c.trial.CompileMS = new(c.binary.Resources.CompileTime.Seconds() * 1e3)
	return nil
}

func (c *candidate) fail(status store.Status, message string) {
	const longest = 4000
	c.trial.Status, c.trial.Message = status, strings.ToValidUTF8(message[:min(len(message), longest)], "")
}

// share takes the result of a trial with the same source or machine code.
func (c *candidate) share(same *store.Trial) {
	t := &c.trial
	t.SameAs, t.CodeHash, t.Resources = same.Original(), same.CodeHash, same.Resources
	t.Status, t.Message, t.Timing, t.CutOff, t.MaxError = same.Status, same.Message, same.Timing, same.CutOff, same.MaxError
	t.CompileMS, t.EnergyJ, t.Disturbed = cmp.Or(t.CompileMS, same.CompileMS), same.EnergyJ, same.Disturbed
}

func (c *candidate) take(result measure.Result) {
	if result.Status != measure.StatusOK {
		c.fail(store.Status(result.Status), result.Detail)
		return
	}
	c.trial.Status, c.trial.Timing, c.trial.CutOff, c.trial.MaxError = store.OK, timingOf(result), result.CutOff, new(result.MaxError)
	c.trial.Disturbed = result.Disturbed != ""
}

func hashOf(parts ...string) string {
	hash := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(hash, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// inParallel calls do for 0 to n-1 on all cores, and returns the error of the lowest that has one.
func inParallel(ctx context.Context, n int, do func(i int) error) error {
	failures := make([]error, n)
	interrupted := parallel.Each(ctx, int64(n), func(i int64) { failures[i] = do(int(i)) })
	return cmp.Or(interrupted, cmp.Or(failures...))
}
