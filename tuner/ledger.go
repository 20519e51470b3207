package tuner

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/store"
)

// mostContenders bounds the trials that are raced, and so the binaries that are kept.
const mostContenders = 256

// ledger indexes a study's trials that are not stale.
type ledger struct {
	goal                         store.Goal
	bySchedule, bySource, byCode map[string]*store.Trial
	// count is of the trials that count towards the total: the allowed ones and the default.
	count int
	// leaders are the best trials with distinct code that may win, best first.
	leaders []*store.Trial
	// binaries holds what was built for leaders and the default, by the original's id.
	binaries map[int64]*measure.Binary
}

func newLedger(goal store.Goal) ledger {
	return ledger{
		goal: goal, bySchedule: map[string]*store.Trial{}, bySource: map[string]*store.Trial{}, byCode: map[string]*store.Trial{},
		binaries: map[int64]*measure.Binary{},
	}
}

func (l *ledger) enter(t *store.Trial, allowed, isDefault bool) {
	l.bySchedule[t.Schedule] = t
	if t.SourceHash != "" && l.bySource[t.SourceHash] == nil {
		l.bySource[t.SourceHash] = t
	}
	if t.CodeHash != "" && l.byCode[t.CodeHash] == nil {
		l.byCode[t.CodeHash] = t
	}
	if allowed || isDefault {
		l.count++
	}
	if allowed && l.goal.Admits(*t) && (t.SameAs == 0 || !l.leads(t)) {
		l.rank(t)
	}
	if !isDefault && t.SameAs == 0 && !l.leads(t) {
		delete(l.binaries, t.ID)
	}
}

func (l *ledger) leads(t *store.Trial) bool {
	return slices.ContainsFunc(l.leaders, func(leader *store.Trial) bool { return leader.Original() == t.Original() })
}

func (l *ledger) rank(t *store.Trial) {
	place, _ := slices.BinarySearchFunc(l.leaders, t, func(a, b *store.Trial) int {
		return cmp.Or(cmp.Compare(l.goal.Cost(*a), l.goal.Cost(*b)), cmp.Compare(a.Median, b.Median), cmp.Compare(a.ID, b.ID))
	})
	if l.leaders = slices.Insert(l.leaders, place, t); len(l.leaders) > mostContenders {
		delete(l.binaries, l.leaders[mostContenders].Original())
		l.leaders = l.leaders[:mostContenders]
	}
}

// disqualify fails a trial and all that share its code.
func (l *ledger) disqualify(t *store.Trial, status store.Status, message string) {
	for _, other := range l.bySchedule {
		if other.Original() == t.Original() {
			other.Status, other.Message, other.Timing = status, message, store.Timing{}
		}
	}
	l.leaders = slices.DeleteFunc(l.leaders, func(leader *store.Trial) bool { return leader.Status != store.OK })
}

// bestTime is 0 until a trial has passed.
func (l *ledger) bestTime() float64 {
	if len(l.leaders) == 0 {
		return 0
	}
	return l.leaders[0].Median
}
