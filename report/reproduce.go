package report

import (
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/store"
)

// commands start the shell commands that print a schedule's source, and that time it again. The page adds the schedule.
type commands struct {
	Compile string `json:"compile"`
	Tune    string `json:"tune"`
}

func commandsFor(study store.Study) *commands {
	workload := []string{study.Origin}
	if strings.HasPrefix(study.Origin, "-") {
		workload[0] = "./" + workload[0]
	}
	if settings := study.Settings(); settings != "" {
		workload = append(workload, "--set", settings)
	}
	device := "cuda"
	if !study.IsCUDA() {
		device, workload = "cpu", append(workload, "--threads", strconv.Itoa(study.Threads))
	}
	return &commands{
		Compile: ShellCommand(slices.Concat([]string{"autotune", "compile"}, workload, []string{"--target", study.Target, "--emit", "source"})...),
		Tune:    ShellCommand(slices.Concat([]string{"autotune", "tune"}, workload, []string{"--device", device, "--cache", study.Cache, "--db", "again.db"})...),
	}
}
