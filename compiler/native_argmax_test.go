package compiler_test

import (
	"fmt"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/workloads"
)

// argmaxCases take logarithms of a tile's rows together, with the terms stored and, as in a schedule of a plainer tier, without.
func argmaxCases(t *testing.T, target compiler.Target) (cases []nativeCase) {
	const source = `n = size("n", 10)
x = input("x", f32, [301, n])
z = x - x.max(axis=1, keepdims=True)
s = z - log(exp(z).sum(axis=1, keepdims=True))
top = s.max(axis=1)
output("y", compute([301], lambda i: reduce_min([n], lambda j: where(s[i, j] == top[i], j, n - 1))))`
	g := check(workloads.Parse(t.Context(), "test.star", []byte(source), nil))
	c := compiler.CompilerFor(t, g, target.String())
	together := check(space.ParseSchedule(fmt.Sprintf("tile_y=%d,vector=%[1]d,thread_x=%[1]d,whole_rows=off", c.Default()["vector"].Int())))
	cases = append(cases, nativeCase{label: source, graph: g, program: check(c.Lower(together))})
	for plainer := range c.Plainer() {
		return append(cases, nativeCase{label: "a plainer tier of\n" + source, graph: g, program: check(plainer.Lower(together))})
	}
	return cases
}
