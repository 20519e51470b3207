package figure

import (
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"io"
)

// palette holds every blend of an ink with the paper that smooth edges need.
var palette = func() color.Palette {
	p := color.Palette{color.White}
	const steps = 40
	for _, full := range []color.Color{color.Black, blue, skyBlue, vermilion} {
		r, g, b, _ := full.RGBA()
		for step := uint32(steps); step > 0; step-- {
			blend := func(channel uint32) uint8 { return uint8((channel>>8*step + 0xff*(steps-step)) / steps) }
			p = append(p, color.RGBA{blend(r), blend(g), blend(b), 0xff})
		}
	}
	return p
}()

// writePNG uses a palette, which makes the file several times quicker to write, and smaller.
func writePNG(w io.Writer, full *image.RGBA) error {
	const paper = 0xffffffff
	indexed, nearest := image.NewPaletted(full.Rect, palette), map[uint32]uint8{}
	for i := range indexed.Pix {
		channels := full.Pix[4*i:][:4]
		if pixel := binary.LittleEndian.Uint32(channels); pixel != paper {
			index, known := nearest[pixel]
			if !known {
				index = uint8(palette.Index(color.RGBA{channels[0], channels[1], channels[2], channels[3]}))
				nearest[pixel] = index
			}
			indexed.Pix[i] = index
		}
	}
	return (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(w, indexed)
}
