package report

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/replay"
	"github.com/autotune/autotune/store"
)

// invalidities pairs statuses with T4's words for them.
var invalidities = []struct {
	status store.Status
	word   string
}{
	{"compile_error", "compile"}, {store.LoweringError, "compile"}, {store.Illegal, "constraints"},
	{"crash", "runtime"}, {"timeout", "timeout"}, {"wrong", "correctness"},
}

// StatusOf gives the status for T4's word for a failure.
func StatusOf(invalidity string) store.Status {
	for _, pair := range invalidities {
		if pair.word == invalidity {
			return pair.status
		}
	}
	return store.Unexplained
}

func invalidityOf(status store.Status) string {
	for _, pair := range invalidities {
		if pair.status == status {
			return pair.word
		}
	}
	return ""
}

// ResultOf gives a trial as a search sees it.
func ResultOf(t store.Trial) (space.Result, error) {
	schedule, err := ScheduleOf(t)
	return space.Result{Schedule: schedule, Failed: t.Status != store.OK, Metrics: t.Metrics()}, err
}

var recordingFormats = map[string]struct {
	extension string
	write     func(*replay.Recording) ([]byte, error)
}{
	"csv": {".csv", (*replay.Recording).CSV},
	"t4":  {".t4.json", (*replay.Recording).T4},
}

// ExportTrials writes every trial of each selected problem and device to a file in
// dir, as csv or t4, which `import` and `replay` read. It returns the paths.
func ExportTrials(db *store.Store, selection Selection, dir, format string) (paths []string, err error) {
	writer, known := recordingFormats[format]
	if !known {
		return nil, fmt.Errorf("unknown format %q: choose from kernels, csv, t4", format)
	}
	studies, err := selection.studies(db)
	if err != nil {
		return nil, err
	}
	for _, study := range studies {
		recording, err := recordingOf(db, study, selection.Deterministic)
		if err != nil {
			return nil, err
		}
		if len(recording.Results) == 0 {
			continue
		}
		content, err := writer.write(recording)
		name := fileStem(study) + writer.extension
		if err == nil {
			err = writeFile(dir, name, content)
		}
		if err != nil {
			return nil, err
		}
		paths = append(paths, filepath.Join(dir, name))
	}
	if len(paths) == 0 {
		return nil, errNothingToExport
	}
	return paths, nil
}

func currentTrials(db *store.Store, study store.Study, deterministic bool) (trials []store.Trial, err error) {
	for t, err := range db.Trials(study.ID) {
		if err != nil {
			return nil, err
		}
		if !t.Stale && (t.Deterministic || !deterministic) {
			trials = append(trials, t)
		}
	}
	return trials, nil
}

// recordingOf gives a knob that an older trial lacks its default value, as the compiler does.
func recordingOf(db *store.Store, study store.Study, deterministic bool) (*replay.Recording, error) {
	trials, err := currentTrials(db, study, deterministic)
	if err != nil || len(trials) == 0 {
		return &replay.Recording{}, err
	}
	baseline, err := ScheduleOf(store.Trial{Schedule: cmp.Or(study.DefaultSchedule, trials[0].Schedule)})
	if err != nil {
		return nil, err
	}
	r := &replay.Recording{Kernel: study.Workload, Settings: study.Settings(), Device: study.DeviceName(), Knobs: slices.Sorted(maps.Keys(baseline))}
	for _, t := range trials {
		result, err := ResultOf(t)
		if err != nil {
			return nil, err
		}
		complete := maps.Clone(baseline)
		maps.Copy(complete, result.Schedule)
		result.Schedule = complete
		samples, err := db.Samples(t)
		if err != nil {
			return nil, err
		}
		for i := range samples {
			samples[i] /= 1e6
		}
		r.Results = append(r.Results, result)
		r.Details = append(r.Details, replay.Detail{Failure: invalidityOf(t.Status), Samples: samples})
	}
	return r, nil
}
