package timing

import (
	"cmp"
	"slices"
	"time"
)

// stretchTime is the least work between two looks at the device, which so cost a few percent of it.
const stretchTime = 10 * time.Millisecond

// Interleave samples the series in turns, so that a drift of the machine touches all alike, until
// every one has enough. A series that faults drops out. With a watch, which may be nil, it looks
// at the device after each short stretch of turns, and takes those that were disturbed again.
func Interleave(all []*Series, rule Rule, watch *Watch, look Look) error {
	s := &stretch{all: all, rule: rule, watch: watch, look: look}
	s.begin()
	for round := 0; s.wanting(); round++ {
		for i := range all {
			series := all[(i+round)%len(all)] // none always goes first
			if series.ended(rule) {
				continue
			}
			if err := series.absorb(series.turn(rule, len(all) > 1)); err != nil {
				return err
			}
			if time.Since(s.began) >= stretchTime {
				if err := s.settle(); err != nil {
					return err
				}
			}
		}
		if !s.wanting() {
			if err := s.settle(); err != nil {
				return err
			}
		}
	}
	return nil
}

// stretch is the turns since the last look.
type stretch struct {
	all   []*Series
	rule  Rule
	watch *Watch
	look  Look

	began  time.Time
	before []progress
	// lingering is what the last look saw, which may have gone on for part of this stretch.
	lingering Disturbance
}

func (s *stretch) wanting() bool {
	return slices.ContainsFunc(s.all, func(series *Series) bool { return !series.ended(s.rule) && !series.enough(s.rule) })
}

func (s *stretch) begin() {
	s.began, s.before = time.Now(), s.before[:0]
	for _, series := range s.all {
		s.before = append(s.before, series.progress)
	}
}

// settle keeps the stretch's samples, drops them, or keeps them with a mark.
func (s *stretch) settle() error {
	if s.watch == nil || slices.EqualFunc(s.all, s.before, func(now *Series, then progress) bool { return len(now.Samples) == len(then.Samples) }) {
		return nil
	}
	seen, err := s.watch.judge(s.look)
	if err != nil {
		return err
	}
	trouble := cmp.Or(seen, s.lingering)
	s.lingering = seen
	again := trouble.Cause != "" && s.watch.writeOff(time.Since(s.began), trouble, s.rule)
	for i, series := range s.all {
		switch before := s.before[i]; {
		case len(series.Samples) == len(before.Samples):
		case again:
			series.progress = before
		case trouble.Cause == "":
			series.Pace = cmp.Or(series.Pace, s.watch.usual)
		default:
			if series.spoil(before, trouble, s.rule); series.Disturbed().Cause != "" {
				s.watch.sayOnce("marked", trouble.Cause+": times taken meanwhile are too high, and are marked")
			}
		}
	}
	s.begin()
	return nil
}

// spoil ends a series with the quiet samples that it had before, if those will do. Otherwise the new ones count.
func (s *Series) spoil(before progress, trouble Disturbance, rule Rule) {
	if before.spoiled == 0 && len(before.Samples) >= max(rule.MinSamples, rule.MaxSamples/4) {
		s.progress, s.closed = before, true
		return
	}
	if s.spoiled += len(s.Samples) - len(before.Samples); s.trouble.Cause == "" || s.trouble.Drifted {
		s.trouble = trouble
	}
}

// Disturbed says what spoiled the samples, if it touched enough of them to move the median.
func (s *Series) Disturbed() Disturbance {
	if 4*s.spoiled < len(s.Samples) {
		return Disturbance{}
	}
	return s.trouble
}
