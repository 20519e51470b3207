package report

import (
	"strconv"
	"strings"

	"github.com/autotune/autotune/report/internal/units"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// Front is the Pareto front of a goal with several objectives, by the search's own measurements.
type Front struct {
	Objectives []string   `json:"objectives"`
	Points     []TradeOff `json:"points"`
}

// TradeOff is a schedule within the limits that no other beats on every objective.
type TradeOff struct {
	Schedule space.Schedule     `json:"schedule"`
	Metrics  map[string]float64 `json:"metrics"`
}

// frontOf gives nil unless the study's goal has several objectives.
func frontOf(db *store.Store, study store.Study, deterministic bool) (*Front, error) {
	if len(study.Goal.Objectives) < 2 {
		return nil, nil
	}
	trials, err := db.Front(study, deterministic)
	if err != nil {
		return nil, err
	}
	front := &Front{Objectives: study.Goal.Objectives, Points: []TradeOff{}}
	for _, t := range trials {
		schedule, err := ScheduleOf(t)
		if err != nil {
			return nil, err
		}
		front.Points = append(front.Points, TradeOff{Schedule: schedule, Metrics: t.Metrics()})
	}
	return front, nil
}

// Rows spells each point's objectives, and then its schedule.
func (f *Front) Rows() (rows [][]string) {
	for _, point := range f.Points {
		var cells []string
		for _, name := range f.Objectives {
			cells = append(cells, amount(name, point.Metrics[name]))
		}
		rows = append(rows, append(cells, point.Schedule.String()))
	}
	return rows
}

func amount(metric string, value float64) string {
	switch {
	case metric == space.Time || metric == store.CompileTime:
		return Time(value * 1e6)
	case strings.HasSuffix(metric, "_bytes"):
		return Bytes(int64(value))
	case metric == store.Energy:
		return units.Joules.Format(value)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
