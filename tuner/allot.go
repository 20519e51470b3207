package tuner

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/autotune/autotune/space"
)

// A problem is expected to gain as much from doubling its trials as it did from the last
// doubling. So one more second buys weight × that gain ÷ the seconds that its trials have taken,
// and the budget is spent so that this comes out equal for all. Problems that have
// stopped improving keep a small hope, and so share what is left by their weights.
const (
	// Gains are logarithms of speed-ups. A problem with few trials is given the most.
	leastGain, mostGain = 0.02, 0.25
	fewTrials           = 16
	// A turn is long enough to be worth its reference and its final, and short enough to keep the plan up to date.
	shortestTurn, longestTurn = 15 * time.Second, 10 * time.Minute
	turnsPerOverhead          = 6
	// usualTrial, in seconds, stands in until a trial of this run has been seen.
	usualTrial = 0.3
)

// prospect is what more time may buy a job.
type prospect struct {
	gain float64
	// due jobs come before all others: they have no trial yet, or no final that holds.
	due       bool
	searching float64       // seconds of this run that went into its trials
	overhead  time.Duration // what else its last turn took
}

// assess reads the job's prospect from the database, so that it outlasts the process.
func (j *job) assess() error {
	_, current, err := j.standing()
	if err != nil {
		return err
	}
	trials := j.outcome.Trials
	j.due = j.outcome.Seconds == 0 && (trials == 0 || !current || j.upgraded() || j.anotherQuestion())
	if j.gain = mostGain; trials < fewTrials {
		return nil
	}
	defer spend(&j.accounts.Storing)()
	halfway, best, err := j.db.BestTimes(j.study.ID, trials/2)
	if best == 0 || j.Goal.Lead() != space.Time {
		j.gain = leastGain
	} else if halfway > 0 {
		j.gain = min(leastGain+math.Log(halfway/best), mostGain)
	}
	return err
}

// claim is a job's case for more time.
type claim struct {
	*job
	worth    float64 // of doubling what is invested
	invested float64 // seconds, in this run and earlier ones
}

func claimsOf(jobs []*job) (claims []claim) {
	searching, trials := usualTrial, 1
	for _, j := range jobs {
		searching, trials = searching+j.searching, trials+j.outcome.New
	}
	for _, j := range jobs {
		// A job's own trials soon outweigh the mean of all.
		cost := (j.searching + searching/float64(trials)) / float64(j.outcome.New+1)
		earlier := max(j.outcome.Trials-j.outcome.New, 0)
		claims = append(claims, claim{j, j.outcome.Weight * j.gain, j.outcome.Seconds + cost*float64(earlier)})
	}
	return claims
}

// byUrgency puts the claim that buys the most with its next second first.
func byUrgency(a, b claim) int {
	if a.due != b.due {
		if a.due {
			return -1
		}
		return 1
	}
	return cmp.Or(cmp.Compare(a.invested/a.worth, b.invested/b.worth), cmp.Compare(b.worth, a.worth))
}

// next picks the job to take a turn, and its time. It gives nil when the work on the device is over.
func (r *run) next() (*job, time.Duration) {
	jobs, left := r.unfinished(), time.Until(r.deadline)
	if r.Budget > 0 && r.turns > 0 {
		crumb := min(r.Budget/20, 2*time.Second)
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return left <= 0 || !j.due && left <= max(j.overhead, crumb) })
	}
	if len(jobs) == 0 {
		return nil, 0
	}
	ready := slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return time.Now().Before(j.retryAt) })
	if len(ready) == 0 {
		ready = append(ready, slices.MinFunc(jobs, func(a, b *job) int { return a.retryAt.Compare(b.retryAt) }))
	}
	if r.Budget == 0 {
		return ready[0], 0
	}
	claims := claimsOf(ready)
	slices.SortStableFunc(claims, byUrgency)
	return claims[0].job, turnLength(claims, max(left, 0))
}

// turnLength is the time for the first of the claims. Turns at most double what
// is invested, so that a problem which has stopped improving is soon found out.
func turnLength(claims []claim, left time.Duration) time.Duration {
	c := claims[0]
	least := max(shortestTurn, turnsPerOverhead*c.overhead)
	step := max(least, longestTurn)
	if len(claims) > 1 {
		step = max(least, min(seconds(c.invested), longestTurn))
	}
	length := seconds(c.worth*level(claims, left.Seconds()) - c.invested)
	switch {
	case length > step+least/2:
		length = step
	case !c.due:
		length = max(length, least)
	case c.invested > 0:
		length = max(length, min(least, left/time.Duration(len(claims))))
	}
	if othersAreDue := len(claims) > 1 && claims[1].due; !othersAreDue && left-length < min(least, left)/4 {
		return left
	}
	return min(length, left)
}

// level is the seconds for each unit of worth that the time brings the poorest claims up to.
func level(claims []claim, time float64) float64 {
	poorestFirst := slices.SortedFunc(slices.Values(claims), func(a, b claim) int { return cmp.Compare(a.invested/a.worth, b.invested/b.worth) })
	var worth float64
	for i, c := range poorestFirst {
		if i > 0 && time/worth <= c.invested/c.worth {
			break
		}
		time, worth = time+c.invested, worth+c.worth
	}
	return time / worth
}
