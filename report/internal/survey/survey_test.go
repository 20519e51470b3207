package survey

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// surveyOf stores the trials, whose ids then count from 1, and reads them back.
func surveyOf(t *testing.T, study store.Study, trials []store.Trial) *Survey {
	db, err := store.Open(filepath.Join(t.TempDir(), "a.db"))
	must(t, err)
	defer db.Close()
	var run store.Run
	must(t, db.BeginRun(&run))
	study.LastRunID = run.ID
	must(t, db.OpenStudy(&study))
	for _, trial := range trials {
		trial.RunID, trial.StudyID = run.ID, study.ID
		must(t, db.AddTrial(&trial, nil))
	}
	s, err := Read(db, study, false)
	must(t, err)
	return s
}

func passing(us float64, format string, args ...any) store.Trial {
	return store.Trial{Schedule: fmt.Sprintf(format, args...), Status: store.OK, Timing: store.Timing{Median: us, Low: 0.98 * us, High: 1.02 * us, Count: 9}}
}

func TestSchedulesReadBackWhateverTheyHold(t *testing.T) {
	texts := []string{
		`{"b":1}`, `{"b":10}`, `{"a":"x,y","b":1}`, `{"a":"x","b":1}`, `{"a":"x,y","b":10}`, `{"a":"x","b":10}`, `{"a":"x","b":2.5,"c":true}`,
		`{ "b": 1, "a": "\u003c}" }`, `{"a":"x","b":1,"c":true}`, `{"a":"x","b":1,"c":true,"d":0}`, `{}`,
	}
	var trials []store.Trial
	for _, text := range texts {
		trials = append(trials, passing(1, "%s", text))
	}
	s := surveyOf(t, store.Study{DefaultSchedule: `{"c":false}`}, trials)
	for row, text := range texts {
		want := space.Schedule{"c": space.Bool(false)}
		var own map[string]space.Value
		must(t, json.Unmarshal([]byte(text), &own))
		for name, value := range own {
			want[name] = value
		}
		if got := s.Schedule(row); got.String() != want.String() {
			t.Errorf("%s came back as %s", text, got)
		}
	}
	if got := fmt.Sprint(s.Knobs[1].Values); got != "[1 2.5 10]" {
		t.Errorf("the values of b are %s", got)
	}
}

func TestFrontsAreWhatNoOtherTrialDominatesAndASampleKeepsThem(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var trials []store.Trial
	var results []space.Result
	for i := range 300 {
		trial := passing(float64(1+random.IntN(90)), `{"i":%d}`, i)
		trial.Registers, trial.SharedBytes = new(random.Int64N(20)), new(random.Int64N(90))
		if i%7 == 0 {
			trial.SharedBytes = nil
		}
		trials, results = append(trials, trial), append(results, space.Result{Schedule: space.Schedule{"i": space.Int(int64(i))}, Metrics: trial.Metrics()})
	}
	s := surveyOf(t, store.Study{}, trials)
	chosen := s.Choose(nil, 20)
	for _, names := range [][]string{{"time", "registers"}, {"shared_bytes", "time"}, {"registers", "shared_bytes"}, {"time", "registers", "shared_bytes"}} {
		var want []int
		for _, result := range space.Front(results, names, nil) {
			want = append(want, int(result.Schedule["i"].Int()))
		}
		var metrics []*Metric
		for _, name := range names {
			metrics = append(metrics, s.Metric(name))
		}
		if got := Front(s.Passed(), metrics...); !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", names, got, want)
		}
		if len(names) == 2 && (len(chosen) > 40 || slices.ContainsFunc(want, func(row int) bool { return !slices.Contains(chosen, row) })) {
			t.Errorf("%v: the sample %v is too large, or lacks some of %v", names, chosen, want)
		}
	}
}

func TestAKnobGetsNoCreditForItsCompany(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var trials []store.Trial
	for i := range 120 {
		strong, weak := random.IntN(2), random.IntN(2)
		follower := strong // as if the search had liked them together
		if random.IntN(6) == 0 {
			follower = 1 - strong
		}
		us := float64(1+3*strong) * (1 + 0.5*float64(weak)) * (1 + 0.05*random.NormFloat64())
		trials = append(trials, passing(us, `{"fixed":1,"follower":%d,"idle":%d,"strong":%d,"weak":%d,"zone":%d}`, follower, i%11, strong, weak, i/11))
	}
	got := surveyOf(t, store.Study{}, trials).Importances()
	if len(got) != 5 || got[0].Knob != "strong" || got[0].Share < 0.75 || got[1].Knob != "weak" || got[1].Share < 0.04 || got[2].Share > 0.01 {
		t.Fatalf("got %+v", got)
	}
	if effects := got[0].Effects; effects[0].Slowdown != 1 || math.Abs(effects[1].Slowdown-4) > 0.4 {
		t.Errorf("a value that takes four times as long has the effects %+v", effects)
	}
}

func TestASpreadSeesBothOfTwoValuesThatAlternate(t *testing.T) {
	if got := Spread(slices.Repeat([]int{0, 1}, 20), 20); len(got) != 20 || slices.Min(got) == slices.Max(got) {
		t.Errorf("got %v", got)
	}
}

func TestNoiseIsNoImportance(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var trials []store.Trial
	for i := range 60 {
		trials = append(trials, passing(1+random.Float64(), `{"a":%d,"b":%d,"c":%d}`, i%4, i/4%3, i/12))
	}
	if got := surveyOf(t, store.Study{}, trials).Importances(); len(got) != 3 || got[0].Share > 0 {
		t.Errorf("got %+v", got)
	}
}

func TestPairsDifferInOneKnobAndTiesAreTies(t *testing.T) {
	trial := func(us float64, tile int, on bool, code string) store.Trial {
		trial := passing(us, `{"r":%v,"tile":%d}`, on, tile)
		trial.CodeHash = code
		return trial
	}
	trials := []store.Trial{
		trial(1, 1, true, "a"), trial(2, 1, false, "b"), trial(9, 2, false, "c"), trial(2, 2, true, "c"), trial(3, 3, true, "d"), trial(3.1, 3, false, "e"),
		trial(8, 4, true, "f"), trial(4, 4, false, "g"), trial(1, 5, true, "h"), trial(9, 6, false, "i"), trial(5, 7, true, "j"), trial(50, 7, false, "k"),
		trial(1, 8, true, "l"), {Schedule: `{"r":false,"tile":8}`, Status: "wrong"},
	}
	trials[11].Count = 1
	fresh := func(id int64, us float64) store.Result {
		return store.Result{Trial: store.Trial{ID: id}, Timing: passing(us, "").Timing}
	}
	pairs, _ := surveyOf(t, store.Study{}, trials).Pairs("r", []store.Result{fresh(1, 1.5), fresh(2, 6), fresh(5, 99)})
	var got []string
	for _, p := range pairs {
		got = append(got, fmt.Sprintf("%d/%d %.2f %s %v", p.On, p.Off, p.Speedup(), p.Verdict, p.Fresh))
	}
	want := []string{
		"0/1 4.00 faster true", "3/2 1.00 tie (same code) false", "4/5 1.03 tie (within noise) false", "6/7 0.50 slower false", "10/11 10.00 too few samples false",
	}
	if mean := TallyOf(pairs).Speedup; !slices.Equal(got, want) || math.Abs(mean-math.Pow(4*0.5*3.1/3, 0.25)) > 1e-6 {
		t.Errorf("got %q with the mean %v, want %q", got, mean, want)
	}
}

func TestConvergence(t *testing.T) {
	for _, c := range []struct {
		trials, leap int
		limits       []space.Limit
		want         string
	}{
		{60, 10, nil, "levelled off"}, {60, 55, nil, "still improving"}, {12, 2, nil, "too early to tell"},
		{60, 55, []space.Limit{{Metric: store.Registers, Max: 50}}, "levelled off"},
	} {
		var trials []store.Trial
		for i := range c.trials {
			trial := passing(100-0.01*float64(i), `{"i":%d}`, i)
			if trial.Registers = new(int64(i)); i >= c.leap {
				trial.Median /= 2
			}
			trials = append(trials, trial)
		}
		if got := surveyOf(t, store.Study{Goal: store.Goal{Limits: c.limits}}, trials).Convergence(); got.Verdict != c.want {
			t.Errorf("%+v: %s: %s", c, got.Verdict, got.Reason)
		}
	}
}

func TestFailuresAreGroupedByCauseAndBlameASharedSetting(t *testing.T) {
	var trials []store.Trial
	for i := range 40 {
		trial := passing(1, `{"fixed":1,"i":%d,"unroll":%d}`, i, i%8)
		switch {
		case i%8 == 7:
			trial = store.Trial{Schedule: trial.Schedule, Status: "wrong", Message: fmt.Sprintf("y[%d] is %g\nmore", i, float64(i-20)*1e-7)}
		case i < 2:
			trial = store.Trial{Schedule: trial.Schedule, Status: "compile_error", Message: fmt.Sprintf("In function f:\nk.c:%d: error: no %c", i, 'p'+i)}
		}
		trials = append(trials, trial)
	}
	var got []string
	for _, f := range surveyOf(t, store.Study{}, trials).Failures() {
		got = append(got, fmt.Sprintf("%d %s %s %v", f.Count, f.Status, f.Cause[:4], f.Common))
	}
	if want := []string{"5 wrong y[7] [unroll=7]", "1 compile_error erro []", "1 compile_error erro []"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
