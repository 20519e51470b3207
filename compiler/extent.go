package compiler

import (
	"fmt"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// Extent is a count that may depend on symbolic sizes: Value, the parameter
// called Size, or Op (+ - * // % min max) applied to two Args.
type Extent struct {
	Value int64    `json:"value,omitempty"`
	Size  string   `json:"size,omitempty"`
	Op    string   `json:"op,omitempty"`
	Args  []Extent `json:"args,omitempty"`
}

var extentOps = map[string]ir.Op{
	"+": ir.Add, "-": ir.Sub, "*": ir.Mul, "//": ir.FloorDiv, "%": ir.Mod, "min": ir.Min, "max": ir.Max,
}

// Eval works the count out for sizes.
func (e Extent) Eval(sizes map[string]int64) (int64, error) {
	if e.Size != "" {
		value, ok := sizes[e.Size]
		if !ok || value < 0 {
			return 0, fmt.Errorf("size %q needs a value of 0 or more", e.Size)
		}
		return value, nil
	}
	if e.Op == "" {
		return e.Value, nil
	}
	op, known := extentOps[e.Op]
	if !known || len(e.Args) != 2 {
		return 0, fmt.Errorf("malformed extent: %q of %d operands", e.Op, len(e.Args))
	}
	a, err := e.Args[0].Eval(sizes)
	if err != nil {
		return 0, err
	}
	b, err := e.Args[1].Eval(sizes)
	if err != nil {
		return 0, err
	}
	return ir.EvalInt(op, a, b), nil
}

func (e Extent) String() string {
	switch {
	case e.Size != "":
		return e.Size
	case len(e.Args) != 2:
		return fmt.Sprint(e.Value)
	case e.Op == "min" || e.Op == "max":
		return fmt.Sprintf("%s(%s, %s)", e.Op, e.Args[0], e.Args[1])
	}
	return fmt.Sprintf("(%s %s %s)", e.Args[0], e.Op, e.Args[1])
}
