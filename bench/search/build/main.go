// Command build times the building of T1 spaces here and in python-constraint2, in
// turns, and prints a Markdown table of the least times. Python runs the files' conditions unconfined.
//
//	go run ./bench/search/build [-python python3] [-rounds 5] FILE.json...
package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
)

//go:embed solve.py
var solver string

var (
	python = flag.String("python", "python3", "a Python that has python-constraint2")
	rounds = flag.Int("rounds", 5, "times to build each space on each side")
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "build:", err)
		os.Exit(2)
	}
}

func run(paths []string) error {
	if len(paths) == 0 || *rounds < 1 {
		return errors.New("give one or more T1 files; -h lists the options")
	}
	runtime.GOMAXPROCS(1) // as Python has
	fmt.Println("| file | valid | python-constraint2 | ready to search | every schedule listed too |\n|---|---|---|---|---|")
	for _, path := range paths {
		least := timings{peer: math.Inf(1), ready: math.Inf(1), listed: math.Inf(1)}
		for range *rounds {
			t, err := compare(path)
			if err != nil {
				return err
			}
			least = timings{t.valid, min(least.peer, t.peer), min(least.ready, t.ready), min(least.listed, t.listed)}
		}
		fmt.Printf("| %s | %d | %.0f ms | %.1f ms (%.1fx) | %.0f ms (%.1fx) |\n", filepath.Base(path), least.valid,
			least.peer*1e3, least.ready*1e3, least.peer/least.ready, least.listed*1e3, least.peer/least.listed)
	}
	return nil
}

type timings struct {
	valid               int64
	peer, ready, listed float64 // seconds
}

// compare takes a space as ready once it is read, counted exactly and sampled.
func compare(path string) (t timings, err error) {
	started := time.Now()
	s, err := t1.ReadSpace(path)
	if err != nil {
		return t, err
	}
	count, exact := s.Count()
	s.Sample(rand.New(rand.NewPCG(1, 1)))
	t.ready = time.Since(started).Seconds()
	for range s.All() {
		t.valid++
	}
	t.listed = time.Since(started).Seconds()
	peerCount, peerSeconds, err := solveInPython(path, s)
	if err == nil && (!exact || count.Int64() != t.valid || peerCount != t.valid) {
		err = fmt.Errorf("%s: counted %s, listed %d, and the peer found %d", path, count, t.valid, peerCount)
	}
	t.peer = peerSeconds
	return t, err
}

// solveInPython leaves Python's start and imports out of the time.
func solveInPython(path string, s *space.Space) (count int64, seconds float64, err error) {
	knobs := map[string][]space.Value{}
	for _, knob := range s.Knobs() {
		knobs[knob.Name] = knob.Values
	}
	input, err := json.Marshal(knobs)
	if err != nil {
		return 0, 0, err
	}
	cmd := exec.Command(*python, "-c", solver, path)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), os.Stderr
	output, err := cmd.Output()
	if err != nil {
		return 0, 0, fmt.Errorf("%s: %w; name one that has python-constraint2 with -python", *python, err)
	}
	_, err = fmt.Sscan(string(output), &count, &seconds)
	return count, seconds, err
}
