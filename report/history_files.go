package report

import (
	"path/filepath"

	"github.com/autotune/autotune/report/change"
	"github.com/autotune/autotune/report/internal/figure"
)

// PlotHistories draws each series into dir, as the report does, and returns the paths.
func PlotHistories(all []*change.Series, dir string) (paths []string, err error) {
	w := &writer{dir: dir}
	w.drawing.SetLimit(1)
	for _, series := range all {
		for _, name := range w.addHistoryFigure(newHistory(series)) {
			paths = append(paths, filepath.Join(dir, name))
		}
	}
	return paths, w.drawing.Wait()
}

func (w *writer) addHistoryFigure(h *history) []string {
	return w.addFigure(h.ID, figure.Figure{Title: h.Name + "   " + h.Device, Charts: []*figure.Chart{h.Chart}})
}
