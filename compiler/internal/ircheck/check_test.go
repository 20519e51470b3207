package ircheck_test

import (
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/irtest"
)

func TestFaults(t *testing.T) {
	irtest.Run(t, "testdata/*.ir", func(m *ir.Module) (*ir.Module, error) { return m, ircheck.Check(m) })
}

// These cannot be written as text, where every definition makes a new name.
func TestScopesAndMissingParts(t *testing.T) {
	k, b := ir.NewVar("k", ir.IndexType), ir.NewBuffer("T", graph.Index, ir.Private)
	loop := func(body ...ir.Stmt) ir.Stmt { return &ir.For{Var: k, Start: ir.Int(0), Extent: ir.Int(2), Body: body} }
	alloc, store := &ir.Alloc{Buffer: b}, &ir.Store{To: b.At(), Value: k.Ref()}
	half := ir.New(ir.Expr{Op: ir.Const, Type: ir.Type{Elem: graph.F16, Lanes: 1}})
	for _, c := range []struct {
		want string
		body []ir.Stmt
	}{
		{"", []ir.Stmt{loop(alloc, store), loop(alloc, store, &ir.Free{Buffer: b}, alloc, store)}},
		{"k is defined again", []ir.Stmt{loop(loop())}},
		{"T is defined again", []ir.Stmt{alloc, loop(alloc)}},
		{"k is used outside its scope", []ir.Stmt{alloc, loop(), store}},
		{"T is used outside its scope", []ir.Stmt{loop(&ir.If{Cond: ir.True, Then: []ir.Stmt{alloc}, Else: []ir.Stmt{store}})}},
		{"k is used outside its scope", []ir.Stmt{&ir.Let{Var: k, Value: k.Ref()}}},
		{"tx cannot be defined", []ir.Stmt{&ir.Let{Var: ir.ThreadX.Var(), Value: ir.Int(0)}}},
		{"f16 is for buffers only", []ir.Stmt{&ir.Let{Var: k, Value: half}}},
		{"a statement is missing", []ir.Stmt{nil}},
		{"an expression is missing", []ir.Stmt{&ir.Launch{}}},
		{"buffer is missing", []ir.Stmt{&ir.Store{}}},
		{"a loop needs a variable", []ir.Stmt{&ir.For{}}},
	} {
		err := ircheck.Check(&ir.Module{Body: c.body})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}
