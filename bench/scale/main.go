// Scale measures best, resume and report on databases of a million synthetic
// trials and of a tenth as many, and fails if one of them misses its target.
//
// Each database starts as a real run on this machine's CPU, and is then filled
// with valid schedules and made-up times, so tune resumes from it as from any other.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// A shape says how the trials are spread over studies.
type shape struct {
	name     string
	perStudy int // 0 puts them all into one
}

var shapes = []shape{{"one", 0}, {"many", 1000}}

type bench struct {
	autotune, dir, shape, only string
	trials, repeats            int
}

func main() {
	var b bench
	flag.StringVar(&b.autotune, "autotune", "bin/autotune", "the program to measure")
	flag.StringVar(&b.dir, "dir", "", "a folder that keeps the databases for the next time (default a temporary one)")
	flag.StringVar(&b.shape, "shape", "", "only one study, or only many: one or many")
	flag.StringVar(&b.only, "only", "", "only the commands whose names start with this: best, resume or report")
	flag.IntVar(&b.trials, "trials", 1_000_000, "trials in the large databases")
	flag.IntVar(&b.repeats, "repeats", 3, "runs of each command, of which the median counts")
	generate := flag.Bool("generate", false, "only make the databases")
	flag.Parse()
	act := b.run
	if *generate {
		act = b.generateAll
	}
	if err := act(); err != nil {
		fmt.Fprintln(os.Stderr, "scale:", err)
		os.Exit(1)
	}
}

func (b *bench) shapes() []shape {
	return slices.DeleteFunc(slices.Clone(shapes), func(s shape) bool { return b.shape != "" && s.name != b.shape })
}

func (b *bench) sizes() [2]int { return [2]int{b.trials / 10, b.trials} }

func (b *bench) path(s shape, trials int) string {
	return filepath.Join(b.dir, fmt.Sprintf("%s-%d.db", s.name, trials))
}

func (b *bench) run() (err error) {
	chosen := slices.DeleteFunc(slices.Clone(commands), func(c command) bool { return !strings.HasPrefix(c.name, b.only) })
	if len(chosen) == 0 || len(b.shapes()) == 0 || b.repeats < 1 || b.trials < 10*seedTrials {
		return errors.New("these flags leave nothing to measure: see -help")
	}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "autotune-scale-"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if err := b.generateApart(); err != nil {
		return err
	}
	var rows []row
	for _, s := range b.shapes() {
		for _, c := range chosen {
			r := row{shape: s, command: c}
			for i, trials := range b.sizes() {
				if r.costs[i], err = b.median(c, b.path(s, trials)); err != nil {
					return err
				}
			}
			rows = append(rows, r)
		}
	}
	return printRows(rows, b.sizes())
}

// generateApart keeps this process small, since a child's peak memory starts at its parent's.
func (b *bench) generateApart() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	cmd := exec.Command(self, append(os.Args[1:], "-generate", "-dir", b.dir)...)
	cmd.Stderr = os.Stderr
	return cmd.Run()
}
