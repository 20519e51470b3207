package figure

import (
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// The hues are Okabe and Ito's, which colour-blind readers tell apart.
var (
	ink       = color.Gray{Y: 0x22}
	gridGray  = color.Gray{Y: 0xe8}
	pointGray = color.Gray{Y: 0xb0}
	blue      = color.RGBA{0x00, 0x72, 0xb2, 0xff}
	skyBlue   = color.RGBA{0x56, 0xb4, 0xe9, 0xff}
	vermilion = color.RGBA{0xd5, 0x5e, 0x00, 0xff}
)

var glyphs = map[Mark]draw.GlyphStyle{
	Faint:  {Color: pointGray, Radius: 2.2, Shape: polygon{corners: 12}},
	Ring:   {Color: skyBlue, Radius: 3, Shape: polygon{corners: 16, hollow: true}},
	Dot:    {Color: blue, Radius: 3.6, Shape: polygon{corners: 20}},
	Square: {Color: ink, Radius: 7, Shape: polygon{corners: 4, turn: math.Pi / 4, hollow: true}},
	Winner: {Color: vermilion, Radius: 8, Shape: polygon{corners: 32, hollow: true}},
	Up:     {Color: blue, Radius: 5, Shape: polygon{corners: 3, turn: math.Pi / 2}},
	Down:   {Color: vermilion, Radius: 5, Shape: polygon{corners: 3, turn: -math.Pi / 2}},
	Tick:   {Color: vermilion, Radius: 7, Shape: polygon{corners: 2, hollow: true}},
}

var lines = map[Mark]draw.LineStyle{
	Steps: {Color: blue, Width: 1.2}, Roof: {Color: ink, Width: 1.4},
	Dashes: {Color: vermilion, Width: 0.9, Dashes: []vg.Length{4, 3}}, Stem: {Color: pointGray, Width: 1}, Bar: {Color: blue, Width: 9},
}

// polygon is a regular one. With enough corners it is a circle.
type polygon struct {
	corners int
	turn    float64
	hollow  bool
}

func (p polygon) DrawGlyph(c *draw.Canvas, style draw.GlyphStyle, at vg.Point) {
	path := make(vg.Path, p.corners)
	for i := range path {
		sin, cos := math.Sincos(p.turn + 2*math.Pi*float64(i)/float64(p.corners))
		path[i] = vg.PathComp{Type: vg.LineComp, Pos: at.Add(vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}.Scale(style.Radius))}
	}
	path[0].Type = vg.MoveComp
	if path.Close(); p.hollow {
		c.SetLineStyle(draw.LineStyle{Color: style.Color, Width: 1.4})
		c.Stroke(path)
	} else {
		c.Fill(path)
	}
}

// layers is a chart's series as a plot.Plotter.
type layers []Series

func (l layers) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	place := func(point Point) vg.Point { return vg.Point{X: x(point.X), Y: y(point.Y)} }
	for _, s := range l {
		var points []vg.Point
		for i, point := range s.Points {
			if s.Mark == Steps && i > 0 {
				points = append(points, vg.Point{X: x(point.X), Y: y(s.Points[i-1].Y)})
			}
			points = append(points, place(point))
		}
		switch line, isLine := lines[s.Mark]; {
		case s.Mark == Stem || s.Mark == Bar:
			c.StrokeLines(line, slices.Collect(slices.Chunk(points, 2))...)
		case isLine:
			c.StrokeLines(line, points)
		default:
			drawVisible(c, glyphs[s.Mark], points)
		}
	}
	l.drawLabels(c, place)
}

// drawVisible leaves out points that others hide, which bounds the size of the files.
func drawVisible(c draw.Canvas, style draw.GlyphStyle, points []vg.Point) {
	const cell = 3
	taken := map[[2]int]bool{}
	for _, at := range points {
		if key := [2]int{int(at.X / cell), int(at.Y / cell)}; !taken[key] {
			taken[key] = true
			c.DrawGlyph(style, at)
		}
	}
}

// drawLabels puts each label on the first side of its point where it covers no other, or else leaves it out.
func (l layers) drawLabels(c draw.Canvas, place func(Point) vg.Point) {
	const gap, half = 10, 5
	style := lettering(9)
	var taken []vg.Rectangle
	for _, s := range l {
		for _, point := range s.Points {
			if point.Label == "" {
				continue
			}
			label, at := printable(point.Label, 48), place(point)
			wide := style.Width(label)
			offsets := []vg.Point{{X: gap}, {X: -gap - wide}, {X: -wide / 2, Y: -gap - half}, {X: -wide / 2, Y: gap + half}}
			if s.Mark == Roof {
				offsets = []vg.Point{{X: -wide, Y: gap - 1}, {X: gap, Y: -half}}
			}
			for _, offset := range offsets {
				start := at.Add(offset)
				box := vg.Rectangle{Min: vg.Point{X: start.X, Y: start.Y - half}, Max: vg.Point{X: start.X + wide, Y: start.Y + half}}
				if c.Contains(box.Min) && c.Contains(box.Max) && !slices.ContainsFunc(taken, func(other vg.Rectangle) bool { return overlap(box, other) }) {
					taken = append(taken, box)
					c.FillText(style, start, label)
					break
				}
			}
		}
	}
}

func overlap(a, b vg.Rectangle) bool {
	return a.Min.X < b.Max.X && b.Min.X < a.Max.X && a.Min.Y < b.Max.Y && b.Min.Y < a.Max.Y
}
