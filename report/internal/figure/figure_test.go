package figure

import (
	"bytes"
	"encoding/xml"
	"image/png"
	"maps"
	"math"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/plot"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/report/internal/units"
)

func TestAxesHoldTheirDataAndHaveTicks(t *testing.T) {
	counts := [][]float64{{0}, {5}, {32, 32}, {32, 33}, {0, 64}, {0, 4, 1 << 33}, {16, 255}, {1000, 1001}, {1, 1e12}, {3000, 24000}}
	reals := [][]float64{{4e-9}, {7e-6, 7e-6}, {0.00099999, 0.00100001}, {1.1e-6, 8.9e-6}, {5e-7, 30}}
	for unit, cases := range map[units.Unit][][]float64{
		units.Bytes: counts, units.Count: counts, units.Seconds: reals, units.Real: append(reals, []float64{-3, 40}, []float64{-2, -1}),
	} {
		for _, values := range cases {
			for _, scale := range []Scale{"", Linear, Logarithmic} {
				checkAxis(t, Axis{Name: "x", Unit: unit, Scale: scale}, values)
			}
		}
	}
}

func checkAxis(t *testing.T, a Axis, values []float64) {
	var to plot.Axis
	f := a.fit(values)
	f.apply(&to)
	for _, v := range values {
		if at := f.Normalize(to.Min, to.Max, v); !(at > 0 && at < 1) {
			t.Errorf("%+v %v: %v lies at %v", a, values, v, at)
		}
	}
	ticks := to.Tick.Marker.Ticks(to.Min, to.Max)
	if len(ticks) < min(len(slices.Compact(slices.Clone(values))), 2) || len(ticks) > 9 {
		t.Errorf("%+v %v: ticks %v", a, values, ticks)
	}
	for _, tick := range ticks {
		if at := f.Normalize(to.Min, to.Max, tick.Value); math.IsNaN(at) || at < -1e-9 || at > 1+1e-9 || len(tick.Label) > 15 {
			t.Errorf("%+v %v: tick %v lies at %v", a, values, tick, at)
		}
	}
}

func TestEveryFormatIsValidRepeatableAndHasItsUnits(t *testing.T) {
	c := &Chart{X: Axis{Name: "Size", Unit: units.Bytes}, Y: Axis{Name: "Time", Unit: units.Seconds}}
	for mark := range glyphs {
		c.Add("a glyph", mark, Point{X: 2048, Y: 2e-6, Label: "(a\\"}, Point{X: 4096, Y: 3e-6})
	}
	for mark := range lines {
		c.Add("a line", mark, Point{X: 2048, Y: 2e-6}, Point{X: 4096, Y: 3e-6})
	}
	f := Figure{Title: "<script>&\x01\xff) $x$", Charts: []*Chart{c}}
	files, err := f.Render()
	if again, _ := f.Render(); err != nil || !maps.EqualFunc(files, again, bytes.Equal) {
		t.Fatalf("two renderings differ, or failed: %v", err)
	}
	if _, err := png.Decode(bytes.NewReader(files[".png"])); err != nil {
		t.Error(err)
	}
	var drawing struct {
		Texts []string `xml:"g>g>text"`
		Plain []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(files[".svg"], &drawing); err != nil {
		t.Fatal(err)
	}
	reader := exec.Command(testenv.Tool(t, "pdftotext"), "-", "-")
	reader.Stdin = bytes.NewReader(files[".pdf"])
	paper, err := reader.CombinedOutput()
	if err != nil || bytes.Contains(paper, []byte("Error")) {
		t.Fatalf("%v: %s", err, paper)
	}
	for format, text := range map[string]string{"SVG": strings.Join(slices.Concat(drawing.Texts, drawing.Plain), "\n"), "PDF": string(paper)} {
		for _, want := range []string{"<script>&?", ") $x$", "s)", "Size (KiB)", "(a\\"} {
			if !strings.Contains(text, want) || !strings.ContainsAny(text, "µμ") {
				t.Errorf("the %s lacks %q or µ: %s", format, want, text)
			}
		}
	}
}
