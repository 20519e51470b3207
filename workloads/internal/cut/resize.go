package cut

import (
	"fmt"
	"math"
	"math/big"
	"slices"
)

// resampling maps position i of a resized axis to (i * slope + shift) / divisor in the input. Whole numbers
// keep the rounding exact, and let the bounds be proved.
type resampling struct{ slope, shift, divisor int64 }

// resize does one axis after another.
func (c *call) resize() *value {
	x, mode := c.in(0), c.choice("mode", "nearest", "linear")
	c.ignore("cubic_coeff_a", "extrapolation_value", "exclude_outside")
	if c.flag("antialias") {
		c.refuse("antialiasing is not supported")
	}
	transform, rounding := "asymmetric", "floor"
	if c.opset >= 11 {
		transform = c.choice("coordinate_transformation_mode", "half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")
		rounding = c.choice("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil")
	}
	shape, scales := c.resized()
	for axis, scale := range scales {
		if scale == nil || scale.Cmp(big.NewRat(1, 1)) == 0 {
			continue
		}
		c.need(scale.Num().BitLen() < 32 && scale.Denom().BitLen() < 32, "a less extreme scale")
		from := x
		r := c.resampling(transform, scale, x.shape[axis], shape[axis])
		x = c.compute(gather, with(x.shape, axis, shape[axis]), func(index []string) string {
			read := func(place string) string { return at(from, with(index, axis, clamp(place, from.shape[axis]))...) }
			if mode == "nearest" {
				return read(r.round(index[axis], rounding))
			}
			share := fmt.Sprintf("(%s) %% %d / %[2]d", affine(index[axis], r.slope, r.shift), r.divisor)
			below := r.round(index[axis], "floor")
			return fmt.Sprintf("%s * (1 - %s) + %s * (%[2]s)", read(below), share, read(below+" + 1"))
		})
	}
	return c.cast(x, c.in(0).dtype)
}

// resized gives the new shape, and the scale of each axis that the node lists.
func (c *call) resized() (shape []int64, scales []*big.Rat) {
	x, scalesAt := c.in(0), 1
	if c.opset >= 11 {
		if scalesAt = 2; c.has(1) {
			c.shaped(1) // a region, which the supported transforms do not use
		}
	}
	c.choice("keep_aspect_ratio_policy", "stretch")
	factors, sizes := c.attribute("scales").Floats, c.ints("", 3)
	if c.has(scalesAt) {
		factors = c.data(c.in(scalesAt)).Floats()
	}
	shape, scales = slices.Clone(x.shape), make([]*big.Rat, x.rank())
	for i, axis := range c.listedAxes(x, len(c.inputs), max(len(factors), len(sizes))) {
		if i < len(sizes) {
			shape[axis], scales[axis] = sizes[i], big.NewRat(sizes[i], max(x.shape[axis], 1))
		} else {
			shape[axis], scales[axis] = int64(math.Floor(float64(float32(float64(x.shape[axis])*factors[i])))), new(big.Rat).SetFloat64(factors[i])
		}
		c.need(scales[axis] != nil && scales[axis].Sign() > 0 && fits(shape), "positive scales")
	}
	return shape, scales
}

func (c *call) resampling(transform string, scale *big.Rat, from, to int64) resampling {
	up, down := scale.Num().Int64(), scale.Denom().Int64()
	switch {
	case transform == "asymmetric":
		return resampling{down, 0, up}
	case transform != "half_pixel" && to == 1:
		return resampling{0, 0, 1}
	case transform == "align_corners":
		// Runtimes differ on whether the last corner is that of the rounded length.
		c.need(from*up == to*down, "scales that give whole lengths, with align_corners")
		return resampling{from - 1, 0, to - 1}
	}
	return resampling{2 * down, down - up, 2 * up}
}

func (r resampling) round(index, rounding string) string {
	bias := map[string]int64{"ceil": r.divisor - 1, "round_prefer_floor": (r.divisor - 1) / 2, "round_prefer_ceil": r.divisor / 2}[rounding]
	return fmt.Sprintf("(%s) // %d", affine(index, r.slope, r.shift+bias), r.divisor)
}
