package tuner

import (
	"math"
	"sort"
	"strconv"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// inferSettings works out, from the user's tensors, the sizes and types that are
// not set. Where files disagree the first wins, and conforming the rest says so.
func inferSettings(g *graph.Graph, set map[string]string, files map[string]*tensor.Tensor) map[string]string {
	known, inferred := map[string]int64{}, inferTypes(g, set, files)
	for _, size := range g.Sizes() {
		if _, ok := set[size.Name]; ok {
			known[size.Name] = size.Value
		}
	}
	// An extent that is a bare size says the most, so those go first.
	for _, bareOnly := range []bool{true, false, false} {
		for _, input := range g.Inputs() {
			file := files[input.Name()]
			if file == nil || len(file.Shape) != len(input.Shape()) {
				continue
			}
			for axis, extent := range input.Shape() {
				if bareOnly && extent.Kind != graph.SizeRef {
					continue
				}
				if name, value, ok := solve(g, extent, file.Shape[axis], known); ok {
					known[name], inferred[name] = value, strconv.FormatInt(value, 10)
				}
			}
		}
	}
	return inferred
}

// inferTypes sets a type parameter if the files for all inputs of its type hold one other type.
func inferTypes(g *graph.Graph, set map[string]string, files map[string]*tensor.Tensor) map[string]string {
	inferred := map[string]string{}
	for name, current := range g.Types() {
		found := map[graph.DType]bool{}
		for _, input := range g.Inputs() {
			if file := files[input.Name()]; file != nil && input.Type() == current && !input.IsScalar() {
				found[file.Type] = true
			}
		}
		for other := range found {
			// NumPy has no bf16, so its f32 files stand for it.
			standsIn := current == graph.BF16 && other == graph.F32
			if set[name] == "" && len(found) == 1 && other.IsFloat() == current.IsFloat() && !standsIn {
				inferred[name] = other.String()
			}
		}
	}
	return inferred
}

// solve finds the least value of an extent's one unknown size that makes it equal want.
func solve(g *graph.Graph, extent *graph.Expr, want int64, known map[string]int64) (name string, value int64, ok bool) {
	unknown := map[string]bool{}
	at := func(guess int) int64 {
		return evalExtent(g, extent, func(size string) int64 {
			if value, ok := known[size]; ok {
				return value
			}
			name, unknown[size] = size, true
			return int64(guess)
		})
	}
	if at(0); len(unknown) != 1 {
		return "", 0, false
	}
	least := sort.Search(1<<40, func(guess int) bool { return at(guess) >= want })
	return name, int64(least), at(least) == want
}

// evalExtent gives the greatest integer for an extent that overflows.
func evalExtent(g *graph.Graph, extent *graph.Expr, size func(name string) int64) int64 {
	var substitute func(e *graph.Expr) *graph.Expr
	substitute = func(e *graph.Expr) *graph.Expr {
		if e.Kind == graph.SizeRef {
			return &graph.Expr{Kind: graph.Const, Type: e.Type, Int: size(e.Name)}
		}
		copied := *e
		copied.Args = nil
		for _, arg := range e.Args {
			copied.Args = append(copied.Args, substitute(arg))
		}
		return &copied
	}
	if value, ok := g.Constant(substitute(extent)); ok {
		return value.Int
	}
	return math.MaxInt64
}
