// Package render writes what track, compare, history and bisect found: for a
// terminal, as JSON, as Markdown for a pull request, or in Go's benchmark format.
package render

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/autotune/autotune/report/change"
)

// Format is one of the four.
type Format string

// The formats.
const (
	Text      Format = "text"
	JSON      Format = "json"
	Markdown  Format = "markdown"
	Benchmark Format = "bench"
)

// ParseFormat also takes the names that people would try.
func ParseFormat(name string) (Format, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "text", "txt":
		return Text, nil
	case "json":
		return JSON, nil
	case "markdown", "md":
		return Markdown, nil
	case "bench", "benchmark", "benchstat", "benchfmt", "go", "gobench":
		return Benchmark, nil
	}
	return "", fmt.Errorf("unknown format %q: use text, json, markdown or bench", name)
}

// Comparison writes the result of track or compare.
func Comparison(w io.Writer, format Format, c *change.Comparison) error {
	return write(w, format, c, (*document).comparison, (*benchmarks).comparison)
}

// History writes the result of history.
func History(w io.Writer, format Format, h *change.History) error {
	return write(w, format, h, (*document).history, (*benchmarks).history)
}

// Bisection writes the result of bisect.
func Bisection(w io.Writer, format Format, b *change.Bisection) error {
	return write(w, format, b, (*document).bisection, (*benchmarks).bisection)
}

func write[T any](w io.Writer, format Format, result T, prose func(*document, T), figures func(*benchmarks, T)) (err error) {
	switch format {
	case JSON:
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	case Benchmark:
		b := newBenchmarks()
		figures(b, result)
		_, err = b.out.WriteTo(w)
	default:
		d := &document{markdown: format == Markdown}
		prose(d, result)
		_, err = io.WriteString(w, d.String())
	}
	return err
}
