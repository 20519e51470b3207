package render

import (
	"bytes"
	"fmt"
	"math"
	"strings"
	"unicode"

	"golang.org/x/perf/benchfmt"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/store"
)

// benchmarks is a file in Go's benchmark format. Benchstat gives each configuration a table
// of its own, so a commit is configuration only where a file holds several.
type benchmarks struct {
	out    bytes.Buffer
	writer *benchfmt.Writer
}

func newBenchmarks() *benchmarks {
	b := new(benchmarks)
	b.writer = benchfmt.NewWriter(&b.out)
	return b
}

func (b *benchmarks) comment(format string, args ...any) {
	b.out.WriteString("# " + printable(fmt.Sprintf(format, args...)) + "\n")
}

// add writes a line for each sample. The configuration is keys and values in turns.
func (b *benchmarks) add(p store.Problem, e store.Environment, samples store.Samples, configuration ...string) {
	result := &benchfmt.Result{Name: benchmarkName(p), Iters: 1}
	configuration = append([]string{"device", e.DeviceName(), "cache", e.Cache}, configuration...)
	for i := 0; i < len(configuration); i += 2 {
		result.Config = append(result.Config, benchfmt.Config{Key: configuration[i], Value: []byte(printable(configuration[i+1])), File: true})
	}
	for _, microseconds := range samples {
		result.Values = []benchfmt.Value{{Value: math.Round(microseconds*1e6) / 1e3, Unit: "ns/op"}}
		_ = b.writer.Write(result) // a buffer takes everything
	}
}

// benchmarkName gives BenchmarkKernel/softmax/cols=8/rows=4. A dash before digits would be read as a number of cores.
func benchmarkName(p store.Problem) benchfmt.Name {
	name := "Kernel/" + strings.ReplaceAll(p.Workload, "/", "_") + "/" + strings.ReplaceAll(p.Settings(), ",", "/")
	return benchfmt.Name(strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || unicode.IsControl(r) || r == '-' {
			return '_'
		}
		return r
	}, strings.TrimSuffix(name, "/")))
}

func (b *benchmarks) verdict(row *change.Row) {
	b.comment("%s", strings.TrimSpace(fmt.Sprintf("%s: %s %s %s", row.Name(), row.Verdict, strings.TrimPrefix(fmt.Sprint(row.Ratio), "-"), row.Note)))
}

func (b *benchmarks) comparison(c *change.Comparison) {
	if c.Old != nil {
		b.comment("old: %s", c.Old.Title())
	}
	b.comment("new: %s", c.New.Title())
	for _, row := range c.Rows {
		b.verdict(row)
	}
	for _, row := range c.Rows {
		if c.Old != nil {
			b.sides(row)
		} else if row.New != nil {
			b.add(row.Problem, row.Environment, row.New.Tracked)
		}
	}
}

func (b *benchmarks) sides(row *change.Row) {
	timed := "in separate runs"
	if row.Rounds > 0 {
		timed = "interleaved"
	}
	if row.Old != nil && row.Verdict != change.OtherDevice {
		b.add(row.Problem, row.Environment, row.Old.Samples, "timed", timed, "side", "old")
	}
	if row.New != nil {
		b.add(row.Problem, row.Environment, row.New.Samples, "timed", timed, "side", "new")
	}
}

func (b *benchmarks) history(h *change.History) {
	for _, series := range h.Series {
		for _, c := range series.Changes {
			b.comment("%s: %s", series.Name(), describe(c))
		}
	}
	for _, series := range h.Series {
		for _, p := range series.Points {
			b.add(series.Problem, series.Environment, p.Samples, "commit", p.Label())
		}
	}
}

func (b *benchmarks) bisection(bisection *change.Bisection) {
	for _, note := range bisection.Notes {
		b.comment("%s", note)
	}
	for _, hunt := range bisection.Hunts {
		if b.verdict(hunt.Overall); hunt.Culprit != nil {
			b.comment("the first bad commit is %s", hunt.Culprit.Title())
		}
	}
	for _, hunt := range bisection.Hunts {
		b.sides(hunt.Overall)
	}
}
