package track

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"time"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// DefaultBudget is how long a duel that does not settle goes on, its builds and checks included.
const DefaultBudget = 8 * time.Second

// spinTime is longer than a worker's idle threads stay awake.
const spinTime = time.Millisecond

// timer holds duels between the snapshots of db, and gives each to keep, which may be nil.
func (p *project) timer(ctx context.Context, db *store.Store, keep func(store.Duel) error) change.Timer {
	return func(old, next *store.Snapshot, rule change.Rule) (*store.Duel, error) {
		if p.Stored {
			return nil, &change.NotTimed{Reason: "--stored was given"}
		}
		result, err := p.duel(ctx, db, old, next, rule)
		if _, fails := errors.AsType[*change.NowFails](err); fails || ctx.Err() != nil {
			return nil, cmp.Or(ctx.Err(), err)
		} else if err != nil {
			return nil, &change.NotTimed{Reason: err.Error()}
		}
		if keep != nil {
			err = keep(*result)
		}
		return result, err
	}
}

// contender is one side of a duel.
type contender struct {
	*store.Snapshot
	workload *tuner.Workload
	binary   *measure.Binary
	session  *measure.Session
}

// match is a duel in progress.
type match struct {
	device *measure.Device
	sides  [2]*contender // the old and the new
	// apart says that the two cannot share their tensors.
	apart bool
}

func (p *project) duel(ctx context.Context, db *store.Store, old, next *store.Snapshot, rule change.Rule) (*store.Duel, error) {
	device, err := p.deviceLike(ctx, next.Environment)
	if err != nil {
		return nil, err
	}
	release, err := device.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer release()
	deadline := time.Now().Add(cmp.Or(p.Budget, p.usualBudget))
	p.notify("%s: timing %s against %s", nameOf(next.Problem), change.RevisionOf(next.Run).Label(), change.RevisionOf(old.Run).Label())
	m := &match{device: device, sides: [2]*contender{{Snapshot: old}, {Snapshot: next}}, apart: old.ArgumentsHash != next.ArgumentsHash}
	defer m.closeSessions()
	for _, c := range m.sides {
		folder, err := os.MkdirTemp("", "autotune-duel-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(folder)
		if c.workload, err = p.restore(ctx, db, c.Snapshot, folder); err == nil {
			c.binary, err = rebuild(ctx, db, device, c.Snapshot)
		}
		if err != nil {
			return nil, fmt.Errorf("the kernel of %s cannot be rebuilt (%w)", change.RevisionOf(c.Run).Label(), err)
		}
	}
	if err := m.verify(ctx); err != nil {
		return nil, err
	}
	return m.fight(ctx, func(d *store.Duel) bool {
		return rule.Settled(d) || time.Now().After(deadline) && (p.Budget > 0 || rule.Paired(d) != nil)
	})
}

func (m *match) closeSessions() {
	for _, c := range m.sides {
		if c.session != nil {
			c.session.Close()
		}
		c.session = nil
	}
}

// verify holds each kernel against the reference of its own workload, and leaves the sessions for the rounds open.
func (m *match) verify(ctx context.Context) (err error) {
	old, next := m.sides[0], m.sides[1]
	for _, c := range m.sides {
		switch {
		case c == next && !m.apart && old.GraphHash == next.GraphHash:
			next.session, old.session = old.session, nil
		case c == next && !m.apart:
			m.closeSessions()
		}
		if c.session == nil {
			if c.session, err = c.workload.NewSession(ctx, m.device); err != nil {
				return err
			}
		}
		switch result, err := c.session.Verify(ctx, c.binary); {
		case err != nil:
			return err
		case result.Status != measure.StatusOK && c == next:
			return &change.NowFails{Status: store.Status(result.Status), Detail: result.Detail}
		case result.Status != measure.StatusOK:
			return fmt.Errorf("the old kernel no longer passes here (%s: %s)", result.Status, result.Detail)
		}
	}
	return nil
}

// fight holds rounds until there are enough. Where each kernel has tensors of its own, their
// placement is luck that only one side has, so they are placed anew as often as time allows.
func (m *match) fight(ctx context.Context, enough func(*store.Duel) bool) (*store.Duel, error) {
	d := &store.Duel{Environment: tuner.Environment(m.device), OldKernel: m.sides[0].Kernel, NewKernel: m.sides[1].Kernel}
	var renewal time.Time
	for round := 0; round == 0 || !enough(d); round++ {
		if start := time.Now(); m.apart && round > 0 && start.After(renewal) {
			if err := m.renewSessions(ctx); err != nil {
				return nil, err
			}
			renewal = time.Now().Add(time.Since(start) / 2)
		}
		times, err := m.round(ctx, round%2)
		if err != nil {
			return nil, err
		}
		d.Old, d.New = append(d.Old, times[0]), append(d.New, times[1])
	}
	return d, nil
}

func (m *match) renewSessions(ctx context.Context) (err error) {
	m.closeSessions()
	for _, c := range m.sides {
		if c.session, err = c.workload.NewSession(ctx, m.device); err != nil {
			return err
		}
	}
	return nil
}

// pace gives a round up to four turns of four samples, and a slow kernel fewer.
func (m *match) pace() (turns, samples int) {
	const roundUS, turnUS = 60e3, 6e3
	call := max(m.sides[0].Median, m.sides[1].Median)
	fitting := func(span float64) int { return int(min(max(span/call, 1), 4)) }
	return fitting(roundUS), fitting(turnUS)
}

// round loads both kernels, the side called first before the other, and gives their times in microseconds.
// Where code and scratch land can favour one by a few percent, so no two rounds share a load.
// A neighbour only ever adds time, so each kernel's fastest sample stands for it.
func (m *match) round(ctx context.Context, first int) (times [2]float64, err error) {
	var held [2]*measure.Held
	for _, side := range []int{first, 1 - first} {
		c := m.sides[side]
		if held[side], err = cmp.Or(c.session, m.sides[1].session).Reload(ctx, c.binary); err != nil {
			return times, err
		}
		defer held[side].Release()
	}
	times = [2]float64{math.Inf(1), math.Inf(1)}
	turns, samples := m.pace()
	for turn := range turns {
		for _, side := range []int{(first + turn) % 2, (first + turn + 1) % 2} {
			if m.apart {
				time.Sleep(spinTime)
			}
			seconds, err := held[side].Sample(ctx, samples)
			if err != nil {
				return times, err
			}
			times[side] = min(times[side], math.Round(slices.Min(seconds)*1e12)/1e6)
		}
	}
	return times, nil
}
