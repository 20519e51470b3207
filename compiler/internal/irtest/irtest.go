// Package irtest runs tests that are written as loop IR in text files.
//
// A file holds any number of cases. Each has a name, an input and what is expected of it:
//
//	== a repeated load is shared
//	module(X Y: f32[4])
//	Y[0] = X[0] * X[0]
//	--
//	register x: f32; x = X[0]
//	Y[0] = x * x
//
//	== a single load stays
//	module(X Y: f32[4]); Y[0] = X[0]
//	-- unchanged
//
//	== a parallel loop is refused
//	block b<4 {}
//	-- error
//	block loop b
//
// Expected IR is compared once parsed and printed, so its layout is free, and it may leave
// out the module line if that stays the same. Each line under "-- error" must occur in the
// message. Text before the first case is a comment.
//
// With AUTOTUNE_UPDATE=1 in the environment, a "--" section that is wrong or missing is
// rewritten, and an empty "-- error" section filled in. Read the diff.
package irtest

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

// Parse is the module that text spells, which must be well formed.
func Parse(t testing.TB, text string) *ir.Module {
	t.Helper()
	m, err := irtext.Parse(text)
	if err == nil {
		err = ircheck.Check(m)
	}
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return m
}

// Run gives pass the input of every case in the files that match pattern. The pass
// must leave its input as it was, and what it returns must be well formed.
func Run(t *testing.T, pattern string, pass func(*ir.Module) (*ir.Module, error)) {
	t.Helper()
	runFiles(t, pattern, func(t *testing.T, c *testCase, input *ir.Module) (string, error) {
		output, err := pass(input)
		if err != nil {
			return "", err
		}
		got := irtext.Print(output)
		if err := ircheck.Check(output); err != nil {
			t.Fatalf("%s: the result is malformed: %v\n%s", c.place(), err, got)
		}
		return c.spell(got, irtext.Print(input)), nil
	})
}

// RunText is Run for a function that gives any text, which is compared as it stands.
func RunText(t *testing.T, pattern string, describe func(*ir.Module) (string, error)) {
	t.Helper()
	runFiles(t, pattern, func(_ *testing.T, _ *testCase, input *ir.Module) (string, error) { return describe(input) })
}

// subject is what is tested. It returns the text to hold against the expected section.
type subject func(t *testing.T, c *testCase, input *ir.Module) (string, error)

func runFiles(t *testing.T, pattern string, run subject) {
	t.Helper()
	paths, err := filepath.Glob(pattern)
	if len(paths) == 0 {
		t.Fatal(errors.Join(errors.New("no file matches "+pattern), err))
	}
	for _, path := range paths {
		f, err := readFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range f.cases {
			t.Run(c.name, func(t *testing.T) { c.run(t, run) })
		}
		if err := f.saveUpdates(); err != nil {
			t.Fatal(err)
		}
	}
}

func (c *testCase) run(t *testing.T, run subject) {
	// The padding makes positions in errors those of the file.
	input, err := irtext.Parse(strings.Repeat("\n", c.line) + c.input)
	if err != nil {
		t.Fatalf("%s:%v", c.path, err)
	}
	before := irtext.Print(input)
	got, err := run(t, c, input)
	if after := irtext.Print(input); after != before {
		t.Fatalf("%s: the input was changed to:\n%s", c.place(), after)
	}
	if err := c.judge(got, err, os.Getenv("AUTOTUNE_UPDATE") == "1"); err != nil {
		t.Errorf("%s: %v", c.place(), err)
	}
}
