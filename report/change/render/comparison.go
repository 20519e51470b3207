package render

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/report/change"
)

func (d *document) comparison(c *change.Comparison) {
	switch {
	case c.Old == nil:
		d.heading("Tracked %s (run %s)", c.New.Title(), c.New.Run)
	case c.Old.Commit == c.New.Commit && c.New.Commit != "":
		d.heading("From run %s (%s) to run %s (%s)", c.Old.Run, c.Old.Label(), c.New.Run, c.New.Label())
	default:
		d.heading("From %s to %s", c.Old.Title(), c.New.Title())
	}
	var notes []string
	for rows := c.Rows; len(rows) > 0; {
		end := slices.IndexFunc(rows, func(r *change.Row) bool { return r.Where() != rows[0].Where() })
		if end < 0 {
			end = len(rows)
		}
		d.paragraph("On %s", rows[0].Where())
		d.rows(rows[:end], c.Old == nil)
		rows = rows[end:]
	}
	for _, row := range c.Rows {
		notes = append(notes, notesOn(row)...)
	}
	d.list(append(notes, c.Notes...))
	for _, row := range c.Rows {
		if row.Verdict.Regressed() {
			d.cause(row)
		}
	}
	d.paragraph("%s (threshold %.4g%%; the intervals hold together with %g%% confidence).", tally(c), 100*c.Threshold, 100*c.Confidence)
}

func tally(c *change.Comparison) string {
	text := fmt.Sprintf("%d of %d regressed", c.Count(change.Verdict.Regressed), len(c.Rows))
	if n := c.Count(change.Verdict.Refused); n > 0 {
		text += fmt.Sprintf(", %d could not be compared", n)
	}
	if n := c.Count(func(v change.Verdict) bool { return v == change.Unsure }); n > 0 {
		text += fmt.Sprintf(", %d unsure", n)
	}
	return text
}

// rows names each one's old commit if they have none in common.
func (d *document) rows(rows []*change.Row, ownOld bool) {
	table := [][]string{{"workload", "sizes", "against", "old", "new", "new/old", "verdict", "basis"}}
	for _, row := range rows {
		table = append(table, cells(row, row.Workload))
		if row.Retuned != nil {
			table = append(table, cells(row.Retuned, row.Workload+" (retuned)"))
		}
	}
	for i := range table {
		if !ownOld {
			table[i] = slices.Delete(table[i], 2, 3)
		}
	}
	d.table(table)
}

func cells(row *change.Row, name string) []string {
	against, old, next, basis := "-", timeOf(row.Old), timeOf(row.New), string(row.Basis)
	if row.Old != nil {
		against = row.Old.Revision.Label()
	}
	switch {
	case row.Rounds > 0:
		basis += fmt.Sprintf(", %d rounds", row.Rounds)
	case row.Verdict == change.Unchanged: // two days' times side by side would suggest a change
		old, basis = "-", "identical source, options and toolchain"
	case row.Verdict == change.OtherDevice:
		old = "-"
	}
	return []string{name, row.Settings(), against, old, next, fmt.Sprint(row.Ratio), string(row.Verdict), basis}
}

func timeOf(side *change.Side) string {
	switch {
	case side == nil:
		return "-"
	case side.TimeUS == 0:
		return string(side.Status)
	}
	return report.Time(side.TimeUS)
}

func notesOn(row *change.Row) (notes []string) {
	if row.Note != "" {
		notes = append(notes, fmt.Sprintf("%s: %.600s", row.Name(), row.Note))
	}
	switch row.Blame {
	case change.BlameSchedule:
		notes = append(notes, row.Name()+": only the pinned schedule regressed, as another is as fast as the old best; `autotune track --repin` pins it")
	case change.BlameBest:
		notes = append(notes, row.Name()+": the best is slower too, as the new search found no schedule that is as fast as before")
	}
	return notes
}

func (d *document) cause(row *change.Row) {
	c := row.Cause
	if c == nil {
		return
	}
	if row.Ratio == nil {
		d.heading("%s is %s", row.Name(), row.Verdict)
	} else {
		d.heading("%s is %s: %s", row.Name(), row.Verdict, row.Percent())
	}
	d.paragraph("Changed: %s.", cmp.Or(strings.Join(c.Changed(), ", "), "nothing that is recorded"))
	table := [][]string{{"", "change"}}
	for _, f := range c.Factors {
		table = append(table, []string{f.Name, difference(f, "same")})
	}
	for _, f := range c.Resources {
		table = append(table, []string{f.Name, difference(f, "same: "+f.New)})
	}
	d.table(table)
	d.diff("The workload", c.WorkloadDiff)
	d.diff("The generated source", c.SourceDiff)
}

func difference(f change.Fact, same string) string {
	switch {
	case !f.Changed:
		return same
	case f.Old == f.New:
		return "edited"
	}
	return cmp.Or(f.Old, "none") + " → " + cmp.Or(f.New, "none")
}
