package survey

import (
	"fmt"
	"math"
)

const (
	// nearEnough is a gain too small to count as progress.
	nearEnough = 0.02
	// A search has levelled off after this many trials without progress, if they are also a third of all.
	leastFruitless = 20
)

// Convergence is how the best result improved during the search.
type Convergence struct {
	// Metric leads the goal. Records are the rows within the goal's limits that had less of it than all before them.
	Metric  *Metric `json:"-"`
	Records []int   `json:"-"`
	Verdict string  `json:"verdict"`
	Reason  string  `json:"reason"`
	Settled bool    `json:"settled"`
}

// Convergence judges by how long ago the last real gain was. It gives nil if no trial may win.
func (s *Survey) Convergence() *Convergence {
	c := &Convergence{Metric: s.Metric(s.study.Goal.Lead())}
	if c.Metric == nil {
		return nil
	}
	best := math.Inf(1)
	for row := range s.Trials {
		if value := c.Metric.At(row); value < best && s.Admitted(row) {
			best, c.Records = value, append(c.Records, row)
		}
	}
	for _, row := range c.Records {
		if c.Metric.At(row) <= best*(1+nearEnough) {
			if c.judge(row+1, len(s.Trials)); s.study.IsImported() {
				c.Reason += " The order is that of the imported file."
			}
			return c
		}
	}
	return nil
}

func (c *Convergence) judge(reached, trials int) {
	since := trials - reached
	c.Reason = fmt.Sprintf("Trial %d of %d was the first within %g%% of the best.", reached, trials, 100*nearEnough)
	switch {
	case since >= leastFruitless && 3*since >= trials:
		c.Verdict, c.Settled = "levelled off", true
		c.Reason += fmt.Sprintf(" The %d after it found nothing clearly better.", since)
	case 3*since >= trials || trials <= leastFruitless:
		c.Verdict = "too early to tell"
		c.Reason += " Too few came after it to show that nothing better is near."
	default:
		c.Verdict = "still improving"
		c.Reason += " If the space has more schedules, more trials are likely to pay."
	}
}
