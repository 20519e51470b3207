// Package figure describes charts, and draws them as SVG, PNG and PDF. The page's
// script draws the same descriptions, so a chart is worked out in one place.
package figure

import "github.com/autotune/autotune/report/internal/units"

// A Figure is charts side by side, under one title.
type Figure struct {
	Title  string
	Charts []*Chart
}

// A Chart is series on two axes. Later series are drawn over earlier ones.
type Chart struct {
	Title  string   `json:"title"`
	X      Axis     `json:"x"`
	Y      Axis     `json:"y"`
	Series []Series `json:"series"`
}

// An Axis fits itself to the data.
type Axis struct {
	Name string     `json:"name"`
	Unit units.Unit `json:"unit"`
	// Scale is left empty to let the range of the data decide.
	Scale Scale `json:"scale,omitempty"`
	// Labels name the places 0, 1, 2 and so on, of an axis that has no quantity.
	Labels []string `json:"labels,omitempty"`
}

// Scale is how an axis spaces its values.
type Scale string

// The scales.
const (
	Linear      Scale = "linear"
	Logarithmic Scale = "log"
)

// A Series is points that are drawn alike. One without a Name is left out of the legend.
type Series struct {
	Name   string  `json:"name"`
	Mark   Mark    `json:"mark"`
	Points []Point `json:"points"`
}

// A Point may have a Label beside it, where there is room. On the page, hovering shows its Tip, and a click goes to its Link.
type Point struct {
	X     float64 `json:"x"`
	Y     float64 `json:"y"`
	Label string  `json:"label,omitempty"`
	Tip   string  `json:"tip,omitempty"`
	Link  string  `json:"link,omitempty"`
}

// A Mark is a way to draw a series. No two differ in colour alone.
type Mark string

// The marks.
const (
	Faint  Mark = "faint"
	Ring   Mark = "ring"
	Dot    Mark = "dot"
	Square Mark = "square"
	Winner Mark = "winner"
	Up     Mark = "up"
	Down   Mark = "down"
	Tick   Mark = "tick"
	Steps  Mark = "steps"
	Dashes Mark = "dashes"
	Roof   Mark = "roof"
	Stem   Mark = "stem" // a line from each even point to the next
	Bar    Mark = "bar"  // a thick Stem, only in files
)

// Add appends a series, unless it has no points.
func (c *Chart) Add(name string, mark Mark, points ...Point) {
	if len(points) > 0 {
		c.Series = append(c.Series, Series{name, mark, points})
	}
}
