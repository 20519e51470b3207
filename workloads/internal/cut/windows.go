package cut

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/tensor"
)

var windowOperators = map[string]func(*call) *value{
	"Conv": (*call).convolution, "ConvTranspose": (*call).transposedConvolution,
	"MaxPool": (*call).maxPool, "AveragePool": (*call).averagePool,
	"GlobalMaxPool":     func(c *call) *value { return c.fold(c.in(0), "max", span(2, c.in(0).rank())) },
	"GlobalAveragePool": func(c *call) *value { return c.fold(c.in(0), "mean", span(2, c.in(0).rank())) },
}

// window slides along the axes after batch and channel. Each list has a number for each of them.
type window struct {
	kernel, strides, dilations []int64
	before, after              []int64 // the padding that the node asks for
	beyond                     []int64 // the padding that the last position needs, no less than after
	positions                  []int64
}

// perAxis is an attribute with n numbers, none less than its default.
func (c *call) perAxis(name string, n int, fallback int64) []int64 {
	given := c.attribute(name).Ints
	if len(given) == 0 {
		return slices.Repeat([]int64{fallback}, n)
	}
	c.need(len(given) == n && slices.Min(given) >= fallback && slices.Max(given) < 1<<31, name+" that suit its axes")
	return slices.Clone(given)
}

func (c *call) newWindow(x *value, kernel []int64) window {
	n := x.rank() - 2
	c.ignore("kernel_shape")
	c.need(len(kernel) == n && slices.Min(kernel) > 0, "a kernel that suits its axes")
	pads := c.perAxis("pads", 2*n, 0)
	return window{kernel: kernel, strides: c.perAxis("strides", n, 1), dilations: c.perAxis("dilations", n, 1), before: pads[:n], after: pads[n:]}
}

func (w window) reach(i int) int64 { return (w.kernel[i]-1)*w.dilations[i] + 1 }

func (c *call) autoPad() string {
	return c.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
}

// share splits the padding of one axis between its ends.
func (w window) share(i int, total int64, mode string) {
	if w.before[i] = total >> 1; mode != "SAME_UPPER" {
		w.before[i] = total - total>>1
	}
	w.after[i] = total - w.before[i]
}

func (c *call) slide(x *value, kernel []int64) window {
	w, mode, roundUp := c.newWindow(x, kernel), c.autoPad(), c.flag("ceil_mode")
	for i, extent := range x.shape[2:] {
		stride := w.strides[i]
		if strings.HasPrefix(mode, "SAME") {
			w.share(i, max((ceilDiv(extent, stride)-1)*stride+w.reach(i)-extent, 0), mode)
		}
		room := extent + w.before[i] + w.after[i] - w.reach(i)
		last := room / stride
		if roundUp && mode == "NOTSET" {
			last = min(ceilDiv(room, stride), (extent+w.before[i]-1)/stride)
		}
		c.need(last >= 0 && (room >= 0 || roundUp), "an input no smaller than its kernel")
		w.positions, w.beyond = append(w.positions, last+1), append(w.beyond, w.after[i]+max(last*stride-room, 0))
	}
	return w
}

// places spells where a position's tap lies in the padded input.
func (w window) places(position, tap []string) []string {
	places := make([]string, len(tap))
	for i := range places {
		places[i] = affine(position[i], w.strides[i], 0) + " + " + affine(tap[i], w.dilations[i], 0)
	}
	return places
}

func (c *call) convolution() *value {
	x, weights, groups := c.ranked(0, 3), c.ranked(1, 3), c.int("group", 1)
	filters, depth := weights.shape[0], weights.shape[1]
	c.need(groups > 0 && filters%groups == 0 && filters > 0 && x.shape[1] == depth*groups, "weights that suit its channels")
	w := c.slide(x, weights.shape[2:])
	padded := c.pad(x, w.before, w.after, "0")
	return c.biased(c.compute(product, slices.Concat([]int64{x.shape[0], filters}, w.positions), func(index []string) string {
		return over("reduce_sum", "r", weights.shape[1:], func(r []string) string {
			channel := channelOf(index[1], r[0], groups, filters/groups, depth)
			return at(padded, slices.Concat([]string{index[0], channel}, w.places(index[2:], r[1:]))...) + " * " + at(weights, slices.Concat(index[1:2], r)...)
		})
	}))
}

// channelOf spells the input channel that is number r within a filter's group.
func channelOf(filter, r string, groups, filtersPerGroup, channelsPerGroup int64) string {
	if groups == 1 {
		return r
	}
	if filtersPerGroup > 1 {
		filter += " // " + decimal(filtersPerGroup)
	}
	return affine(filter, channelsPerGroup, 0) + " + " + r
}

func (c *call) biased(y *value) *value {
	if !c.has(2) {
		return y
	}
	return c.emit(pointwise, "%v + %v", y, c.perChannel(c.in(2), y))
}

// transposedConvolution is a convolution of the input spread out with zeros.
func (c *call) transposedConvolution() *value {
	x, weights, groups := c.ranked(0, 3), c.ranked(1, 3), c.int("group", 1)
	c.need(groups > 0 && x.shape[1]%groups == 0 && x.shape[1] == weights.shape[0], "weights that suit its channels")
	w, depth, filters := c.spread(x, weights.shape[2:]), x.shape[1]/groups, weights.shape[1]
	return c.biased(c.compute(product, slices.Concat([]int64{x.shape[0], filters * groups}, w.positions), func(index []string) string {
		return over("reduce_sum", "r", slices.Concat([]int64{depth}, w.kernel), func(r []string) string {
			channel, filter := channelOf(index[1], r[0], groups, filters, depth), index[1]
			if groups > 1 {
				filter += " % " + decimal(filters)
			}
			var tests, places []string
			for i, extent := range x.shape[2:] {
				spread := fmt.Sprintf("(%s - %s)", affine(index[i+2], 1, w.before[i]), affine(r[i+1], w.dilations[i], 0))
				tests = append(tests, fmt.Sprintf("(%s >= 0) & (%[1]s < %d) & (%[1]s %% %[3]d == 0)", spread, extent*w.strides[i], w.strides[i]))
				places = append(places, spread+" // "+decimal(w.strides[i]))
			}
			element := at(x, slices.Concat([]string{index[0], channel}, places)...)
			return fmt.Sprintf("where(%s, %s, 0) * %s", strings.Join(tests, " & "), element, at(weights, slices.Concat([]string{channel, filter}, r[1:])...))
		})
	}))
}

func (c *call) spread(x *value, kernel []int64) window {
	w, mode := c.newWindow(x, kernel), c.autoPad()
	extra, wanted := c.perAxis("output_padding", len(kernel), 0), c.perAxis("output_shape", len(kernel), 0)
	for i, extent := range x.shape[2:] {
		full := (extent-1)*w.strides[i] + w.reach(i) + extra[i]
		if wanted[i] == 0 && strings.HasPrefix(mode, "SAME") {
			wanted[i] = extent * w.strides[i]
		}
		if wanted[i] > 0 {
			w.share(i, max(full-wanted[i], 0), mode)
		} else {
			wanted[i] = full - w.before[i] - w.after[i]
		}
	}
	w.positions = wanted
	return w
}

func (c *call) pool(function string, padded *value, w window) *value {
	return c.compute(reduction, slices.Concat(padded.shape[:2], w.positions), func(index []string) string {
		return over(function, "r", w.kernel, func(r []string) string {
			return at(padded, slices.Concat(index[:2], w.places(index[2:], r))...)
		})
	})
}

func (c *call) maxPool() *value {
	c.ignore("storage_order")
	x, least := c.ranked(0, 3), "-inf"
	if !x.dtype.IsFloat() {
		lo, _ := tensor.Limits(x.dtype)
		least = decimal(lo)
	}
	w := c.slide(x, c.attribute("kernel_shape").Ints)
	return c.pool("reduce_max", c.pad(x, w.before, w.beyond, least), w)
}

// averagePool divides by the number of taps that count, which near an edge is a constant for each position.
func (c *call) averagePool() *value {
	x := c.ranked(0, 3)
	w := c.slide(x, c.attribute("kernel_shape").Ints)
	padded := c.pad(x, w.before, w.beyond, "0")
	sums, withPadding := c.pool("reduce_sum", padded, w), c.flag("count_include_pad")
	if padded == x || withPadding && slices.Equal(w.after, w.beyond) {
		return c.emit(pointwise, "%v / %d", sums, tensor.Count(w.kernel))
	}
	counted := slices.Concat(ones(2), x.shape[2:])
	for i := range w.kernel {
		if withPadding {
			counted[i+2] += w.before[i] + w.after[i]
			w.before[i], w.beyond[i] = 0, w.beyond[i]-w.after[i]
		}
	}
	counts := c.pool("reduce_sum", c.pad(c.filled(counted, "1", x.dtype), w.before, w.beyond, "0"), w)
	return c.emit(pointwise, "%v / %v", sums, counts).within(counts, 1, tensor.Count(w.kernel)+1)
}
