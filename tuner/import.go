package tuner

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/replay"
	"github.com/autotune/autotune/store"
)

// ImportOptions say what the files do not, or say otherwise.
type ImportOptions struct {
	Workload, Device string
	Set              map[string]string // sizes and types
	Command          string            // stored with the run
}

// Imported is what became of one file.
type Imported struct {
	File string `json:"file"`
	store.Problem
	Device  string `json:"device"`
	Results int    `json:"results"`
	Failed  int    `json:"failed"`
	New     int    `json:"new"`
	// Conflicting results were left out, as the database has another for their schedule.
	Conflicting int `json:"conflicting"`
}

// Import stores other tuners' results in the database at path: all of them, or none if a file cannot be read.
func Import(path string, files []string, options ImportOptions) ([]Imported, error) {
	imports := make([]*store.Import, len(files))
	for i, file := range files {
		recording, err := replay.Read(file)
		if err != nil {
			return nil, err
		}
		imports[i] = &store.Import{Study: options.studyOf(file, recording)}
		for n, result := range recording.Results {
			imports[i].Trials = append(imports[i].Trials, importedTrial(result, recording.Detail(n)))
		}
	}
	db, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	if err := db.Import(&store.Run{Name: "import", Kind: "import", Command: options.Command, Revision: Revision()}, imports); err != nil {
		return nil, err
	}
	outcomes := make([]Imported, len(files))
	for i, done := range imports {
		outcomes[i] = Imported{
			File: files[i], Problem: done.Study.Problem, Device: done.Study.Device, Results: len(done.Trials), New: done.Added, Conflicting: done.Conflicting,
		}
		outcomes[i].Failed = len(slices.DeleteFunc(done.Trials, func(t store.Trial) bool { return t.Status == store.OK }))
	}
	return outcomes, nil
}

func (o ImportOptions) studyOf(file string, r *replay.Recording) store.Study {
	study := store.Study{
		Problem:     store.Problem{Workload: cmp.Or(o.Workload, r.Kernel, r.Name), Sizes: store.Sizes{}, Types: store.Types{}},
		Version:     store.Version{GraphHash: knobsHash(r.Knobs), Origin: file},
		Environment: store.Environment{Target: store.ImportedTarget, Device: cmp.Or(o.Device, r.Device, "unknown device")},
	}
	// Under a chosen workload name, only the file's tells unnamed devices apart.
	if o.Workload != "" {
		study.Device = cmp.Or(o.Device, r.Device, r.Name)
	}
	settings := map[string]string{}
	for setting := range strings.SplitSeq(r.Settings, ",") {
		if name, value, ok := strings.Cut(setting, "="); ok {
			settings[name] = value
		}
	}
	maps.Copy(settings, o.Set)
	for name, value := range settings {
		if size, err := strconv.ParseInt(value, 10, 64); err == nil {
			study.Sizes[name] = size
		} else {
			study.Types[name] = value
		}
	}
	return study
}

// importedTrial keeps the file's own figure as the time, and widens the samples' interval to hold it.
func importedTrial(result space.Result, detail replay.Detail) store.Trial {
	trial := store.Trial{Schedule: keyOf(result.Schedule), Status: store.OK}
	if result.Failed {
		trial.Status, trial.Message = report.StatusOf(detail.Failure), "it failed where it was measured"
		return trial
	}
	seconds := result.Metrics[space.Time]
	summary := measure.Summary{Median: seconds, Low: seconds, High: seconds, Count: 1}
	if len(detail.Samples) > 0 {
		spread := measure.Summarize(detail.Samples)
		summary.Low, summary.High, summary.Count = math.Min(spread.Low, seconds), math.Max(spread.High, seconds), spread.Count
	}
	trial.Timing = timingOf(measure.Result{Time: summary, Samples: detail.Samples})
	trial.SetMetrics(result.Metrics)
	return trial
}
