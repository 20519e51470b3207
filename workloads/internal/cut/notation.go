package cut

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// names gives stem0, stem1 and so on.
func names(stem string, n int) []string {
	all := make([]string, n)
	for i := range all {
		all[i] = fmt.Sprint(stem, i)
	}
	return all
}

// over spells compute or a reduce_ function of the language. The indices are named after stem.
func over(function, stem string, shape []int64, body func(index []string) string) string {
	index := names(stem, len(shape))
	return fmt.Sprintf("%s(%s, %s: %s)", function, list(shape), strings.TrimSpace("lambda "+strings.Join(index, ", ")), body(index))
}

func (c *call) compute(kind class, shape []int64, body func(index []string) string) *value {
	return c.emit(kind, "%s", over("compute", "i", shape, body))
}

// at spells an element of v.
func at(v *value, index ...string) string {
	if len(index) == 0 {
		return v.String() + "[()]"
	}
	return v.String() + "[" + strings.Join(index, ", ") + "]"
}

// affine spells index * scale + offset.
func affine(index string, scale, offset int64) string {
	if scale != 1 {
		index = fmt.Sprintf("%s * %d", index, scale)
	}
	switch {
	case offset > 0:
		return fmt.Sprintf("%s + %d", index, offset)
	case offset < 0:
		return fmt.Sprintf("%s - %d", index, -offset)
	}
	return index
}

// with is a copy of list with one element replaced.
func with[T any](list []T, i int, element T) []T {
	list = slices.Clone(list)
	list[i] = element
	return list
}

// span lists the axes from first up to end.
func span(first, end int) []int {
	var axes []int
	for axis := first; axis < end; axis++ {
		axes = append(axes, axis)
	}
	return axes
}

func ones(n int) []int64 { return slices.Repeat([]int64{1}, n) }

func axisList(axes []int) string { return strings.ReplaceAll(fmt.Sprint(axes), " ", ", ") }

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func decimal(n int64) string { return strconv.FormatInt(n, 10) }
