package tuner

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// neighboured is a scripted device with a neighbour, who hurts the best schedules most. It keeps
// to a session's contract: it waits as long as it is asked to, and then marks what it gives.
type neighboured struct {
	*script
	busy func(clock float64) bool
	// unseen neighbours change the device's pace, and mark nothing.
	unseen   bool
	notices  []string
	searched int
	raced    bool
}

const bestTile = 17

// quietSeconds has a few schedules within 3% of the best, and most far from it.
func quietSeconds(s space.Schedule) float64 {
	return 1e-3 * (1 + 0.02*math.Abs(float64(s["tile"].Int()-bestTile)))
}

func newNeighboured(t *testing.T, busy func(clock float64) bool) *neighboured {
	n := &neighboured{script: newScript(t), busy: busy}
	n.noise = 0.01
	return n
}

func (n *neighboured) Begin(context.Context, *Problem, int64) (Session, error) {
	n.open++
	return n, nil
}

func (n *neighboured) Trial(_ context.Context, b *measure.Binary, timing measure.Timing) (measure.Result, error) {
	n.clock += 0.3 // the build
	n.searched++
	result := n.measure([]*measure.Binary{b}, timing, 2*time.Second)[0]
	result.CutOff = timing.Best > 0 && slices.Min(result.Samples) > 1.25*timing.Best
	return result, nil
}

func (n *neighboured) Retime(_ context.Context, bs []*measure.Binary, timing measure.Timing) ([]measure.Result, error) {
	n.raced = true
	return n.measure(bs, timing, 15*time.Second), nil
}

func (n *neighboured) measure(bs []*measure.Binary, timing measure.Timing, patience time.Duration) []measure.Result {
	began := n.clock
	for began > 0 && n.busy(began) {
		began -= 0.1
	}
	for !n.unseen && n.busy(n.clock) && n.clock-began < cmp.Or(timing.Patience, patience).Seconds() {
		n.clock += 0.1
	}
	busy := n.busy(n.clock)
	if n.seconds = quietSeconds; busy {
		n.seconds = func(s space.Schedule) float64 { return 3.5e-3 - quietSeconds(s) }
	}
	results := n.sample(bs, timing, 15, len(bs) > 1)
	for i := range results {
		switch {
		case !busy:
			results[i].Pace = 1
		case n.unseen:
			results[i].Pace = 2
		default:
			results[i].Disturbed = "a neighbour"
		}
	}
	return results
}

func (n *neighboured) run() Outcome {
	options := Options{Strategy: "exhaustive", Notify: func(message string) { n.notices = append(n.notices, message) }}
	summary, err := Tune(n.t.Context(), n.db, n, []*Problem{n.problem("p", tiles(40))}, options)
	must(n.t, err)
	return summary.Outcomes[0]
}

func (n *neighboured) told(text string) bool {
	return slices.ContainsFunc(n.notices, func(notice string) bool { return strings.Contains(notice, text) })
}

func (n *neighboured) anyDisturbed() bool {
	return slices.ContainsFunc(n.trials(), func(t store.Trial) bool { return t.Disturbed })
}

func wantQuietWinner(t *testing.T, o Outcome, fresh bool) {
	t.Helper()
	if quietSeconds(o.Winner.Schedule) > 1.03e-3 || o.Winner.Median > 1050 || o.Winner.Fresh != fresh {
		t.Errorf("tile %d won at %v µs, fresh: %v", tileOf(o), o.Winner.Median, o.Winner.Fresh)
	}
}

func TestTheQuietBestWinsBesideANeighbourThatComesAndGoes(t *testing.T) {
	secondChances := 0
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 3))
		period, phase := 1+19*random.Float64(), random.Float64()
		n := newNeighboured(t, func(clock float64) bool { return math.Mod(clock/period+phase, 1) < 0.5 })
		n.random = random
		if wantQuietWinner(t, n.run(), true); n.anyDisturbed() {
			t.Errorf("seed %d: a trial is still marked", seed)
		}
		if n.told("disturbed trials again") {
			secondChances++
		}
	}
	if secondChances < 3 {
		t.Errorf("only %d runs needed second chances", secondChances)
	}
}

func TestTrialsOfADeviceThatWasSlowFromTheStartAreTimedAgainWhenItRecovers(t *testing.T) {
	for _, recovers := range []int{30, 40} { // in the search, and in the race
		n := newNeighboured(t, nil)
		n.unseen, n.busy = true, func(float64) bool { return n.searched < recovers && !n.raced }
		wantQuietWinner(t, n.run(), true)
	}
}

func TestAFinalThatANeighbourDecidesIsHeldAgainByTheNextRun(t *testing.T) {
	n := newNeighboured(t, nil)
	n.busy = func(float64) bool { return n.raced }
	if wantQuietWinner(t, n.run(), false); !n.told("the final was disturbed (a neighbour), so earlier times stand") {
		t.Errorf("the user was told %q", n.notices)
	}
	n.busy = func(float64) bool { return false }
	wantQuietWinner(t, n.run(), true)
}

func TestADeviceThatIsNeverQuietStillGivesAWinnerAndSaysWhy(t *testing.T) {
	n := newNeighboured(t, func(float64) bool { return true })
	o := n.run()
	if !o.Winner.Fresh || o.Winner.Median <= 0 || !n.anyDisturbed() || !n.told("(a neighbour), so its times are too high") || n.clock > 40 {
		t.Errorf("after %.0f s the winner is %+v, and the user was told %q", n.clock, o.Winner, n.notices)
	}
	n.busy = func(float64) bool { return false }
	if again := n.run(); !o.Winner.Disturbed || again.Winner.Disturbed || !again.Winner.Fresh {
		t.Errorf("the winner was %+v, and after a quiet run is %+v", o.Winner, again.Winner)
	}
}

func TestARunOnAGPUThatStaysAt58PercentEndsAndSaysWhy(t *testing.T) {
	driver := testenv.StandInDriver(t)
	driver.WithNVML(t)
	driver.Throttle(t, 0, 58, "heat")
	t.Setenv("AUTOTUNE_PATIENCE", "100ms")
	var notices []string
	notify := func(message string) { notices = append(notices, message) }
	device, err := measure.Open(t.Context(), measure.Options{Device: "cuda", Notify: notify})
	must(t, err)
	defer device.Close()
	loaded, err := Load(t.Context(), []string{"saxpy"}, Settings{Set: map[string]string{"n": "64"}})
	must(t, err)
	problems, err := NewProblems(loaded, device.Info().Target, Limits{})
	must(t, err)
	d := newScript(t)
	summary, err := Tune(t.Context(), d.db, Hardware{device}, problems, Options{Trials: 1, Notify: notify})
	must(t, err)
	winner, said := summary.Outcomes[0].Winner, strings.Join(notices, "\n")
	if winner == nil || winner.Low <= 0 || !d.trials()[0].Disturbed || strings.Count(said, "58% of its top, 1160 of 2000 MHz, because of heat") != 2 {
		t.Errorf("the winner is %+v, and the user was told:\n%s", winner, said)
	}
}
