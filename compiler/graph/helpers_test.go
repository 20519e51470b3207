package graph

import (
	"slices"
	"strings"
	"testing"
)

// vectors starts a graph with f32 inputs of shape [n], where n is 8.
func vectors(names ...string) (g *Graph, n *Expr, inputs []*Value) {
	g = New("test")
	n = Must(g.Size("n", 8))
	for _, name := range names {
		inputs = append(inputs, Must(g.Input(name, F32, n)))
	}
	return g, n, inputs
}

func (g *Graph) must(kind Kind, operands ...Operand) *Value { return Must(g.Apply(kind, operands...)) }

func apply(kind Kind, args ...*Expr) *Expr { return Must(Apply(kind, args...)) }

// redefine makes result the elementwise function kind of operand.
func redefine(g *Graph, result *Value, kind Kind, operand *Value) (*Op, error) {
	axes := NewAxes(result.Shape()...)
	return g.Define([]*Value{result}, axes, []*Expr{apply(kind, Must(operand.At(refs(axes)...)))})
}

func accept(t testing.TB, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

// refuse checks that edit fails with a message that holds want, and leaves g as it was.
func refuse(t *testing.T, g *Graph, want string, edit func() error) {
	t.Helper()
	before, values, sizes := g.Math(true), len(g.values), g.Sizes()
	if err := edit(); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
	if g.Math(true) != before || len(g.values) != values || !slices.Equal(g.Sizes(), sizes) {
		t.Errorf("the refusal (%s) changed the graph from\n%s\nto\n%s", want, before, g.Math(true))
	}
}

func errorOf[T any](_ T, err error) error { return err }

func same[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
