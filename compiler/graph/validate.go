package graph

import (
	"cmp"
	"fmt"
)

// Validate refuses a graph that cannot run: one without outputs, with a live value that nothing provides, with an
// output that overlaps itself, or with an index that can leave its tensor at the current sizes. Indices that come
// from data are left to be checked against the data.
func (g *Graph) Validate() error {
	if len(g.outputs) == 0 {
		return &Error{g.position, fmt.Errorf(`%s has no output; name a result with output("y", value)`, g.name)}
	}
	for _, v := range g.Values() {
		if v.def == nil && !v.input {
			return &Error{v.position, fmt.Errorf("the outputs need %s, which is neither an input nor computed; make it an input or define it", v.name)}
		}
	}
	for _, out := range g.outputs {
		if v := out.value; g.mayOverlap(v.shape, v.Strides()) {
			return &Error{out.position, fmt.Errorf("output %q would overwrite its own elements: strides %s are too small for shape %s; each must step past the axes of smaller stride",
				out.name, g.ShapeString(v.Strides()), g.ShapeString(v.shape))}
		}
	}
	for _, op := range g.Ops() {
		if err := cmp.Or(g.checkReads(op), g.checkSizesFit(op)); err != nil {
			return err
		}
	}
	return nil
}

// checkSizesFit refuses a size that would wrap in the type of the tensor that it meets, as a literal is refused.
func (g *Graph) checkSizesFit(op *Op) error {
	for _, e := range Subexpressions(op.bodies...) {
		if e.Kind != Cast || !e.Type.IsInteger() || e.Args[0].Type != Index || e.Args[0].tier != literalTier {
			continue
		}
		if size, ok := g.Constant(e.Args[0]); ok && !e.Type.holds(size.Int) {
			return &Error{op.position, fmt.Errorf("a size of %d does not fit in %s; widen the tensor with .astype", size.Int, e.Type)}
		}
	}
	return nil
}
