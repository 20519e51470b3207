package main

import (
	"math"
	"strings"
)

// The figures of a row. Each is unknown if something that it needs was not measured.

func (r *row) label() string {
	if r.Type != "f32" {
		return r.Workload + " " + r.Type
	}
	return r.Workload
}

func (r *row) sizes() string {
	return strings.Trim(strings.Replace(","+r.Ours.Settings+",", ",dtype="+r.Type+",", ",", 1), ",")
}

// rate is in GFLOP/s or GB/s.
func (w *winner) rate() float64 {
	switch {
	case w == nil:
		return unknown
	case w.Work.ComputeBound:
		return float64(w.Work.Flops) / seconds(w.Time) / 1e9
	}
	return float64(w.Work.Bytes) / seconds(w.Time) / 1e9
}

func (r *row) overPlain() float64    { return seconds(r.Plain...) / seconds(r.Ours.Time) }
func (r *row) overEager() float64    { return seconds(r.Eager) / seconds(r.Ours.Time) }
func (r *row) overTorch() float64    { return seconds(r.Eager, r.Compiled) / seconds(r.Ours.Time) }
func (r *row) ofLimit() float64      { return r.Limits.seconds(r.Ours.Work) / seconds(r.Ours.Time) }
func (r *row) awkwardShare() float64 { return r.Awkward.rate() / r.Round.rate() }

// overBothTorches leaves out a row where the faster of the two may be the one that is missing.
func (r *row) overBothTorches() float64 {
	return min(r.overEager(), seconds(r.Compiled)/seconds(r.Ours.Time))
}

// unsplit is the row as it would be without tf32x3 or tuning, if its winner has that.
func (r *row) unsplit() *row {
	if r.Unsplit == nil {
		return r
	}
	plain, ours := *r, *r.Ours
	plain.Ours, ours.Time = &ours, r.Unsplit
	return &plain
}

func errorOf(s *side) float64 {
	if s == nil || s.Error == nil {
		return unknown
	}
	return *s.Error
}

// errorRatio compares with the less exact peer, or with one rounding of an f32 if both are better than that.
func (r *row) errorRatio() float64 {
	return errorOf(r.Ours.Time) / max(errorOf(r.Eager), errorOf(r.Compiled), 0x1p-23)
}

// ofTuning is unknown if the winner came from the database.
func (r *row) ofTuning(figure func(*tuning) float64) float64 {
	if t := r.Ours.Tuning; t != nil && t.New > 0 {
		return figure(t)
	}
	return unknown
}

func (r *row) trialsPerMinute() float64 {
	return r.ofTuning(func(t *tuning) float64 { return 60 * float64(t.New) / t.Seconds })
}

func (r *row) ownShare() float64 { return r.ofTuning(func(t *tuning) float64 { return t.OwnShare }) }

func (r *row) ownMegabytes() float64 {
	return r.ofTuning(func(t *tuning) float64 { return float64(t.PeakBytes-t.TensorBytes) / 1e6 })
}

// geometricMean is over the rows that have the figure.
func geometricMean(rows []*row, figure func(*row) float64) float64 {
	var logs, count float64
	for _, r := range rows {
		if x := figure(r); known(x) {
			logs, count = logs+math.Log(x), count+1
		}
	}
	return math.Exp(logs / count)
}
