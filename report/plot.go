package report

import (
	"bytes"
	"cmp"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"

	"github.com/autotune/autotune/store"
)

const (
	figureWidth, figureHeight = 11 * vg.Inch, 4.4 * vg.Inch
	titleHeight, legendHeight = vg.Length(30), vg.Length(26)
)

// The hues are Okabe and Ito's, which colour-blind readers tell apart; shapes differ as well.
var (
	ink       = color.Gray{Y: 0x22}
	gridGray  = color.Gray{Y: 0xe8}
	pointGray = color.Gray{Y: 0xb0}
	blue      = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	skyBlue   = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	vermilion = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
)

var freshLine = draw.LineStyle{Color: vermilion, Width: 0.9, Dashes: []vg.Length{4, 3}}

type series struct {
	name   string
	style  draw.GlyphStyle
	points []point
}

// figure shows time against each cost, in two panels that share their time axis.
type figure struct {
	title  string
	costs  [2]cost
	front  []point
	series []series
	// fresh is the winner's time in the final, or 0.
	fresh float64
}

func newFigure(study store.Study, s *survey, standing store.Standing) figure {
	front, tied, dominated := s.classify()
	marked := func(r *store.Result) []point {
		if r == nil {
			return nil
		}
		return []point{s.point(r.Trial)}
	}
	all := []series{
		{"dominated", draw.GlyphStyle{Color: pointGray, Radius: 2.2, Shape: draw.CircleGlyph{}}, dominated},
		{"within noise of the front", draw.GlyphStyle{Color: skyBlue, Radius: 3, Shape: outline{}}, tied},
		{"Pareto front", draw.GlyphStyle{Color: blue, Radius: 3.6, Shape: draw.CircleGlyph{}}, front},
		{"default schedule", draw.GlyphStyle{Color: ink, Radius: 5.5, Shape: outline{square: true}}, marked(standing.Default)},
		{"winner", draw.GlyphStyle{Color: vermilion, Radius: 8.5, Shape: outline{}}, marked(standing.Winner)},
	}
	f := figure{
		title: study.Workload + "   " + study.Settings() + "   " + study.DeviceLabel(), costs: s.costs, front: front,
		series: slices.DeleteFunc(all, func(s series) bool { return len(s.points) == 0 }),
	}
	if standing.Winner.Fresh {
		f.fresh = standing.Winner.Median
	}
	return f
}

// outline is a ring or a square with a line heavier than the library's.
type outline struct{ square bool }

func (o outline) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 1.4})
	corner := vg.Point{X: style.Radius, Y: style.Radius}
	path := vg.Rectangle{Min: at.Sub(corner), Max: at.Add(corner)}.Path()
	if !o.square {
		path = nil
		path.Move(vg.Point{X: at.X + style.Radius, Y: at.Y})
		path.Arc(at, style.Radius, 0, 2*math.Pi)
		path.Close()
	}
	c.Stroke(path)
}

// render gives the figure in each format, by file extension.
func (f figure) render() (map[string][]byte, error) {
	canvases := map[string]vg.CanvasWriterTo{
		".svg": vgsvg.New(figureWidth, figureHeight),
		".png": vgimg.PngCanvas{Canvas: vgimg.NewWith(vgimg.UseWH(figureWidth, figureHeight), vgimg.UseDPI(130))},
	}
	panels := [2]*plot.Plot{f.panel(0), f.panel(1)}
	files := map[string][]byte{}
	for extension, canvas := range canvases {
		f.draw(draw.New(canvas), panels)
		var content bytes.Buffer
		if _, err := canvas.WriteTo(&content); err != nil {
			return nil, err
		}
		files[extension] = content.Bytes()
	}
	return files, nil
}

func (f figure) draw(c draw.Canvas, panels [2]*plot.Plot) {
	c.SetColor(color.White)
	c.Fill(c.Path())
	title := lettering(13)
	title.YAlign = draw.YCenter
	if room, width := figureWidth-28, title.Width(f.title); width > room {
		title.Font.Size *= room / width
	}
	c.FillText(title, vg.Point{X: 14, Y: figureHeight - titleHeight/2}, f.title)
	tiles := draw.Tiles{Rows: 1, Cols: 2, PadX: 24, PadLeft: 10, PadRight: 16, PadTop: titleHeight + 4, PadBottom: legendHeight + 4}
	for i, p := range panels {
		p.Draw(tiles.At(c, i, 0))
	}
	label, at := lettering(10), vg.Point{X: 30, Y: legendHeight / 2}
	label.YAlign = draw.YCenter
	for _, s := range slices.Backward(f.series) {
		c.DrawGlyph(s.style, at)
		c.FillText(label, vg.Point{X: at.X + s.style.Radius + 5, Y: at.Y}, s.name)
		at.X += s.style.Radius + label.Width(s.name) + 32
	}
	if f.fresh > 0 {
		c.StrokeLine2(freshLine, at.X-4, at.Y, at.X+16, at.Y)
		c.FillText(label, vg.Point{X: at.X + 21, Y: at.Y}, "winner timed again: "+Time(f.fresh))
	}
}

func lettering(size vg.Length) text.Style {
	return text.Style{Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

func (f figure) panel(cost int) *plot.Plot {
	p := plot.New()
	var xs, ys []float64
	for _, s := range f.series {
		for _, pt := range s.points {
			xs, ys = append(xs, float64(pt.costs[cost])), append(ys, pt.time)
		}
	}
	if f.fresh > 0 {
		ys = append(ys, f.fresh)
	}
	var units []unit
	if f.costs[cost].bytes {
		units = byteUnits
	}
	fitAxis(xs, units).apply(&p.X, f.costs[cost].Name)
	fitAxis(ys, timeUnits).apply(&p.Y, "Time")
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.TextStyle.Font, a.Tick.Label.Font = lettering(11).Font, lettering(10).Font
		a.Padding, a.Label.Padding, a.Tick.Length = 0, 6, 4
	}
	faint := draw.LineStyle{Color: gridGray, Width: 0.6}
	p.Add(&plotter.Grid{Vertical: faint, Horizontal: faint})
	if f.fresh > 0 {
		p.Add(&plotter.Line{XYs: plotter.XYs{{X: p.X.Min, Y: f.fresh}, {X: p.X.Max, Y: f.fresh}}, LineStyle: freshLine})
	}
	p.Add(&plotter.Line{XYs: staircase(f.front, cost), StepStyle: plotter.PostStep, LineStyle: draw.LineStyle{Color: blue, Width: 1}})
	for _, s := range f.series {
		p.Add(&plotter.Scatter{XYs: thin(p, s.points, cost), GlyphStyle: s.style})
	}
	return p
}

// staircase is the least time that each amount of one cost can buy.
func staircase(front []point, cost int) (steps plotter.XYs) {
	for _, p := range slices.SortedFunc(slices.Values(front), func(a, b point) int {
		return cmp.Or(cmp.Compare(a.costs[cost], b.costs[cost]), cmp.Compare(a.time, b.time))
	}) {
		if len(steps) == 0 || p.time < steps[len(steps)-1].Y {
			steps = append(steps, plotter.XY{X: float64(p.costs[cost]), Y: p.time})
		}
	}
	return steps
}

// thin leaves out points that others hide, which bounds the size of the files.
func thin(p *plot.Plot, points []point, cost int) (kept plotter.XYs) {
	const columns, rows = 150, 100
	taken := map[[2]int]bool{}
	for _, pt := range points {
		xy := plotter.XY{X: float64(pt.costs[cost]), Y: pt.time}
		if cell := [2]int{int(p.X.Norm(xy.X) * columns), int(p.Y.Norm(xy.Y) * rows)}; !taken[cell] {
			taken[cell], kept = true, append(kept, xy)
		}
	}
	return kept
}
