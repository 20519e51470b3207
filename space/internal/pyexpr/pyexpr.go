// Package pyexpr evaluates the Python expressions found in other tuners' files.
//
// It has numbers, strings, lists, comprehensions and a few pure functions, with Python's meanings.
// It has no attributes, imports or lambdas, so an expression can reach only the names it is given,
// and its length, depth and work are bounded. Integers that outgrow 64 bits become floats.
package pyexpr

import (
	"errors"
	"fmt"
	"sync"
)

const (
	maxLength = 100_000
	maxDepth  = 100
	// List elements made or visited: in all by an expression's constant parts, and by one evaluation of the rest.
	constantSteps = 2_000_000
	evalSteps     = 1000
)

// ErrDivisionByZero is the one failure that depends on the values alone, not on a mistake in the expression.
var ErrDivisionByZero = errors.New("division by zero")

// A Scope gives the names that an expression may use.
type Scope struct {
	Constants map[string]Value
	// Variables get one value at each evaluation. Each has the list of all its values, which is what
	// max(name), min(name) and len(name) look at.
	Variables map[string]Value
	// Pinned makes a constant of each variable that has only one value.
	Pinned bool
}

// An Expr is a compiled expression. It is safe for concurrent use.
type Expr struct {
	Variables []string // those that it uses, in order of appearance
	run       code
	frames    sync.Pool
}

// A frame is the state of one evaluation.
type frame struct {
	variables []Value
	locals    []Value // of comprehensions
	steps     int
}

type code func(*frame) Value

// A failure unwinds the parser or an evaluation as a panic, which never leaves the package.
type failure struct{ error }

func fail(format string, args ...any) { panic(failure{fmt.Errorf(format, args...)}) }

func catch(err *error) {
	if r := recover(); r != nil {
		f, ours := r.(failure)
		if !ours {
			panic(r)
		}
		*err = f.error
	}
}

func (f *frame) spend(steps int) {
	if f.steps -= steps; f.steps < 0 || steps < 0 {
		fail("it needs too many steps: use shorter lists and ranges")
	}
}

// Compile checks the syntax and the names, and works out the parts that depend on no variable.
func Compile(source string, scope Scope) (e *Expr, err error) {
	defer catch(&err)
	if len(source) > maxLength {
		fail("it is longer than %d characters", maxLength)
	}
	c := compiler{scope: scope, constant: &frame{steps: constantSteps}}
	e = &Expr{run: c.compile(parse(source))}
	e.Variables = c.variables
	e.frames.New = func() any { return &frame{variables: make([]Value, len(e.Variables))} }
	return e, nil
}

// Eval evaluates the expression, with variable(i) as the value of Variables[i].
func (e *Expr) Eval(variable func(i int) Value) (result Value, err error) {
	defer catch(&err)
	f := e.frames.Get().(*frame)
	f.steps = evalSteps
	for i := range f.variables {
		f.variables[i] = variable(i)
	}
	result = e.run(f)
	e.frames.Put(f)
	return result, nil
}
