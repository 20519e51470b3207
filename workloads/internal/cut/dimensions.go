package cut

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

var (
	// unsettable matches what --set could not take in a name, or a terminal should not be sent.
	unsettable = regexp.MustCompile(`[,=\s\pC\x{FFFD}]+`)
	inputName  = regexp.MustCompile(`^[xw]\d+$`)
)

// dimensionName is what --set calls a dynamic dimension.
func dimensionName(of onnx.Declaration, axis int) string {
	name := of.Shape[axis].Name
	if name == "" || name == "?" {
		name = fmt.Sprintf("%.80s_%d", of.Name, axis)
	}
	if name = fmt.Sprintf("%.100s", unsettable.ReplaceAllString(name, "_")); inputName.MatchString(name) {
		return name + "_"
	}
	return name
}

// realInputs leaves out the initializers, which old models list as inputs too.
func realInputs(g *onnx.Graph) []onnx.Declaration {
	constant := map[string]bool{}
	for _, initializer := range g.Initializers {
		constant[initializer.Name] = true
	}
	return slices.DeleteFunc(slices.Clone(g.Inputs), func(input onnx.Declaration) bool { return constant[input.Name] })
}

// settle gives each dynamic dimension of the inputs its value from set.
func settle(g *onnx.Graph, set map[string]string) (map[string]int64, error) {
	dimensions := map[string]int64{}
	var missing, places []string
	for _, input := range realInputs(g) {
		for axis, dimension := range input.Shape {
			name := dimensionName(input, axis)
			if dimension.Extent >= 0 || slices.Contains(missing, name) {
				continue
			}
			text, isSet := set[name]
			n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			if !isSet {
				missing, places = append(missing, name), append(places, fmt.Sprintf("%s (axis %d of the input %q)", name, axis, input.Name))
			} else if dimensions[name] = n; err != nil || n < 0 || n > graph.MaxElements {
				return nil, fmt.Errorf("the dimension %s is set to %q; it must be a whole number from 0 to %d", name, text, int64(graph.MaxElements))
			}
		}
	}
	if len(missing) == 0 {
		return dimensions, nil
	}
	return nil, fmt.Errorf("the model leaves open %s: add --set %s=N%s", strings.Join(places, ", "), strings.Join(missing, "=N,"), misspelt(set, dimensions, missing))
}

func misspelt(set map[string]string, known map[string]int64, missing []string) string {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if _, isKnown := known[name]; !isKnown {
			return fmt.Sprintf("; it has no dimension %q%s", name, suggest.Hint(name, missing))
		}
	}
	return ""
}

// extents is the declared shape, if all of it is known.
func extents(of onnx.Declaration, dimensions map[string]int64) (shape []int64, ok bool) {
	for axis, dimension := range of.Shape {
		n, known := dimensions[dimensionName(of, axis)]
		if dimension.Extent >= 0 {
			n = dimension.Extent
		} else if !known {
			return nil, false
		}
		shape = append(shape, n)
	}
	return shape, of.HasShape
}
