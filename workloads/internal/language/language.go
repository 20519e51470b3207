// Package language is the workload language: Starlark, with names that build a fusion graph as the program runs.
//
// A program handles two kinds of symbolic value. A tensor is a value of the graph, and an operator on it adds an
// operation. An element is a scalar expression (a size, a scalar argument, an index, x[i, j]), and an operator on
// it makes a larger expression, which enters the graph through compute or by meeting a tensor.
package language

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/internal/suggest"
)

const maxSteps = 5_000_000

// File is a workload's source, with overrides for the defaults that it declares.
type File struct {
	Path, Text string
	Set        map[string]string
}

// UnknownSettingError says that File.Set names something that the workload does not declare.
type UnknownSettingError struct {
	Workload string
	Name     string
	Declared []string // its sizes, types and scalars
}

func (e *UnknownSettingError) Error() string {
	if len(e.Declared) == 0 {
		return fmt.Sprintf("%s has no size %q, nor anything else to set", e.Workload, e.Name)
	}
	return fmt.Sprintf("%s has no size, type or scalar %q%s; it has %s", e.Workload, e.Name, suggest.Hint(e.Name, e.Declared), strings.Join(e.Declared, ", "))
}

// CheckSettings returns an *UnknownSettingError for the first name in set that is not declared.
func CheckSettings(workload string, set map[string]string, declared []string) error {
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !slices.Contains(declared, name) {
			return &UnknownSettingError{workload, name, declared}
		}
	}
	return nil
}

// builder is the state of one run of a file.
type builder struct {
	graph       *graph.Graph
	thread      *starlark.Thread
	set         map[string]string
	settings    []string                  // the names that set may use
	declared    map[string]graph.Position // settings and inputs, which share one name space
	lambdas     int                       // calls of compute and reduce_* in progress
	misuse      error                     // a fault met where Starlark lets no error be returned
	scalars     map[*graph.Expr]string    // what scalar() returned
	handwritten *handwritten.Declaration
}

// Run executes file and returns its validated graph, and its own kernel if it declares one. What the file prints goes to printed.
func Run(ctx context.Context, file File, printed io.Writer) (*graph.Graph, *handwritten.Declaration, error) {
	base := filepath.Base(file.Path)
	name := cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
	b := &builder{graph: graph.New(name), set: file.Set, declared: map[string]graph.Position{}, scalars: map[*graph.Expr]string{}}
	b.thread = &starlark.Thread{
		Print: func(_ *starlark.Thread, text string) { fmt.Fprintln(printed, text) },
		Load: func(*starlark.Thread, string) (starlark.StringDict, error) {
			return nil, fmt.Errorf("a workload is one file; copy in what it needs")
		},
		OnMaxSteps: func(thread *starlark.Thread) {
			thread.Cancel(fmt.Sprintf("the file runs for more than the limit of %d steps; write long loops as reductions", maxSteps))
		},
	}
	b.thread.SetMaxExecutionSteps(maxSteps)
	defer context.AfterFunc(ctx, func() { b.thread.Cancel("interrupted") })()

	if err := cmp.Or(b.execute(file), ctx.Err()); err != nil {
		return nil, nil, cmp.Or(ctx.Err(), err)
	}
	if err := CheckSettings(name, file.Set, b.settings); err != nil {
		return nil, nil, err
	}
	lastLine := strings.Count(strings.TrimRight(file.Text, "\n"), "\n") + 1
	b.graph.SetPosition(graph.Position{File: file.Path, Line: lastLine, Column: 1})
	if err := b.graph.Validate(); err != nil {
		return nil, nil, err
	}
	return b.graph, b.handwritten, nil
}

func (b *builder) execute(file File) error {
	names := b.predeclared()
	options := syntax.FileOptions{Set: true, While: true, TopLevelControl: true, GlobalReassign: true}
	tree, err := options.Parse(file.Path, file.Text, 0)
	if err != nil {
		return explain(err, file, names)
	}
	rewrite(tree)
	program, err := starlark.FileProgram(tree, names.Has)
	if err != nil {
		return explain(err, file, names)
	}
	if _, err = program.Init(b.thread, names); err != nil && b.misuse == nil {
		return explain(err, file, names)
	}
	return b.misuse
}

// here is the place in the file that is running. It also becomes the position of the nodes built next.
func (b *builder) here() graph.Position {
	for depth := range b.thread.CallStackDepth() {
		if at := b.thread.CallFrame(depth).Pos; at.Line > 0 {
			b.graph.SetPosition(position(at))
			return position(at)
		}
	}
	return graph.Position{}
}

func position(at syntax.Position) graph.Position {
	return graph.Position{File: at.Filename(), Line: int(at.Line), Column: int(at.Col)}
}

// call is one call of a built-in function or method.
type call struct {
	*builder
	name   string
	args   starlark.Tuple
	kwargs []starlark.Tuple
}

type function func(c call) (starlark.Value, error)

func (c call) unpack(pairs ...any) error {
	return starlark.UnpackArgs(c.name, c.args, c.kwargs, pairs...)
}

func (b *builder) builtin(name string, f function) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(_ *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		b.here()
		return f(call{b, name, args, kwargs})
	})
}

func (b *builder) predeclared() starlark.StringDict {
	functions := map[string]function{
		"size": call.size, "dtype": call.dtype, "scalar": call.scalar, "input": call.input, "output": call.output, "kernel": call.kernel,
		"pad": call.pad, "matmul": call.matmul, "einsum": call.einsum, "rand": call.rand, "compute": call.compute,
		"reduce_sum": reduceWith(graph.Add), "reduce_max": reduceWith(graph.Max), "reduce_min": reduceWith(graph.Min),
		"range": call.onNumbers, "int": call.onNumbers, "float": call.float,
		"min": extreme(graph.Min), "max": extreme(graph.Max),
		truthName: call.truth, leftSideName: call.leftSide,
	}
	for _, kind := range []graph.Kind{
		graph.Exp, graph.Log, graph.Sqrt, graph.Rsqrt, graph.Tanh, graph.Erf, graph.Sigmoid, graph.Sin, graph.Cos,
		graph.Floor, graph.Abs, graph.Pow, graph.Max, graph.Min, graph.Select,
	} {
		functions[kind.String()] = elementwise(kind)
	}
	names := starlark.StringDict{"inf": starlark.Float(math.Inf(1)), "nan": starlark.Float(math.NaN()), "pi": starlark.Float(math.Pi)}
	for name, f := range functions {
		names[name] = b.builtin(name, f)
	}
	for t := graph.Bool; t < graph.Index; t++ {
		names[t.String()] = elementType(t)
	}
	return names
}
