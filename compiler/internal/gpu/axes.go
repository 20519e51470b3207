package gpu

import (
	"strings"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// axes is a set of hardware axes.
type axes uint8

const (
	blockAxes  axes = 1<<ir.BlockX | 1<<ir.BlockY | 1<<ir.BlockZ
	threadAxes axes = 1<<ir.ThreadX | 1<<ir.ThreadY | 1<<ir.ThreadZ
	allAxes         = blockAxes | threadAxes
)

// perAxis holds one value for each hardware axis.
type perAxis[T any] [ir.ThreadZ + 1]T

func only(a ir.Axis) axes { return 1 << a }

func (s axes) has(a ir.Axis) bool { return s&only(a) != 0 }

// each yields the members of s: block axes first, and x before y before z.
func (s axes) each(yield func(ir.Axis) bool) {
	for a := ir.BlockX; a <= ir.ThreadZ; a++ {
		if s.has(a) && !yield(a) {
			return
		}
	}
}

func (s axes) String() string {
	var names []string
	for a := range s.each {
		names = append(names, a.String())
	}
	return strings.Join(names, ", ")
}

// hardwareAxes is the set of axes whose indices are vars.
func hardwareAxes(vars []*ir.Var) axes {
	var set axes
	for _, v := range vars {
		set |= only(v.Axis)
	}
	return set
}

// wideAxes is the set of axes on which l may have more than one block or thread.
func wideAxes(l *ir.Launch) axes {
	var set axes
	for a := range allAxes.each {
		if !l.Extent(a).IsInt(1) {
			set |= only(a)
		}
	}
	return set
}
