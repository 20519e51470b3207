package report

import (
	"bytes"
	_ "embed"
	"errors"
	"html/template"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/store"
)

//go:embed page.html
var pageText string

var page = template.Must(template.New("page").Funcs(template.FuncMap{
	"time": Time, "interval": Interval, "schedule": scheduleText,
	"settings": func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) },
}).Parse(pageText))

// section is the part of the page about one problem and device.
type section struct {
	Name       string // of its anchor and its plots
	Study      store.Study
	Survey     *survey
	Failures   []*failures
	Winner     *Winner
	Provenance Provenance
	Source     string
	Commands   []string
	Costs      [2]cost
	Front      []frontRow
	Finalists  []finalistRow
	Fastest    []store.Trial // of imported results, which have no plot
}

type frontRow struct {
	Trial store.Trial
	Costs [2]string
	Note  string
}

type finalistRow struct {
	Result store.Result
	Note   string
}

// Write draws the selected problems' Pareto fronts into dir, as SVG and PNG, and
// puts an index.html beside them. It returns the page's path.
func Write(db *store.Store, selection Selection, dir string) (string, error) {
	studies, err := selection.studies(db)
	if err != nil {
		return "", err
	}
	if len(studies) == 0 {
		return "", errors.New("nothing to report, as the database has no trials: run `autotune tune` first")
	}
	var sections []*section
	for _, study := range studies {
		s, err := writeSection(db, study, selection.Deterministic, dir)
		if err != nil {
			return "", err
		}
		sections = append(sections, s)
	}
	var html bytes.Buffer
	if err := page.Execute(&html, sections); err != nil {
		return "", err
	}
	return filepath.Join(dir, "index.html"), writeFile(dir, "index.html", html.Bytes())
}

func writeSection(db *store.Store, study store.Study, deterministic bool, dir string) (*section, error) {
	standing, err := db.Standing(study, deterministic)
	if err != nil {
		return nil, err
	}
	found, err := surveyStudy(db, study, deterministic)
	if err != nil {
		return nil, err
	}
	s := &section{Name: fileStem(study), Study: study, Survey: found, Failures: found.failures, Costs: found.costs}
	if s.Winner, err = NewWinner(db, study, standing, deterministic); s.Winner == nil {
		return s, err
	}
	if study.IsImported() {
		const shown = 10
		s.Fastest, err = db.Digest(study.ID, false, shown)
		s.Fastest = slices.DeleteFunc(s.Fastest[:min(shown, len(s.Fastest))], func(t store.Trial) bool { return t.Status != store.OK })
		return s, err
	}
	plots, err := newFigure(study, found, standing).render()
	if err != nil {
		return nil, err
	}
	found.points = nil
	for extension, content := range plots {
		if err := writeFile(dir, s.Name+extension, content); err != nil {
			return nil, err
		}
	}
	s.fillTables(standing)
	source, err := db.Source(s.Winner.trial.SourceHash)
	if err != nil {
		return nil, err
	}
	s.Source, s.Commands = source.Text, reproduce(s.Winner)
	s.Provenance, err = provenanceOf(db, s.Winner)
	return s, err
}

func (s *section) fillTables(standing store.Standing) {
	roles := func(matches func(store.Trial) bool) (notes []string) {
		if matches(standing.Winner.Trial) {
			notes = append(notes, "winner")
		}
		if standing.Default != nil && matches(standing.Default.Trial) {
			notes = append(notes, "default")
		}
		return notes
	}
	for _, t := range s.Survey.front {
		notes := roles(func(other store.Trial) bool { return other.Original() == t.Original() })
		row := frontRow{Trial: t, Note: strings.Join(notes, ", ")}
		for i, amount := range s.Survey.point(t).costs {
			if row.Costs[i] = strconv.FormatInt(amount, 10); s.Costs[i].bytes {
				row.Costs[i] = Bytes(amount)
			}
		}
		s.Front = append(s.Front, row)
	}
	for _, r := range standing.Finalists {
		notes := roles(func(other store.Trial) bool { return other.ID == r.Trial.ID })
		if !slices.Contains(notes, "winner") && r.Ties(*standing.Winner) {
			notes = append(notes, "tie")
		}
		s.Finalists = append(s.Finalists, finalistRow{Result: r, Note: strings.Join(notes, ", ")})
	}
}

// reproduce gives the commands that print the winner's source and that time it again.
func reproduce(w *Winner) []string {
	workload := []string{w.study.Origin}
	if strings.HasPrefix(w.study.Origin, "-") {
		workload[0] = "./" + workload[0]
	}
	if settings := w.Settings(); settings != "" {
		workload = append(workload, "--set", settings)
	}
	device := []string{"--device", "cuda"}
	threads := []string{}
	if !w.IsCUDA() {
		device[1], threads = "cpu", []string{"--threads", strconv.Itoa(w.Threads)}
	}
	compile := slices.Concat([]string{"autotune", "compile"}, workload, threads,
		[]string{"--target", w.Target, "--schedule", w.Schedule.String(), "--emit", "source"})
	tune := slices.Concat([]string{"autotune", "tune"}, workload, device, threads, []string{"--cache", w.Cache, "--db", "again.db"})
	for setting := range strings.SplitSeq(w.Schedule.String(), ",") {
		tune = append(tune, "--knob", setting)
	}
	return []string{ShellCommand(compile...), ShellCommand(tune...)}
}

func scheduleText(t store.Trial) (string, error) {
	schedule, err := ScheduleOf(t)
	return schedule.String(), err
}
