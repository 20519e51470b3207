package render

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/report/change"
)

func (d *document) bisection(b *change.Bisection) {
	if len(b.Notes) > 0 {
		d.paragraph("No commit was looked for with these:")
		d.list(b.Notes)
	}
	for _, hunt := range b.Hunts {
		overall := hunt.Overall
		d.heading("%s from %s to %s: %s", overall.Name(), b.Good.Label(), b.Bad.Label(), strings.TrimSuffix(fmt.Sprint(overall.Verdict, ", ", overall.Ratio), ", -"))
		if d.paragraph("On %s", overall.Where()); len(hunt.Probes) > 0 {
			table := [][]string{{"tried", "over good", "outcome", "subject"}}
			for _, p := range hunt.Probes {
				table = append(table, []string{p.Label(), fmt.Sprint(p.Ratio), strings.TrimSuffix(fmt.Sprintf("%s: %.100s", p.Outcome, p.Note), ": "), p.Subject})
			}
			d.table(table)
		}
		d.culprit(hunt)
	}
}

func (d *document) culprit(hunt *change.Hunt) {
	if hunt.Culprit == nil {
		d.paragraph("Some commits could not be tested, so the first bad commit is one of these:")
		var suspects []string
		for _, r := range hunt.Suspects {
			suspects = append(suspects, r.Title())
		}
		d.list(suspects)
		return
	}
	if row := hunt.Row; row != nil && row.Verdict.Regressed() {
		d.cause(row)
		d.list(notesOn(row))
	} else if row != nil {
		d.paragraph("Against its parent alone the verdict is %q, %s: half of the slow-down is reached here, but it came in several steps. `autotune history` shows creep.", row.Verdict, row.Ratio)
	}
	d.paragraph("The first bad commit is %s %s", hunt.Culprit.Commit, hunt.Culprit.Subject)
}
