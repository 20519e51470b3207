package figure

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"strings"
	"time"

	"codeberg.org/go-pdf/fpdf"
	"golang.org/x/text/encoding/charmap"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
)

// pdfCanvas draws straight lines and text. The plotting library's own PDF canvas garbles "µs", dates
// its files, and embeds a whole font by way of temporary files. Every reader has Helvetica, which has the same widths.
type pdfCanvas struct {
	document      *fpdf.Fpdf
	width, height vg.Length
}

func newPDF(width, height vg.Length) *pdfCanvas {
	d := fpdf.NewCustom(&fpdf.InitType{UnitStr: "pt", Size: fpdf.SizeType{Wd: width.Points(), Ht: height.Points()}})
	epoch := time.Unix(0, 0).UTC()
	d.SetCreationDate(epoch)
	d.SetModificationDate(epoch)
	d.SetCatalogSort(true)
	d.AddPage()
	d.SetFont("Helvetica", "", 10)
	d.RawWriteStr("0 J") // lines end where they are told to
	return &pdfCanvas{d, width, height}
}

func (c *pdfCanvas) operate(format string, args ...any) {
	c.document.RawWriteStr(fmt.Sprintf(format, args...))
}

func (c *pdfCanvas) Size() (x, y vg.Length)   { return c.width, c.height }
func (c *pdfCanvas) SetLineWidth(w vg.Length) { c.operate("%.2f w", w) }
func (c *pdfCanvas) Push()                    { c.operate("q") }
func (c *pdfCanvas) Pop()                     { c.operate("Q") }
func (c *pdfCanvas) Translate(by vg.Point)    { c.operate("1 0 0 1 %.2f %.2f cm", by.X, by.Y) }
func (c *pdfCanvas) Scale(x, y float64)       { c.operate("%.4f 0 0 %.4f 0 0 cm", x, y) }
func (c *pdfCanvas) Stroke(path vg.Path)      { c.paint(path, "S") }
func (c *pdfCanvas) Fill(path vg.Path)        { c.paint(path, "f") }

func (c *pdfCanvas) Rotate(radians float64) {
	sin, cos := math.Sincos(radians)
	c.operate("%.4f %.4f %.4f %.4f 0 0 cm", cos, sin, -sin, cos)
}

func (c *pdfCanvas) SetLineDash(pattern []vg.Length, offset vg.Length) {
	c.operate("%.2f %.2f d", pattern, offset)
}

func (c *pdfCanvas) SetColor(colour color.Color) {
	r, g, b, _ := colour.RGBA()
	c.operate("%.3f %.3f %.3f rg %.3[1]f %.3f %.3f RG", float64(r)/0xffff, float64(g)/0xffff, float64(b)/0xffff)
}

func (c *pdfCanvas) paint(path vg.Path, operator string) {
	var text strings.Builder
	for _, part := range path {
		switch part.Type {
		case vg.MoveComp:
			fmt.Fprintf(&text, "%.2f %.2f m ", part.Pos.X, part.Pos.Y)
		case vg.LineComp:
			fmt.Fprintf(&text, "%.2f %.2f l ", part.Pos.X, part.Pos.Y)
		case vg.CloseComp:
			text.WriteString("h ")
		default:
			c.document.SetErrorf("a figure in PDF cannot have curves")
		}
	}
	c.document.RawWriteStr(text.String() + operator)
}

func (c *pdfCanvas) FillString(face font.Face, at vg.Point, text string) {
	var western []byte
	for _, r := range text {
		b, known := charmap.Windows1252.EncodeRune(r)
		if !known {
			b = '?'
		}
		western = append(western, b)
	}
	c.document.SetFontSize(face.Font.Size.Points())
	c.document.Text(at.X.Points(), (c.height - at.Y).Points(), string(western))
}

func (c *pdfCanvas) DrawImage(vg.Rectangle, image.Image) {
	c.document.SetErrorf("a figure in PDF cannot have images")
}
