package change

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/store"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world tracks made-up kernels, whose true times it knows, with 1% of noise within a run and 5% between runs.
type world struct {
	t *testing.T
	machine
	db      *store.Store
	samples int
	truth   map[string]float64
	last    string
	commits int
	duels   int
}

func newWorld(t *testing.T) *world {
	db, err := store.Open(filepath.Join(t.TempDir(), "tracked.db"))
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return &world{t: t, machine: newMachine(3), db: db, samples: 30, truth: map[string]float64{}}
}

// commit tracks a child of the last commit.
func (w *world) commit(kernel string, time float64, edits ...func(*store.Snapshot, *store.Source)) *store.Snapshot {
	s := &store.Snapshot{
		Run:     store.Run{Kind: "track", Git: store.Git{Commit: fmt.Sprint("c", w.commits), Parents: w.last}},
		Problem: store.Problem{Workload: "w"}, Environment: store.Environment{Target: "cuda:sm_90", Device: "gpu", Identity: "1", Cache: "cold"},
		Choice: store.Pinned, Schedule: `{"tile":4,"unroll":2}`, GraphHash: "graph", Kernel: kernel, SourceHash: kernel, Status: store.OK,
	}
	day := time * math.Exp(0.05*w.NormFloat64())
	for range w.samples {
		s.Samples = append(s.Samples, day*(1+0.01*w.NormFloat64()))
	}
	s.Median, w.truth[kernel] = day, time
	source := &store.Source{Hash: kernel, Language: "cuda", Text: "// " + kernel + "\n", Program: "{}"}
	for _, edit := range edits {
		edit(s, source)
	}
	must(w.t, w.db.BeginRun(&s.Run))
	must(w.t, w.db.AddSnapshot(s, source, nil))
	w.last, w.commits = s.Run.Commit, w.commits+1
	return s
}

func (w *world) judge(timed bool) *Judge {
	j, err := NewJudge(w.db)
	must(w.t, err)
	if timed {
		j.Timer = func(old, next *store.Snapshot, rule Rule) (*store.Duel, error) {
			d := w.duel(w.truth[next.Kernel]/w.truth[old.Kernel], rule)
			d.Environment, d.OldKernel, d.NewKernel, w.duels = next.Environment, old.Kernel, next.Kernel, w.duels+1
			return d, nil
		}
	}
	return j
}

func (w *world) history(timed bool) *Series {
	j := w.judge(timed)
	all, err := j.Histories(j.Snapshots, StoredLineage(j.Snapshots), DefaultThreshold)
	must(w.t, err)
	return all[0]
}

func (w *world) expectChanges(timed bool, want ...string) *Series {
	w.t.Helper()
	series := w.history(timed)
	var got []string
	for _, c := range series.Changes {
		got = append(got, fmt.Sprint(c.Kind, " ", c.Commit))
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the changes are %q, want %q", got, want)
	}
	return series
}

func TestDriftBetweenRunsRaisesNoAlarmHoweverManySamples(t *testing.T) {
	for _, samples := range []int{6, 2000} {
		for name, kernel := range map[string]func(int) string{
			"the same code": func(int) string { return "k" },
			"equal code":    func(i int) string { return fmt.Sprint("k", i) },
		} {
			w := newWorld(t)
			w.samples = samples
			var all []*store.Snapshot
			for i := range 30 {
				all = append(all, w.commit(kernel(i), 100))
			}
			for _, timed := range []bool{false, true} {
				w.expectChanges(timed)
				for i, j := 1, w.judge(timed); i < len(all); i++ {
					if rows, err := j.CompareAll(all[i-1:i], all[i:i+1], DefaultThreshold); err != nil || rows[0].Verdict.Regressed() {
						t.Errorf("%s, %d samples, commit %d: %+v, %v", name, samples, i, rows, err)
					}
				}
			}
			if timed := w.duels > 0; timed != (name == "equal code") {
				t.Errorf("%s took %d duels", name, w.duels)
			}
		}
	}
}

func TestHistoryNamesAStepAndCatchesCreep(t *testing.T) {
	build := func(time func(i float64) float64) *world {
		w := newWorld(t)
		for i := range 30 {
			w.commit(fmt.Sprint("k", i), time(float64(i)))
		}
		return w
	}
	step := build(func(i float64) float64 { return 100 + 5*min(1, math.Floor(i/17)) })
	if last := step.expectChanges(true, "step c17").Points[29]; math.Abs(last.Level-1.05) > 0.02 {
		t.Errorf("the last level is %v", last.Level)
	}
	build(func(i float64) float64 { return 100 + 100*min(1, math.Floor(i/17)) }).expectChanges(false, "step c17")

	changes := build(func(i float64) float64 { return 100 + 0.5*max(0, i-9) }).history(true).Changes
	if len(changes) != 1 || changes[0].Kind != Creep || changes[0].Value < 1.07 || changes[0].From < 5 || changes[0].From > 12 {
		t.Errorf("half a percent with each commit from the tenth gave %v", changes)
	}
}

func TestAStepThatANoisyDuelMissedIsNotTakenForCreep(t *testing.T) {
	w := newWorld(t)
	first := w.commit("a", 100)
	w.commit("b", 105)
	w.commit("c", 105)
	noisy := store.Duel{Environment: first.Environment, OldKernel: "a", NewKernel: "b"}
	for i := range 20 {
		noisy.Old, noisy.New = append(noisy.Old, 100), append(noisy.New, 95+float64(i))
	}
	must(t, w.db.AddDuel(first.Run.ID, noisy))
	w.expectChanges(true, "step c1")
}

func TestHistoryFollowsBranchesAndFailures(t *testing.T) {
	w := newWorld(t)
	w.commit("a", 100)
	w.commit("slow", 150)
	w.last = "c0"
	w.commit("a", 100)
	w.commit("bad", 100, func(s *store.Snapshot, _ *store.Source) { s.Status = "wrong" })
	w.commit("a", 100)
	if p := w.expectChanges(true, "step c1", "broken c3", "fixed c4").Points[2]; p.Parent != 0 || p.Level != 1 {
		t.Errorf("the first commit of the second branch is %+v", p)
	}
}

func TestVerdicts(t *testing.T) {
	type edit = func(*store.Snapshot, *store.Source)
	for _, c := range []struct {
		kernel  string
		edit    edit
		timed   bool
		verdict Verdict
		basis   Basis
		note    string
	}{
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Method = "newer" }, true, Unchanged, "", ""},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Recipe.Files = map[string]string{"": "new"} }, true, Unchanged, "", "was edited"},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Driver = "newer" }, true, Slower, StoredSamples, "only the driver differs"},
		{"b", func(s *store.Snapshot, _ *store.Source) { s.Driver = "newer" }, true, Slower, Interleaved, "not in the ratio"},
		{"b", func(*store.Snapshot, *store.Source) {}, false, Slower, StoredSamples, "drift"},
		{"b", func(s *store.Snapshot, _ *store.Source) { s.Samples = s.Samples[:3] }, false, TooFew, StoredSamples, "track --samples"},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Device = "other" }, true, OtherDevice, "", "on one device"},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Cache = "warm" }, true, OtherDevice, "", "warm cache"},
		{"b", func(s *store.Snapshot, _ *store.Source) { s.Identity = "2" }, true, Slower, Interleaved, "different devices"},
		{"b", func(s *store.Snapshot, _ *store.Source) { s.Identity = "2" }, false, OtherDevice, "", "gpu 2"},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Status = store.Illegal }, true, Failing, "", "no longer legal"},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Status = store.Missing }, true, Vanished, "", ""},
		{"a", func(s *store.Snapshot, _ *store.Source) { s.Workload = "x" }, true, Vanished, "", "not tracked"},
	} {
		w := newWorld(t)
		old, next := w.commit("a", 100), w.commit(c.kernel, 200, c.edit)
		rows, err := w.judge(c.timed).CompareAll([]*store.Snapshot{old}, []*store.Snapshot{next}, DefaultThreshold)
		must(t, err)
		if row := rows[0]; row.Verdict != c.verdict || row.Basis != c.basis || !strings.Contains(row.Note, c.note) {
			t.Errorf("got %s, %q, %q; want %+v", row.Verdict, row.Basis, row.Note, c)
		}
	}
}

func TestTheCauseAndTheBlame(t *testing.T) {
	launch := func(registers, block int64) func(*store.Snapshot, *store.Source) {
		return func(s *store.Snapshot, source *store.Source) {
			s.Registers, s.SpillBytes, s.SharedBytes = &registers, new(registers-32), new(int64(1024))
			source.Launches = store.Launches{{Kernel: "k", Grid: [3]int64{8, 1, 1}, Block: [3]int64{block, 1, 1}}}
		}
	}
	w := newWorld(t)
	old := Entry{Pinned: w.commit("a", 100, launch(32, 128))}
	slow := w.commit("b", 120, launch(40, 256), func(s *store.Snapshot, _ *store.Source) {
		s.Schedule, s.Compiler, s.Run.Revision = `{"tile":8,"unroll":2}`, "newer", "v2"
	})
	for time, want := range map[float64]Blame{100: BlameSchedule, 115: BlameBest} {
		row, err := w.judge(true).CompareEntries(old, Entry{slow, w.commit(fmt.Sprint(time), time)}, Rule{Threshold: DefaultThreshold})
		must(t, err)
		wantResources := []Fact{
			{"registers", "32", "40", true}, {"spill bytes", "0", "8", true}, {"shared memory bytes", "1024", "1024", false},
			{"launch", "k: grid [8 1 1], block [128 1 1]", "k: grid [8 1 1], block [256 1 1]", true},
		}
		if c := row.Cause; row.Blame != want || !slices.Equal(c.Changed(), []string{"schedule", "tuner", "compiler"}) || c.Factors[1].New != "tile=8" ||
			!slices.Equal(c.Resources, wantResources) || !strings.Contains(c.SourceDiff, "-// a\n+// b\n") {
			t.Errorf("the blame is %q, want %q; the cause is %+v", row.Blame, want, c)
		}
	}
}

func TestOtherSourceFromTheSameWorkloadIsTheTunersDoing(t *testing.T) {
	w := newWorld(t)
	old, next := w.commit("a", 100), w.commit("b", 150)
	row, err := w.judge(true).Compare(old, next, Rule{})
	if must(t, err); !slices.Equal(row.Cause.Changed(), []string{"tuner"}) {
		t.Errorf("the cause is %+v", row.Cause)
	}
}

func TestNothingIsBlamedWithoutAnOldBest(t *testing.T) {
	w := newWorld(t)
	illegal := w.commit("a", 100, func(s *store.Snapshot, _ *store.Source) { s.Status = store.Illegal })
	row, err := w.judge(true).CompareEntries(Entry{}, Entry{illegal, w.commit("b", 100)}, Rule{})
	if must(t, err); row.Verdict != Failing || row.Blame != "" {
		t.Errorf("got %+v", row)
	}
}

func TestARunWithoutABranchFollowsTheLastOne(t *testing.T) {
	w := newWorld(t)
	w.commit("a", 100)
	w.commit("slow", 150, func(s *store.Snapshot, _ *store.Source) { s.Run.Branch = "main" })
	w.last = "never tracked"
	w.commit("slow", 150)
	w.expectChanges(true, "step c1")
}
