package report

import (
	"slices"

	"github.com/autotune/autotune/report/internal/survey"
	"github.com/autotune/autotune/store"
)

// allowance is one problem's share of the page.
type allowance struct{ trials, sources, sourceBytes int }

// problem is all that the report finds out about one problem on one device.
type problem struct {
	*survey.Survey
	id       string // of its part of the page, and its files
	study    store.Study
	standing store.Standing
	winner   *Winner // nil if no trial may win
	ceiling  *ceiling
	allowed  allowance

	// front is over time and the default costs. shown holds the rows that the page and the figures have, by importance.
	front, shown []int
	roles        map[int][]string
	importances  []survey.Importance
	pairs        []survey.Pair
	tally        *survey.Tally // nil without the knob
	convergence  *survey.Convergence
	failures     []*survey.Failure
}

const mostPairsShown = 200

func readProblem(db *store.Store, study store.Study, deterministic bool, limits *store.Limits, allowed allowance) (p *problem, err error) {
	p = &problem{id: fileStem(study), study: study, allowed: allowed, ceiling: ceilingOf(study, limits), roles: map[int][]string{}}
	// In this order, the survey has every trial of the standing even while a run adds to them.
	if p.standing, err = db.Standing(study, deterministic); err != nil {
		return nil, err
	}
	var goalFront []store.Trial
	if len(study.Goal.Objectives) > 1 {
		if goalFront, err = db.Front(study, deterministic); err != nil {
			return nil, err
		}
	}
	if p.Survey, err = survey.Read(db, study, deterministic); err != nil {
		return nil, err
	}
	if p.winner, err = winnerWithoutFront(study, p.standing); err != nil {
		return nil, err
	}
	p.importances, p.convergence, p.failures = p.Importances(), p.Convergence(), p.Failures()
	if pairs, exists := p.Pairs(registerizeKnob, p.standing.Finalists); exists {
		p.pairs, p.tally = pairs, new(survey.TallyOf(pairs))
	}
	p.chooseTrials(goalFront)
	return p, nil
}

func (p *problem) chooseTrials(goalFront []store.Trial) {
	var first []int
	mark := func(role string, rows ...int) {
		for _, row := range rows {
			p.roles[row], first = append(p.roles[row], role), append(first, row)
		}
	}
	mark("winner", p.rowsOf(p.standing.Winner)...)
	mark("default", p.rowsOf(p.standing.Default)...)
	for _, r := range p.standing.Finalists {
		first = append(first, p.rowsOf(&r)...)
	}
	passed := p.Passed()
	p.front = survey.Front(passed, append(p.Metrics[:1:1], p.Costs()...)...)
	mark("front", survey.Spread(p.front, p.allowed.trials)...)
	for _, t := range survey.Spread(goalFront, p.allowed.trials) {
		mark("goal's front", p.rowsOf(&store.Result{Trial: t})...)
	}
	for _, pair := range p.shownPairs() {
		first = append(first, pair.On, pair.Off)
	}
	if p.convergence != nil {
		first = append(first, survey.Spread(p.convergence.Records, p.allowed.trials)...)
	}
	p.shown = p.Choose(first, p.allowed.trials)
}

// rowsOf gives a result's row, or none.
func (p *problem) rowsOf(r *store.Result) []int {
	if r != nil {
		if row, found := p.Row(r.Trial.ID); found && p.Trials[row].Passed() {
			return []int{row}
		}
	}
	return nil
}

// shownPairs are the fastest, and a spread of the others.
func (p *problem) shownPairs() []survey.Pair {
	n := min(mostPairsShown, p.allowed.trials/4)
	fastest := min(n/2, len(p.pairs))
	return slices.Concat(p.pairs[:fastest], survey.Spread(p.pairs[fastest:], n-fastest))
}

func (p *problem) failed() (count int) {
	for _, f := range p.failures {
		count += f.Count
	}
	return count
}

func (p *problem) title() string {
	return p.study.Workload + "   " + p.study.Settings() + "   " + p.study.DeviceLabel()
}
