// Package ircheck tests what holds of the loop IR at every stage of the pipeline: types, lanes,
// ranks, scopes and lifetimes. Which nests a device can run is for that device's passes to say.
package ircheck

import (
	"errors"
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

// Check reports the first fault of m and the statement that has it. A variable or
// buffer may be defined more than once, in scopes that do not overlap.
func Check(m *ir.Module) error {
	c := &checker{names: map[ir.Param]state{}}
	if err := c.params(m.Params); err != nil {
		return fmt.Errorf("parameters: %w", err)
	}
	return c.list(m.Body)
}

type state uint8

const (
	undefined state = iota
	live
	freed
)

type checker struct {
	names    map[ir.Param]state
	defined  []ir.Param // innermost last
	listFrom int        // where the current statement list's definitions start
	inLaunch bool
}

func nameOf(p ir.Param) string {
	if p.Var != nil {
		return p.Var.Name
	}
	return p.Buffer.Name
}

// first is the first of errs that is not nil.
func first(errs ...error) error {
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// require is an error unless holds.
func require(holds bool, format string, args ...any) error {
	if holds {
		return nil
	}
	return fmt.Errorf(format, args...)
}

func (c *checker) params(params []ir.Param) error {
	for _, p := range params {
		if (p.Var == nil) == (p.Buffer == nil) {
			return errors.New("each is either a buffer or a scalar")
		}
		if err := c.define(p); err != nil {
			return err
		}
	}
	for _, p := range params {
		var err error
		if p.Var != nil {
			err = first(validType(p.Var.Type), require(p.Var.Type.Lanes == 1, "%s is a vector", p.Var.Name))
		} else {
			err = first(require(p.Buffer.Memory == ir.Global, "%s is not in global memory", p.Buffer.Name), c.buffer(p.Buffer))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *checker) define(p ir.Param) error {
	switch {
	case p == ir.Param{}:
		return errors.New("the variable is missing")
	case p.Var != nil && p.Var.Axis != ir.NoAxis:
		return fmt.Errorf("the hardware index %s cannot be defined", p.Var.Name)
	case c.names[p] == live:
		return fmt.Errorf("%s is defined again inside its own scope", nameOf(p))
	}
	c.names[p], c.defined = live, append(c.defined, p)
	return nil
}

func (c *checker) use(p ir.Param) error {
	switch {
	case p == ir.Param{}:
		return errors.New("a variable or buffer is missing")
	case c.names[p] == live, p.Var != nil && p.Var.Axis != ir.NoAxis:
		return nil
	case c.names[p] == freed:
		return fmt.Errorf("%s is used after it is freed", nameOf(p))
	}
	return fmt.Errorf("%s is used outside its scope", nameOf(p))
}

// list checks body as a scope of its own, in which bound is defined.
func (c *checker) list(body []ir.Stmt, bound ...*ir.Var) error {
	outer, from := c.listFrom, len(c.defined)
	c.listFrom = from
	for _, v := range bound {
		if err := c.define(ir.Param{Var: v}); err != nil {
			return err
		}
	}
	for _, s := range body {
		if err := c.stmt(s); err != nil {
			return locate(err, s)
		}
	}
	for _, p := range c.defined[from:] {
		delete(c.names, p)
	}
	c.listFrom, c.defined = outer, c.defined[:from]
	return nil
}

// locate adds the first line of s to err.
func locate(err error, s ir.Stmt) (located error) {
	defer func() {
		if recover() != nil { // a statement with parts missing cannot be printed
			located = fmt.Errorf("%w\n  in %T", err, s)
		}
	}()
	head := ir.MapBodies(s, func([]ir.Stmt) []ir.Stmt { return nil })
	line, _, _ := strings.Cut(irtext.PrintBody([]ir.Stmt{head}), "\n")
	return fmt.Errorf("%w\n  in %s", err, strings.TrimSuffix(line, " {"))
}
