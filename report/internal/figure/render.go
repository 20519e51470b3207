package figure

import (
	"bytes"
	"image"
	"image/color"
	"slices"
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgimg"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	width, leastHeight        = 11 * vg.Inch, 4.4 * vg.Inch
	titleHeight, legendHeight = vg.Length(32), vg.Length(26)
	rowHeight                 = vg.Length(16)
	dotsPerInch               = 130
)

// Extensions lists the formats that Render gives.
var Extensions = []string{".svg", ".png", ".pdf"}

// Render gives the figure in each format, by file extension.
func (f Figure) Render() (map[string][]byte, error) {
	height := leastHeight
	var plots []*plot.Plot
	for _, chart := range f.Charts {
		plots = append(plots, chart.plot())
		height = max(height, 120+rowHeight*vg.Length(len(chart.Y.Labels)))
	}
	var svg, bitmap, pdf bytes.Buffer
	vector, raster, paper := vgsvg.New(width, height), vgimg.NewWith(vgimg.UseWH(width, height), vgimg.UseDPI(dotsPerInch)), newPDF(width, height)
	for _, canvas := range []vg.CanvasSizer{vector, raster, paper} {
		f.draw(draw.New(canvas), plots)
	}
	_, err := vector.WriteTo(&svg)
	if err == nil {
		err = writePNG(&bitmap, raster.Image().(*image.RGBA))
	}
	if err == nil {
		err = paper.document.Output(&pdf)
	}
	return map[string][]byte{".svg": svg.Bytes(), ".png": bitmap.Bytes(), ".pdf": pdf.Bytes()}, err
}

func (f Figure) draw(c draw.Canvas, plots []*plot.Plot) {
	if _, blank := c.Canvas.(*vgimg.Canvas); !blank {
		c.SetColor(color.White)
		c.Fill(c.Path())
	}
	style, title := lettering(13), printable(f.Title, 200)
	if room, needed := width-28, style.Width(title); needed > room {
		style.Font.Size *= room / needed
	}
	c.FillText(style, vg.Point{X: 14, Y: c.Max.Y - titleHeight/2}, title)
	tiles := draw.Tiles{Rows: 1, Cols: len(plots), PadX: 24, PadLeft: 10, PadRight: 16, PadTop: titleHeight, PadBottom: legendHeight + 4}
	for i, p := range plots {
		p.Draw(tiles.At(c, i, 0))
	}
	f.drawLegend(c)
}

func (f Figure) drawLegend(c draw.Canvas) {
	label, at := lettering(10), vg.Point{X: 30, Y: legendHeight / 2}
	listed := map[string]bool{"": true}
	for _, chart := range f.Charts {
		for _, s := range slices.Backward(chart.Series) {
			if listed[s.Name] {
				continue
			}
			listed[s.Name] = true
			if line, isLine := lines[s.Mark]; isLine {
				c.StrokeLine2(line, at.X-9, at.Y, at.X+9, at.Y)
			} else {
				c.DrawGlyph(glyphs[s.Mark], at)
			}
			c.FillText(label, vg.Point{X: at.X + 13, Y: at.Y}, s.Name)
			at.X += label.Width(s.Name) + 42
		}
	}
}

func lettering(size vg.Length) text.Style {
	return text.Style{
		Color: ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, YAlign: draw.YCenter, Handler: plot.DefaultTextHandler,
	}
}

// printable keeps a user's text to one line of at most n characters, all of which XML allows.
func printable(text string, n int) string {
	runes := []rune(strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return '?'
		}
		return r
	}, text))
	if len(runes) > n {
		runes = append(runes[:n-1], '…')
	}
	return string(runes)
}

func (c *Chart) plot() *plot.Plot {
	p := plot.New()
	var xs, ys []float64
	for _, s := range c.Series {
		for _, point := range s.Points {
			if xs, ys = append(xs, point.X), append(ys, point.Y); s.Mark == Bar {
				xs = append(xs, max(1.2*point.X, 1)) // room for its label
			}
		}
	}
	c.X.fit(xs).apply(&p.X)
	vertical := c.Y.fit(ys)
	vertical.listed = true
	vertical.apply(&p.Y)
	p.Title.Text, p.Title.TextStyle.Font, p.Title.Padding = printable(c.Title, 90), lettering(11).Font, 6
	for _, a := range []*plot.Axis{&p.X, &p.Y} {
		a.Label.Text = printable(a.Label.Text, 70)
		a.Label.TextStyle.Font, a.Tick.Label.Font = lettering(11).Font, lettering(10).Font
		a.Padding, a.Label.Padding, a.Tick.Length = 0, 6, 4
	}
	faint := draw.LineStyle{Color: gridGray, Width: 0.6}
	p.Add(&plotter.Grid{Vertical: faint, Horizontal: faint}, layers(c.Series))
	return p
}
