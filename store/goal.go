package store

import (
	"database/sql/driver"
	"slices"
	"strings"

	"github.com/autotune/autotune/space"
)

// Goal says what a search minimises and within what bounds. The winner is the trial
// within the limits that has least of the first objective. The zero Goal asks for speed alone.
type Goal struct {
	Objectives []string      `json:"objectives,omitempty"`
	Limits     []space.Limit `json:"limits,omitempty"`
}

// ParseGoal reads names such as "shared" and limits such as "registers<=64". The limit "none" is no limit.
func ParseGoal(objectives, limits []string) (goal Goal, err error) {
	for _, name := range objectives {
		m, err := metricNamed(name)
		if err != nil {
			return goal, err
		}
		if !slices.Contains(goal.Objectives, m.name) {
			goal.Objectives = append(goal.Objectives, m.name)
		}
	}
	for _, text := range limits {
		if strings.EqualFold(text, "none") {
			continue
		}
		limit, err := space.ParseLimit(text)
		if err != nil {
			return goal, err
		}
		m, err := metricNamed(limit.Metric)
		if err != nil {
			return goal, err
		}
		goal.Limits = append(goal.Limits, space.Limit{Metric: m.name, Max: limit.Max})
	}
	return goal, nil
}

// Value stores the goal as a JSON object.
func (g Goal) Value() (driver.Value, error) { return encode(g, len(g.Metrics()), "{}") }

// Scan reads what Value stored.
func (g *Goal) Scan(column any) error { return decode(column, g) }

// Metrics lists the metrics that the goal names.
func (g Goal) Metrics() []string {
	names := slices.Clone(g.Objectives)
	for _, limit := range g.Limits {
		names = append(names, limit.Metric)
	}
	return names
}

// Lead is the objective that picks the winner.
func (g Goal) Lead() string {
	if len(g.Objectives) == 0 {
		return space.Time
	}
	return g.Objectives[0]
}

// Restricts reports whether the winner may be another than the fastest.
func (g Goal) Restricts() bool { return len(g.Limits) > 0 || g.Lead() != space.Time }

// Admits reports whether a trial may win: it passed, has the leading objective, and is known to be within the limits.
func (g Goal) Admits(t Trial) bool {
	if !g.Restricts() {
		return t.Status == OK
	}
	values := t.Metrics()
	_, measured := values[g.Lead()]
	return measured && !slices.ContainsFunc(g.Limits, func(limit space.Limit) bool {
		value, measured := values[limit.Metric]
		return !measured || value > limit.Max
	})
}

// Cost orders admitted trials before their times do. It is 0 where time leads.
func (g Goal) Cost(t Trial) float64 {
	if g.Lead() == space.Time {
		return 0
	}
	return t.Metrics()[g.Lead()]
}

// String says what makes the winner, as in "least time with registers<=64".
func (g Goal) String() string {
	text, joint := "least "+g.Lead(), " with "
	for _, limit := range g.Limits {
		text, joint = text+joint+limit.String(), " and "
	}
	return text
}

// clauses is Admits and Cost in SQL, to follow a WHERE.
func (g Goal) clauses() (text string, args []any, err error) {
	for _, limit := range g.Limits {
		m, err := metricNamed(limit.Metric)
		if err != nil {
			return "", nil, err
		}
		text, args = text+" AND "+m.sql+" <= ?", append(args, limit.Max)
	}
	if g.Lead() == space.Time {
		return text + " ORDER BY trials.time_us, id", args, nil
	}
	m, err := metricNamed(g.Lead())
	return text + " AND " + m.sql + " NOT NULL ORDER BY " + m.sql + ", trials.time_us, id", args, err
}
