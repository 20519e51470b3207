package handwritten

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
)

// Geometry is a launch worked out for one schedule.
type Geometry struct {
	Grid, Block [3]int64
	SharedBytes int64
}

// launchParts are in the order of Kernel.geometry.
var launchParts = []string{"block's x", "block's y", "block's z", "grid's x", "grid's y", "grid's z", "shared memory"}

func (k *Kernel) compileLaunch() error {
	if !k.IsCUDA() {
		return nil
	}
	if k.Launch.Grid[0] == "" || k.Launch.Block[0] == "" {
		return errors.New(`a CUDA kernel needs the sizes of its block and its grid, as in block=["BLOCK"], grid=["n / BLOCK"] (LocalSize and GlobalSize in T1)`)
	}
	for i, source := range slices.Concat(k.Launch.Block[:], k.Launch.Grid[:], []t1.Expression{cmp.Or(k.Launch.SharedBytes, "0")}) {
		formula, err := k.Scope.Formula(cmp.Or(source, "1"))
		if err != nil {
			return fmt.Errorf("the %s size, %w", launchParts[i], err)
		}
		k.geometry = append(k.geometry, formula)
	}
	return nil
}

// Geometry rounds sizes up. A C kernel is one call.
func (k *Kernel) Geometry(schedule space.Schedule) (Geometry, error) {
	g := Geometry{Grid: [3]int64{1, 1, 1}, Block: [3]int64{1, 1, 1}}
	sizes := []*int64{&g.Block[0], &g.Block[1], &g.Block[2], &g.Grid[0], &g.Grid[1], &g.Grid[2], &g.SharedBytes}
	for i, formula := range k.geometry {
		value, err := formula(schedule)
		if err != nil {
			return g, fmt.Errorf("the %s size, %w", launchParts[i], err)
		}
		size, least := math.Ceil(value.Float()), float64(*sizes[i])
		if !(least <= size && size <= math.MaxInt32) {
			return g, fmt.Errorf("the %s size comes to %s, and must be from %v to %d: add a constraint, or correct the size", launchParts[i], value, least, math.MaxInt32)
		}
		*sizes[i] = int64(size)
	}
	return g, nil
}
