package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
)

func TestTheVerdictNeedsNineOfTenAndARealSpread(t *testing.T) {
	spread := map[string]float64{"tile_y=1": 1, "tile_y=2": 1.029, "tile_y=3": 1.031, "tile_y=4": 2}
	flat := map[string]float64{"tile_y=1": 1, "tile_y=2": 1.01, "tile_y=3": 1.02, "tile_y=4": 2}
	for _, test := range []struct {
		winners string // the quiet run's first
		seconds map[string]float64
		want    string
	}{{"11212121213", spread, "<nil>"}, {"11212121233", spread, "missed"}, {"11111111111", flat, "no verdict"}} {
		var tunings []tuning
		for _, digit := range test.winners {
			tunings = append(tunings, tuning{winner: &report.Winner{Schedule: space.Schedule{"tile_y": space.Int(int64(digit - '0'))}}})
		}
		if err := judge(tunings, test.seconds); !strings.Contains(fmt.Sprint(err), test.want) {
			t.Errorf("%s: got %v, want %s", test.winners, err, test.want)
		}
	}
}
