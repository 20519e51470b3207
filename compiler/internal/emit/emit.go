// Package emit prints a lowered module as C for the CPU or as CUDA C.
//
// One printer spells statements and expressions for both. What an operator of the
// language cannot say becomes a call to a helper named after the operation and its
// type, such as max_f32 or exp_f32x8. Helpers are templates in the prelude folder,
// and a source text holds just those that its kernels use.
//
// On the CPU a vector is a GCC vector, and a vector of booleans is one of integers
// that are 0 or -1. On CUDA a vector is a struct that only moves as a whole.
package emit

import (
	"fmt"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// printer holds the text of one kernel as it grows. The first error sticks.
type printer struct {
	target *target
	launch *ir.Launch
	names  *names
	// maskBytes is the width of a lane of each variable that holds a CPU vector of booleans.
	maskBytes map[*ir.Var]int
	// bound holds the Shared buffers that arrive as parameters.
	bound map[*ir.Buffer]bool
	// inBF16 is worked out at the first store that asks.
	inBF16 *exactness

	text   strings.Builder
	indent int
	err    error
}

// module prints each launch of m with kernel, after the helpers that they use.
func module(m *ir.Module, t *target, header string, kernel func(*printer, []ir.Param)) (string, error) {
	if err := checkHost(m.Body); err != nil {
		return "", err
	}
	var kernels strings.Builder
	seen := map[string]bool{}
	for _, l := range m.Launches() {
		if l.Name != Identifier(l.Name) || seen[l.Name] {
			return "", fmt.Errorf("cannot print a kernel called %q: its name must be a unique, unreserved identifier", l.Name)
		}
		seen[l.Name] = true
		p := &printer{target: t, launch: l, names: newNames(), maskBytes: map[*ir.Var]int{}, bound: map[*ir.Buffer]bool{}}
		kernel(p, m.Arguments(l))
		if p.err != nil {
			return "", fmt.Errorf("kernel %s: %w", l.Name, p.err)
		}
		kernels.WriteString("\n" + p.text.String())
	}
	helpers, err := t.prelude(kernels.String())
	if err != nil {
		return "", err
	}
	return header + helpers + kernels.String(), nil
}

// checkHost refuses host statements that no launcher would run.
func checkHost(body []ir.Stmt) (err error) {
	ir.Walk(body, func(s ir.Stmt) bool {
		switch s := s.(type) {
		case *ir.Launch:
			return false
		case *ir.Alloc, *ir.Free, *ir.For, *ir.Let, *ir.Block:
		default:
			err = fmt.Errorf("cannot print %s outside a kernel", describe(s))
		}
		return err == nil
	})
	return err
}

func describe(s ir.Stmt) string {
	if call, ok := s.(*ir.Call); ok {
		return fmt.Sprintf("a call to the host function %q", call.Name)
	}
	return "a statement of kind " + strings.TrimPrefix(fmt.Sprintf("%T", s), "*ir.")
}

// refuse records that something cannot be printed.
func (p *printer) refuse(format string, args ...any) code {
	if p.err == nil {
		p.err = fmt.Errorf("cannot print "+format, args...)
	}
	return atom("?")
}

func (p *printer) line(format string, args ...any) {
	p.text.WriteString(strings.Repeat("  ", p.indent))
	fmt.Fprintf(&p.text, format+"\n", args...)
}

// signature opens a function, with a line for each parameter if they are many.
func (p *printer) signature(head string, params []string) {
	if list := strings.Join(params, ", "); len(head)+len(list) <= 96 {
		p.line("%s(%s) {", head, list)
		return
	}
	p.line("%s(\n    %s) {", head, strings.Join(params, ",\n    "))
}

// pointer declares the parameter for b.
func (p *printer) pointer(b *ir.Buffer, qualifier, restrict string) string {
	return qualifier + p.typeName(stored(b, 1)) + " *" + restrict + p.names.declare(b, b.Name)
}

// usedAxes lists the hardware indices that the kernel reads.
func (p *printer) usedAxes() []ir.Axis {
	var used [ir.ThreadZ + 1]bool
	ir.WalkExprs(p.launch.Body, func(e *ir.Expr) bool {
		if e.Op == ir.Ref {
			used[e.Var.Axis] = true
		}
		return true
	})
	var axes []ir.Axis
	for a := ir.BlockX; a <= ir.ThreadZ; a++ {
		if used[a] {
			axes = append(axes, a)
		}
	}
	return axes
}

// has reports whether body holds a statement that matches, at any depth.
func has(body []ir.Stmt, match func(ir.Stmt) bool) (found bool) {
	ir.Walk(body, func(s ir.Stmt) bool {
		found = found || match(s)
		return !found
	})
	return found
}

func is[T ir.Stmt](s ir.Stmt) bool {
	_, ok := s.(T)
	return ok
}

// resolve gives the index type the width that the kernel uses.
func (p *printer) resolve(t ir.Type) ir.Type {
	if t.Elem == graph.Index {
		t.Elem = graph.I64
		if p.launch.Narrow {
			t.Elem = graph.I32
		}
	}
	return t
}

// stored is the type that lanes elements of b have in memory.
func stored(b *ir.Buffer, lanes int) ir.Type {
	switch b.Elem {
	case graph.Bool:
		return ir.Type{Elem: graph.U8, Lanes: lanes}
	case graph.Index:
		return ir.Type{Elem: graph.I64, Lanes: lanes}
	}
	return ir.Type{Elem: b.Elem, Lanes: lanes}
}

// tag is t as the names of helpers spell it.
func (p *printer) tag(t ir.Type) string {
	t = p.resolve(t)
	if t.Elem == graph.Bool {
		if t.Lanes == 1 {
			return "bool"
		}
		t = maskType(p.plainMaskBytes(t), t.Lanes)
		if p.target.cuda() {
			t.Elem = graph.U8
		}
	}
	return t.Elem.String() + laneSuffix(t.Lanes)
}

// typeName is t in a declaration.
func (p *printer) typeName(t ir.Type) string { return spell(p.tag(t)) }
