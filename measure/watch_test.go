package measure_test

import (
	"strings"
	"testing"
	"time"

	"github.com/autotune/autotune/measure"
)

// watched is a stand-in GPU whose disturbances are noticed but not waited for.
type watched struct {
	*bench
	binary  *measure.Binary
	notices []string
}

func watchGPU(t *testing.T) *watched {
	w := &watched{bench: cudaBench(t, measure.Cold)}
	t.Setenv("AUTOTUNE_PATIENCE", "0")
	// So long, in the stand-in's events, that no delay of a busy host is taken for waiting on the GPU.
	t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "5000")
	w.device = must(measure.Open(t.Context(), measure.Options{Device: "cuda", Notify: func(m string) { w.notices = append(w.notices, m) }}))
	t.Cleanup(w.device.Close)
	w.binary = w.doublers(double)[0]
	return w
}

func (w *watched) wantTrial(s *measure.Session, disturbed string) {
	w.Helper()
	result := w.try(s, w.binary, measure.StatusOK, "")
	if !strings.Contains(result.Disturbed, disturbed) || disturbed == "" && result.Disturbed != "" || result.Time.Low <= 0 {
		w.Errorf("got %+v, want it disturbed by %q", result, disturbed)
	}
}

func TestAClockThatStaysAt58PercentIsExplainedAndOnlyThrottlingIsMarked(t *testing.T) {
	w := watchGPU(t)
	w.driver.WithNVML(t)
	w.wantTrial(w.session(measure.SessionOptions{}), "")
	if len(w.notices) > 0 {
		t.Errorf("a quiet GPU gave %q", w.notices)
	}
	for _, test := range []struct{ reason, disturbed string }{
		{"cap", ""}, // what a heavy kernel does to its own clock
		{"heat", "58% of its top, 1160 of 2000 MHz, because of heat"}, {"brake", "power supply"}, {"hardware", "protecting itself"},
		{"setting", "reference kernel takes 72% longer"},
	} {
		w.driver.Throttle(t, 0, 58, test.reason)
		w.wantTrial(w.session(measure.SessionOptions{}), test.disturbed)
	}
	if len(w.notices) != 2 || !strings.Contains(w.notices[0], "58% of its top, 1160 of 2000 MHz, because of the power cap") ||
		!strings.Contains(w.notices[1], "because of heat") {
		t.Errorf("the user was told %q", w.notices)
	}
}

func TestOnlyAProcessThatRunsKernelsIsAnotherUserOfTheGPU(t *testing.T) {
	w := watchGPU(t)
	w.driver.WithNVML(t)
	s := w.session(measure.SessionOptions{})
	stop := w.driver.Share(t, 0)
	eventually(t, "the other user was seen", func() bool {
		return w.try(s, w.binary, measure.StatusOK, "").Disturbed == "another process is using the GPU"
	})
	stop()
	eventually(t, "the GPU was quiet again", func() bool { return w.try(s, w.binary, measure.StatusOK, "").Disturbed == "" })
}

func TestWithoutNVMLDriftAndOtherUsersStillShow(t *testing.T) {
	w := watchGPU(t)
	s := w.session(measure.SessionOptions{})
	w.wantTrial(s, "")
	restore := w.driver.Throttle(t, 0, 80, "none")
	w.wantTrial(s, "reference kernel takes 25% longer")
	restore()
	w.wantTrial(s, "")
	t.Setenv("AUTOTUNE_STANDIN_MILLISECONDS", "0.25")
	w.driver.Share(t, 0)
	w.wantTrial(w.session(measure.SessionOptions{}), "launches wait for other work")
}

func TestTheCPUIsWatchedAndABadPatienceIsRefused(t *testing.T) {
	b := cpuBench(t, doubling)
	t.Setenv("AUTOTUNE_PATIENCE", "soon")
	_, err := measure.Open(t.Context(), measure.Options{Device: "cpu"})
	wantSetupError(t, err, `AUTOTUNE_PATIENCE is "soon"`, "such as 5s")

	t.Setenv("AUTOTUNE_PATIENCE", " 0 ")
	b.device = must(measure.Open(t.Context(), measure.Options{Device: "cpu", Threads: 1}))
	defer b.device.Close()
	s, binary := b.session(measure.SessionOptions{}), b.doublers(double)[0]
	eventually(t, "the reference kernel was timed", func() bool {
		result := must(s.Trial(t.Context(), binary, measure.Timing{Budget: time.Millisecond}))
		return result.Pace > 0 && result.Disturbed == ""
	})
}
