package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/tuner"
)

func printSummary(summary *tuner.Summary, db string) {
	for _, device := range slices.Sorted(maps.Keys(summary.Devices)) {
		environment, heading := summary.Devices[device], "\n"
		if len(summary.Devices) > 1 {
			heading += device + ": "
		}
		fmt.Printf("%s%s, %s cache\n", heading, environment.DeviceLabel(), environment.Cache)
		printOutcomes(slices.DeleteFunc(slices.Clone(summary.Outcomes), func(o tuner.Outcome) bool { return o.Device != device }))
	}
	for _, line := range summary.Notes {
		fmt.Println(line)
	}
	fresh := 0
	for _, o := range summary.Outcomes {
		fresh += o.New
	}
	fmt.Printf("\nNew trials: %d, in %s. The results are in %s.\n", fresh, span(summary.Accounts.Total), db)
	if summary.Interrupted {
		fmt.Println("The run was interrupted. The same command resumes it.")
	}
}

func printOutcomes(outcomes []tuner.Outcome) {
	var (
		rows    [][]string
		winners []*report.Winner
	)
	for _, o := range outcomes {
		rows = append(rows, slices.Concat([]string{o.Workload, o.Settings(), strconv.Itoa(o.Trials)}, winnerCells(o.Winner)))
		winners = append(winners, o.Winner)
	}
	printTable(slices.Concat([]string{"workload", "sizes", "trials"}, winnerHeader), rows)
	printWinnerNotes(winners)
	for _, o := range outcomes {
		if o.Empty {
			fmt.Printf("%s: a size is 0, so there is nothing to compute or to time\n", o.Workload)
		}
		if o.Failed > 0 {
			fmt.Printf("%s: %d failed; the first was %s\n", o.Workload, o.Failed, o.FirstFailure)
		}
	}
}

// span shows tenths of a second only below a minute.
func span(seconds float64) string {
	d := time.Duration(seconds * float64(time.Second))
	if d < time.Minute {
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// dryRun is what --dry-run says.
type dryRun struct {
	Problems      []tuner.Planned `json:"problems"`
	Refused       []tuner.Outcome `json:"refused"`
	Strategy      string          `json:"strategy"`
	Trials        int             `json:"trials,omitempty"`
	BudgetSeconds float64         `json:"budget_s,omitempty"`
	Until         time.Time       `json:"until,omitzero"`
}

func (t *tuning) preview(assignments []tuner.Assignment, refused []tuner.Outcome) error {
	planned, err := tuner.Preview(assignments, t.db)
	if err != nil {
		return err
	}
	o := t.options.WithDefaults()
	d := dryRun{planned, append([]tuner.Outcome{}, refused...), o.Strategy, o.Trials, o.Budget.Seconds(), o.Until}
	if t.json {
		return printJSON(d)
	}
	var rows [][]string
	for _, p := range d.Problems {
		valid := p.Valid.String()
		if !p.Exact {
			valid = "about " + valid
		}
		rows = append(rows, []string{p.Workload, p.Settings(), p.Device, fmt.Sprintf("%.4g", p.Weight), strconv.Itoa(p.Stored), valid})
	}
	for _, p := range d.Refused {
		rows = append(rows, []string{p.Workload, cmp.Or(p.Settings(), "-"), cmp.Or(p.Device, "-"), "-", "-", "cannot run"})
	}
	printTable([]string{"workload", "sizes", "device", "weight", "stored trials", "schedules"}, rows)
	fmt.Printf("\nProblems: %d. The %s search would end %s. Nothing was run or written.\n", len(d.Problems), d.Strategy, d.ending())
	return nil
}

func (d dryRun) ending() string {
	var ends []string
	if d.Trials > 0 {
		ends = append(ends, fmt.Sprintf("at %d trials for each", d.Trials))
	}
	if d.BudgetSeconds > 0 {
		ends = append(ends, "after "+span(d.BudgetSeconds))
	}
	if !d.Until.IsZero() {
		ends = append(ends, d.Until.Format("on Mon 2 Jan at 15:04 MST"))
	}
	return cmp.Or(strings.Join(ends, " or "), "when every schedule has been tried")
}
