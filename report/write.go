package report

import (
	"cmp"
	"errors"
	"fmt"
	"html/template"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/autotune/autotune/report/internal/figure"
	"github.com/autotune/autotune/store"
)

// These bound the time that a report takes, and the size of its page.
const (
	// mostPlotted problems get files of their own, and as many histories and devices. Of very many problems, fewer do.
	leastPlotted, mostPlotted, plottedTimesAll = 8, 40, 8000
	// The problems share the page's trials and sources equally.
	pageTrials, pageSources, pageSourceBytes = 100_000, 5000, 16 << 20
	leastTrials, mostTrials                  = 40, 5000
	// mostAtOnce problems are in memory together.
	mostAtOnce = 4
)

// Write puts the report on the selected problems into dir: an index.html that needs no other
// file, and beside it figures as SVG, PNG and PDF, and tables as CSV. It returns the page's path.
func Write(db *store.Store, selection Selection, dir string) (string, error) {
	studies, err := selection.studies(db)
	if err != nil {
		return "", err
	}
	histories, err := historiesOf(db, selection)
	if err != nil {
		return "", err
	}
	if len(studies)+len(histories) == 0 {
		return "", errors.New("nothing to report, as the database has no trials: run `autotune tune` first")
	}
	w := &writer{db: db, selection: selection, dir: dir, details: map[string]template.JS{}, sheets: newSheets()}
	w.drawing.SetLimit(runtime.GOMAXPROCS(0))
	err = w.write(studies, histories)
	return filepath.Join(dir, pageName), cmp.Or(err, w.drawing.Wait())
}

type writer struct {
	db        *store.Store
	selection Selection
	dir       string
	drawing   errgroup.Group
	overview  overview
	details   map[string]template.JS
	sheets    sheets
}

func (w *writer) write(studies []store.Study, histories []*history) error {
	limits, err := limitsOf(w.db, studies)
	if err != nil {
		return err
	}
	n := max(len(studies), 1)
	allowed := allowance{trials: min(max(pageTrials/n, leastTrials), mostTrials), sources: max(pageSources/n, 2), sourceBytes: pageSourceBytes / n}
	plotted := w.toPlot(studies)
	// Problems are read a few at a time, and added in their order.
	for some := range slices.Chunk(studies, min(runtime.GOMAXPROCS(0), mostAtOnce)) {
		parts := make([]part, len(some))
		var reading errgroup.Group
		for i, study := range some {
			reading.Go(func() (err error) {
				if parts[i], err = w.read(study, limits[study.ID], allowed, plotted[study.ID]); err != nil {
					return fmt.Errorf("%s: %w", study.Label(), err)
				}
				return nil
			})
		}
		if err := reading.Wait(); err != nil {
			return err
		}
		for _, p := range parts {
			w.overview.Problems, w.details[p.id] = append(w.overview.Problems, p.row), p.data
			w.sheets.addProblem(p.problem)
		}
	}
	w.addComparisons(histories)
	for _, s := range w.sheets.all() {
		if len(s.rows) > 1 {
			w.overview.Files = append(w.overview.Files, w.addSheet(s))
		}
	}
	page, err := renderPage(w.overview, w.details)
	if err != nil {
		return err
	}
	return writeFile(w.dir, pageName, page)
}

func (w *writer) toPlot(studies []store.Study) map[int64]bool {
	latest := slices.SortedStableFunc(slices.Values(studies), func(a, b store.Study) int { return cmp.Compare(b.LastRunID, a.LastRunID) })
	plotted, n := map[int64]bool{}, min(max(plottedTimesAll/max(len(studies), 1), leastPlotted), mostPlotted)
	for _, study := range latest[:min(len(latest), n)] {
		plotted[study.ID] = true
	}
	if len(studies) > n && w.selection.Notify != nil {
		w.selection.Notify(fmt.Sprintf("the page has all %d problems, and the %d tuned last have files beside it; to get another's, name it or use --set",
			len(studies), n))
	}
	return plotted
}

// part is a problem with its row in the page's first table, and the data of its own view.
type part struct {
	*problem
	row  *summary
	data template.JS
}

// read also writes the problem's files, if it is to have any.
func (w *writer) read(study store.Study, limits *store.Limits, allowed allowance, plotted bool) (part, error) {
	p, err := readProblem(w.db, study, w.selection.Deterministic, limits, allowed)
	if err != nil {
		return part{}, err
	}
	d, err := p.detail(w.db)
	if err != nil {
		return part{}, err
	}
	if plotted && len(p.shown) > 0 {
		d.Files = slices.Concat(w.addFigure(p.id, p.paretoFigure()), w.addFigure(p.id+"-search", p.searchFigure()), []string{w.addSheet(p.trialSheet())})
	}
	row := p.summary()
	row.plotted = plotted
	data, err := embedded(d)
	return part{p, row, data}, err
}

// addComparisons adds what spans problems or commits.
func (w *writer) addComparisons(histories []*history) {
	o := &w.overview
	plotted := slices.DeleteFunc(slices.Clone(o.Problems), func(s *summary) bool { return !s.plotted })
	o.Files = slices.Concat(w.addFigure("speedup", speedupFigure(plotted)), w.addFigure("registerization", registerizationFigure(plotted)))
	o.Rooflines, o.Histories = rooflinesOf(o.Problems), histories
	for _, r := range o.Rooflines[:min(len(o.Rooflines), mostPlotted)] {
		r.Files = w.addFigure(r.name, figure.Figure{Title: "Roofline   " + r.Device, Charts: r.Charts})
	}
	for i, h := range histories {
		if w.sheets.addHistory(h); i < mostPlotted {
			h.Files = w.addHistoryFigure(h)
		}
	}
}

// addFigure draws in the background, and gives the names of the files: none if the figure is empty.
func (w *writer) addFigure(stem string, f figure.Figure) (names []string) {
	if f.Charts = slices.DeleteFunc(slices.Clone(f.Charts), func(c *figure.Chart) bool { return c == nil || len(c.Series) == 0 }); len(f.Charts) == 0 {
		return nil
	}
	w.drawing.Go(func() error {
		files, err := f.Render()
		for _, extension := range figure.Extensions {
			if err == nil {
				err = writeFile(w.dir, stem+extension, files[extension])
			}
		}
		return err
	})
	for _, extension := range figure.Extensions {
		names = append(names, stem+extension)
	}
	return names
}

func (w *writer) addSheet(s *sheet) (name string) {
	w.drawing.Go(func() error { return s.write(w.dir) })
	return s.name
}
