package measure

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/rig"
)

// Answer says where the right value of a handwritten kernel's output comes from.
type Answer = answer.Answer

// consult learns from a handwritten kernel's default configuration: the answers that were left
// to it, and which starting values do not matter. Such a session has one case.
func (s *Session) consult(ctx context.Context, answers []Answer, baseline *Binary) error {
	if slices.ContainsFunc(answers, func(a Answer) bool { return a.Source == answer.Baseline }) {
		err := s.runBaseline(ctx, baseline, make([]Answer, len(answers)))
		if _, failed := errors.AsType[*backend.Fault](err); failed {
			return fmt.Errorf("the default configuration is the reference, so it must run: correct the kernel or its arguments, or declare another default: %w", err)
		} else if err != nil {
			return err
		}
		if err := s.cases[0].Adopt(s.outputs); err != nil {
			return fmt.Errorf("the default configuration is the reference, but %w", err)
		}
	}
	if baseline == nil || !slices.ContainsFunc(answers, func(a Answer) bool { return a.WriteOnly }) {
		return nil
	}
	err := s.runBaseline(ctx, baseline, answers)
	if _, failed := errors.AsType[*backend.Fault](err); failed {
		return s.rig.Restart(ctx) // the starting values do matter
	} else if err != nil {
		return err
	}
	c := s.cases[0]
	for position, a := range answers {
		if input, _ := s.graph.AliasedInput(position); a.WriteOnly && c.PoisonOverwritten(position, s.outputs[position], c.Inputs[input]) {
			c.arguments.Inputs[input].Original = nil // timed calls need no restoring
		}
	}
	return s.rig.Restart(ctx) // a device keeps its copies of the starting values
}

// runBaseline makes one call, with poison in the outputs that answers call write-only.
func (s *Session) runBaseline(ctx context.Context, b *Binary, answers []Answer) error {
	if b == nil {
		return errors.New("the session was not given its binary")
	}
	module := s.rig.Load(b.Program, b.Code)
	defer s.rig.Unload(module)
	instance, err := s.rig.Instantiate(module, rig.Sizes(s.graph))
	if err != nil {
		return err
	}
	defer s.rig.Discard(instance)
	call, err := instance.Bind(s.cases[0].arguments)
	if err != nil {
		return err
	}
	s.resetOutputs(s.cases[0])
	for position, a := range answers {
		if a.WriteOnly {
			verify.Poison(s.outputs[position])
		}
	}
	return s.device.taking(ctx, 1, func() error {
		_, err := s.rig.Run(ctx, call, s.callLimit())
		return err
	})
}

// resetOutputs gives updated inputs their starting values, and the other outputs poison.
func (s *Session) resetOutputs(c placedCase) {
	for position, output := range s.outputs {
		if input, aliased := s.graph.AliasedInput(position); aliased {
			copy(output.Data, c.Inputs[input].Data)
		} else {
			c.Poison(position, output)
		}
	}
}
