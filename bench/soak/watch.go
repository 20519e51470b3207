package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// What a sample holds.
const (
	tunerMiB = iota
	tunerDescriptors
	workers
	workerMiB
	workerDescriptors
	temporaryFiles
	logMiB
)

// A gauge is flat if it ends within a tenth, and its slack, of where it stood once the run had warmed up.
var gauges = [...]struct {
	name  string
	slack float64
}{
	tunerMiB: {"tuner's memory, MiB", 16}, tunerDescriptors: {"tuner's descriptors", 4},
	workers: {"workers", 1}, workerMiB: {"workers' memory, MiB", 16}, workerDescriptors: {"workers' descriptors", 12},
	temporaryFiles: {"temporary files", 2}, logMiB: {"database's log, MiB", 5},
}

type sample [len(gauges)]float64

// watch runs the command, and samples it until it ends.
func watch(cmd *exec.Cmd, folder string) (samples []sample, err error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			return samples, err
		case <-time.After(500 * time.Millisecond):
			samples = append(samples, take(cmd.Process.Pid, folder))
		}
	}
}

func take(tuner int, folder string) (s sample) {
	s[tunerMiB], s[tunerDescriptors] = usage(fmt.Sprint(tuner))
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", tuner))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			memory, descriptors := usage(child)
			s[workers], s[workerMiB], s[workerDescriptors] = s[workers]+1, s[workerMiB]+memory, s[workerDescriptors]+descriptors
		}
	}
	temporary, _ := os.ReadDir(filepath.Join(folder, "tmp"))
	s[temporaryFiles] = float64(len(temporary))
	if log, err := os.Stat(filepath.Join(folder, "results", "autotune.db-wal")); err == nil {
		s[logMiB] = float64(log.Size()) / (1 << 20)
	}
	return s
}

// usage is 0 for a process that has just ended.
func usage(process string) (mib, descriptors float64) {
	var size, pages float64
	statm, _ := os.ReadFile("/proc/" + process + "/statm")
	_, _ = fmt.Sscan(string(statm), &size, &pages)
	open, _ := os.ReadDir("/proc/" + process + "/fd")
	return pages * float64(os.Getpagesize()) / (1 << 20), float64(len(open))
}

// judge compares the last quarter of the run with the second. Medians leave out the workers and files that come and go.
func judge(w io.Writer, samples []sample) (err error) {
	const quarters = 4
	if len(samples) < 5*quarters {
		return errors.New("the run was too short to judge")
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "median of quarter\t1\t2\t3\t4\tpeak\tverdict")
	for g, gauge := range gauges {
		var values, medians []float64
		for _, s := range samples {
			values = append(values, s[g])
		}
		fmt.Fprint(table, gauge.name)
		for q := range quarters {
			part := slices.Sorted(slices.Values(values[q*len(values)/quarters : (q+1)*len(values)/quarters]))
			medians = append(medians, part[len(part)/2])
			fmt.Fprintf(table, "\t%.0f", medians[q])
		}
		verdict := "flat"
		if medians[3] > 1.1*medians[1]+gauge.slack {
			verdict = "grows"
		} else if slices.Max(values) == 0 && g != temporaryFiles {
			verdict = "could not be read"
		}
		if fmt.Fprintf(table, "\t%.0f\t%s\n", slices.Max(values), verdict); verdict != "flat" {
			err = errors.Join(err, fmt.Errorf("%s: %s", gauge.name, verdict))
		}
	}
	return errors.Join(table.Flush(), err)
}
