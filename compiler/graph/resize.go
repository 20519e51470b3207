package graph

import (
	"fmt"
	"maps"
	"slices"
)

// Resize returns a validated copy of g with other values for some sizes. A fixed size cannot change.
func (g *Graph) Resize(sizes map[string]int64) (*Graph, error) {
	c, _ := g.Copy()
	for _, name := range slices.Sorted(maps.Keys(sizes)) {
		size, value := c.size(name), sizes[name]
		switch {
		case size == nil:
			return nil, fmt.Errorf("%s has no size %q", g.name, name)
		case size.Fixed && size.Value != value:
			return nil, fmt.Errorf("%s was built for %s=%d alone; load it again with %[2]s=%[4]d", g.name, name, size.Value, value)
		}
		if err := checkSize(name, value); err != nil {
			return nil, err
		}
		size.Value = value
	}
	for _, v := range c.values {
		if err := c.checkValue(v); err != nil {
			return nil, &Error{v.position, err}
		}
	}
	for _, op := range c.ops {
		if err := c.checkExtents(op); err != nil {
			return nil, &Error{op.position, err}
		}
	}
	if err := c.Validate(); err != nil {
		return nil, err
	}
	return c, nil
}

func (g *Graph) checkValue(v *Value) error {
	if err := g.checkShape(v.shape); err != nil {
		return err
	}
	if err := g.checkStrides(v, v.strides); err != nil || v.lo == nil {
		return err
	}
	return g.checkRange(v, v.lo, v.hi)
}

func (g *Graph) checkExtents(op *Op) error {
	for _, e := range Subexpressions(op.bodies...) {
		if e.Kind != Reduce {
			continue
		}
		if err := g.checkReduce(e); err != nil {
			return err
		}
	}
	return nil
}
