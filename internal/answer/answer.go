// Package answer says where the right value of a handwritten kernel's output comes from, and how close is right.
package answer

import "github.com/autotune/autotune/internal/tensor"

// Source is what knows an output's right value.
type Source int

// The sources.
const (
	Graph    Source = iota // the graph computes it
	Given                  // the user has it
	Baseline               // it is what the default configuration gives
	Nobody                 // it is scratch, and may end up holding anything
)

// Tolerance lets an element be off by Absolute plus Relative times its right value.
// With Total, the errors of all elements together may be at most that.
type Tolerance struct{ Absolute, Relative, Total float64 }

// Answer judges one output. Unless its Source is Graph, the output updates an input, which holds its starting values.
type Answer struct {
	Source Source
	Want   *tensor.Tensor // if Given: row-major, of the output's type and shape
	// Tolerance is nil to leave it to the graph's error bounds, or else to the output's type.
	Tolerance *Tolerance
	// WriteOnly claims that the starting values do not matter. They are poisoned where the baseline bears that out.
	WriteOnly bool
}
