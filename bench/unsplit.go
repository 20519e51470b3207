package main

import (
	"context"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
)

func splitsOperands(s space.Schedule) bool {
	for knob, value := range s {
		if strings.HasSuffix(knob, "tf32x3") && value.Bool() {
			return true
		}
	}
	return false
}

// enterUnsplit enters the default schedule, and those of its alternatives that have no tf32x3.
func (r *race) enterUnsplit(ctx context.Context, session *measure.Session, c *compiler.Compiler) (sides []*side, _ error) {
	for _, schedule := range slices.DeleteFunc(append(c.Alternatives(), c.Default()), splitsOperands) {
		program, err := c.Lower(schedule)
		if err != nil {
			return sides, err
		}
		s, _, err := r.enter(ctx, session, r.machine, program, schedule.String())
		if err != nil {
			return sides, err
		}
		sides = append(sides, s)
	}
	return sides, nil
}
