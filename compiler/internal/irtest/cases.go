package irtest

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/internal/irtext"
)

// The lines that end a case's input.
const (
	resultMark    = "--"
	unchangedMark = "-- unchanged"
	errorMark     = "-- error"
)

type file struct {
	path, comment string
	cases         []*testCase
}

type testCase struct {
	path              string
	line              int
	name, input       string
	mark, expectation string
	updated           bool
}

func (c *testCase) place() string { return fmt.Sprintf("%s:%d", c.path, c.line) }

func readFile(path string) (*file, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f := &file{path: path}
	section := &f.comment
	for i, line := range strings.SplitAfter(string(data), "\n") {
		trimmed := strings.TrimSpace(line)
		switch {
		case strings.HasPrefix(line, "== "):
			c := &testCase{path: path, line: i + 1, name: strings.TrimSpace(line[3:])}
			f.cases, section = append(f.cases, c), &c.input
		case len(f.cases) > 0 && (trimmed == resultMark || trimmed == unchangedMark || trimmed == errorMark):
			c := f.cases[len(f.cases)-1]
			if c.mark != "" {
				return nil, fmt.Errorf(`%s:%d: a second expectation; start a new case with "== name"`, path, i+1)
			}
			c.mark, section = trimmed, &c.expectation
		default:
			*section += line
		}
	}
	if len(f.cases) == 0 {
		return nil, fmt.Errorf(`%s has no cases; start one with "== name"`, path)
	}
	return f, nil
}

func (f *file) saveUpdates() error {
	if !slices.ContainsFunc(f.cases, func(c *testCase) bool { return c.updated }) {
		return nil
	}
	texts := make([]string, len(f.cases))
	for i, c := range f.cases {
		texts[i] = strings.TrimSpace(fmt.Sprintf("== %s\n%s\n%s\n%s", c.name, strings.TrimRight(c.input, "\n"), c.mark, c.expectation))
	}
	return os.WriteFile(f.path, []byte(f.comment+strings.Join(texts, "\n\n")+"\n"), 0o644)
}

// spell writes the printed module got the way that the case does, if they mean the same.
func (c *testCase) spell(got, input string) string {
	if c.mark == unchangedMark && got == input {
		return c.expectation
	}
	header, _, _ := strings.Cut(input, "\n")
	for _, text := range []string{c.expectation, header + "\n" + c.expectation} {
		if want, err := irtext.Parse(text); c.mark == resultMark && err == nil && irtext.Print(want) == got {
			return c.expectation
		}
	}
	if c.mark == unchangedMark {
		return got
	}
	return strings.TrimPrefix(got, header+"\n")
}

// judge holds an outcome against the expectation, or with update makes it the expectation.
func (c *testCase) judge(got string, refusal error, update bool) error {
	want := strings.TrimSpace(c.expectation)
	switch {
	case c.mark == errorMark:
		return c.judgeRefusal(got, refusal, update)
	case refusal != nil:
		return fmt.Errorf("refused: %w", refusal)
	case c.mark != "" && strings.TrimSpace(got) == want:
		return nil
	case c.mark == unchangedMark:
		return fmt.Errorf("expected no change, got:\n%s", got)
	case update:
		c.mark, c.expectation, c.updated = resultMark, got, true
		return nil
	}
	return fmt.Errorf("got:\n%s\nwant:\n%s\nAUTOTUNE_UPDATE=1 accepts the new result", got, want)
}

func (c *testCase) judgeRefusal(got string, refusal error, update bool) error {
	want := strings.TrimSpace(c.expectation)
	switch {
	case refusal == nil:
		return fmt.Errorf("expected an error, got:\n%s", got)
	case want == "" && update:
		c.expectation, c.updated = refusal.Error(), true
	case want == "":
		return errors.New("say what the error must mention; it was: " + refusal.Error())
	}
	for _, line := range strings.Split(want, "\n") {
		if !strings.Contains(refusal.Error(), line) {
			return fmt.Errorf("the error does not mention %q:\n%w", line, refusal)
		}
	}
	return nil
}
