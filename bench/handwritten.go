package main

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/measure"
)

// Each file is named for its workload, and defines run, of the workload's inputs and outputs.
//
//go:embed plain/*.c
var plainFiles embed.FS

// handwritten wraps a kernel that takes all of a graph's inputs and outputs, and is launched once.
func handwritten(g *graph.Graph, target compiler.Target, source, name string, tasks, threads int64) *compiler.Program {
	p := &compiler.Program{Target: target, Source: source, Steps: []compiler.Step{{Kernel: 0}}, Deterministic: true}
	one := compiler.Extent{Value: 1}
	kernel := compiler.Kernel{Name: name, Grid: [3]compiler.Extent{{Value: tasks}, one, one}, Block: [3]compiler.Extent{{Value: threads}, one, one}}
	add := func(v *graph.Value, role compiler.Role, position int) {
		param := compiler.Param{Name: v.Name(), Role: role, Type: v.Type(), Position: position}
		if v.IsScalar() {
			param.Role = compiler.RoleScalar
		} else {
			param.Elements.Value = elementsOf(g, v)
		}
		kernel.Args, p.Params = append(kernel.Args, len(p.Params)), append(p.Params, param)
	}
	for position, v := range g.Inputs() {
		add(v, compiler.RoleInput, position)
	}
	for position, v := range g.Outputs() {
		add(v, compiler.RoleOutput, position)
	}
	p.Kernels = []compiler.Kernel{kernel}
	return p
}

func elementsOf(g *graph.Graph, v *graph.Value) int64 {
	return tensor.Count(tensor.Extents(g, v.Shape()))
}

func plainFilesOf(workload string) []string {
	files, _ := fs.Glob(plainFiles, "plain/"+workload+".*") // the pattern is well formed
	return files
}

// plainProgram gives a plain loop nest its sizes as constants, and one task: it runs on one thread.
func plainProgram(g *graph.Graph, target compiler.Target, file string) (*compiler.Program, error) {
	body, err := plainFiles.ReadFile(file)
	if err != nil {
		return nil, err
	}
	p := handwritten(g, target, "#include <math.h>\n#include <stdint.h>\n", "plain", 1, 1)
	for _, size := range g.Sizes() {
		p.Source += fmt.Sprintf("static const long %s = %d;\n", size.Name, size.Value)
	}
	arguments := make([]string, len(p.Params))
	for i, param := range p.Params {
		if arguments[i] = fmt.Sprintf("args[%d]", i); param.Role == compiler.RoleScalar {
			arguments[i] = "*(float *)" + arguments[i]
		}
	}
	p.Source += fmt.Sprintf("%s\nvoid plain(void *const *args, int64_t task, void *scratch) { run(%s); }\n", body, strings.Join(arguments, ", "))
	return p, nil
}

func plainFlags() []string {
	if runtime.GOARCH == "arm64" {
		return []string{"-O3", "-mcpu=native"}
	}
	return []string{"-O3", "-march=native"}
}

// enterPlain enters every plain loop nest that there is for g.
func (r *race) enterPlain(ctx context.Context, session *measure.Session, g *graph.Graph) (sides []*side, err error) {
	target, files := r.machine.Info().Target, plainFilesOf(g.Name())
	if len(files) == 0 || target.IsCUDA() || g.Outputs()[0].Type() != graph.F32 {
		return nil, nil
	}
	tools, err := measure.NewToolchain(ctx, target, measure.ToolchainOptions{Flags: plainFlags()})
	if err != nil {
		return nil, err
	}
	defer tools.Close()
	for _, file := range files {
		program, err := plainProgram(g, target, file)
		if err != nil {
			return nil, err
		}
		s, _, err := r.enter(ctx, session, tools, program, path.Base(file))
		if err != nil {
			return nil, err
		}
		sides = append(sides, s)
	}
	return sides, nil
}
