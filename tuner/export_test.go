package tuner

import (
	"testing"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

func TestOnlyAStreamingWinnerOfTheEarlierMethodMayRelyOnItsLayout(t *testing.T) {
	for schedule, streams := range map[string]bool{"stream=on": true, "stream=off,k2.stream=on": true, "stream=off,streams=on": false} {
		s, err := space.ParseSchedule(schedule)
		must(t, err)
		for method, earlier := range map[string]bool{"pool-clock-1/warm/threads=2": true, "pool-clock-2/warm/threads=2": false} {
			if got := mayRelyOnLayout(&report.Winner{Environment: store.Environment{Method: method}, Schedule: s}); got != (streams && earlier) {
				t.Errorf("%s by %s: %v", schedule, method, got)
			}
		}
	}
}
