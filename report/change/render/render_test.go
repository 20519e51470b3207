package render

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
)

const hostile = "a | <b> `c` [d](e)\x1b[2J\nBenchmarkForged 1 1 ns/op"

func comparison() *change.Comparison {
	revision := change.Revision{Commit: "0123456789abcdef", Subject: hostile}
	side := func(samples ...float64) *change.Side {
		return &change.Side{Revision: revision, TimeUS: samples[0], Samples: samples, Tracked: []float64{7}}
	}
	return &change.Comparison{Old: &revision, New: revision, Rows: []*change.Row{{
		Problem:     store.Problem{Workload: "my kernel|-2", Sizes: store.Sizes{"m": 1, "n": 2}},
		Environment: store.Environment{Device: hostile}, Verdict: change.Slower, Ratio: &change.Ratio{Value: 2, Low: 1.9, High: 2.1},
		Rounds: 2, Old: side(1, 1.5), New: side(2, 3), Note: hostile, Cause: &change.Cause{SourceDiff: "+```\n+<b>\n"},
	}}}
}

func rendered(t *testing.T, format Format, c *change.Comparison) string {
	var out bytes.Buffer
	if err := Comparison(&out, format, c); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestBenchstatsReaderParsesTheBenchmarkFormat(t *testing.T) {
	read := func(c *change.Comparison) (results []string) {
		reader := benchfmt.NewReader(strings.NewReader(rendered(t, Benchmark, c)), "output")
		for reader.Scan() {
			result, ok := reader.Result().(*benchfmt.Result)
			if !ok {
				t.Fatal(reader.Result())
			}
			seconds, _ := result.Value("sec/op")
			results = append(results, fmt.Sprintf("%s %s %.3g", result.Name, result.GetConfig("side"), seconds))
		}
		return results
	}
	const name = "Kernel/my_kernel|_2/m=1/n=2"
	c := comparison()
	if got, want := read(c), []string{name + " old 1e-06", name + " old 1.5e-06", name + " new 2e-06", name + " new 3e-06"}; !slices.Equal(got, want) {
		t.Errorf("compare gave %q, want %q", got, want)
	}
	if c.Old = nil; !slices.Equal(read(c), []string{name + "  7e-06"}) {
		t.Errorf("track gave %q", read(c))
	}
}

func TestUsersTextStaysText(t *testing.T) {
	if text := rendered(t, Text, comparison()); strings.Contains(text, "\x1b") || strings.Contains(text, "\nBenchmarkForged") {
		t.Errorf("control characters came through:\n%q", text)
	}
	markdown := rendered(t, Markdown, comparison())
	for _, want := range []string{"a \\| \\<b\\> \\`c\\` \\[d\\](e)", "| my kernel\\|-2 | m=1,n=2 |", "````diff\n+```\n+<b>\n````\n"} {
		if !strings.Contains(markdown, want) {
			t.Errorf("%q is not in\n%s", want, markdown)
		}
	}
}
