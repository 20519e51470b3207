package bundle

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
)

// kind says how an argument is passed. The Python side knows these names.
type kind string

const (
	input   kind = "input"
	updated kind = "updated"
	output  kind = "output"
	scalar  kind = "scalar"
)

// argument is an input or an output of one variant. An output that updates an input is not listed.
type argument struct {
	name           string
	kind           kind
	elem           graph.DType
	shape, strides []extent
	fallback       float64
	// limits bound the elements of a tensor of indices.
	limits []extent
}

func (a argument) isDense() bool {
	step := number(1)
	for axis, length := range slices.Backward(a.shape) {
		if !sameValue(a.strides[axis], step) {
			return false
		}
		step = apply("*", length, step)
	}
	return true
}

// sameValue compares at sizes that no two different polynomials are likely to agree on.
func sameValue(a, b extent) bool {
	sizes := map[string]int64{}
	note := func(name string) bool {
		sizes[name] = cmp.Or(sizes[name], 1009+int64(len(sizes))*1013)
		return false
	}
	mentions(a, note)
	mentions(b, note)
	return at(a, sizes) == at(b, sizes)
}

// variant is a kernel as one of a function's choices.
type variant struct {
	Kernel
	ID        string
	function  *function
	arguments []argument
	// argumentOf gives the argument behind each of the program's inputs, scalars and outputs.
	argumentOf map[int]int
}

// function is a workload as callers see it. Versions of a workload whose arguments differ are different functions.
type function struct {
	Workload     string
	Sizes, Types []string
	library      string
	name         string
	// identifiers are those of the arguments, the sizes and the types, in that order.
	identifiers []string
	variants    []*variant
}

func functionsOf(library string, kernels []Kernel) (functions []*function) {
	names, bySignature := scope{}, map[string]*function{}
	for _, name := range ownFunctions {
		names[name] = true
	}
	for _, k := range kernels {
		v := newVariant(k)
		f := &function{Workload: k.Workload, Sizes: v.sizeNames(), Types: slices.Sorted(maps.Keys(k.Types)), library: library}
		signature := fmt.Sprintf("%q %q %q %s", f.Workload, f.Sizes, f.Types, joined(v.arguments, func(a argument) string { return cString(a.name) + string(a.kind) }))
		if bySignature[signature] == nil {
			bySignature[signature], functions = f, append(functions, f)
			f.declareArguments(v.arguments)
		}
		v.function = bySignature[signature]
		v.function.variants = append(v.function.variants, v)
	}
	// A workload whose name is an identifier already keeps it, whatever else is exported.
	for _, plain := range []bool{true, false} {
		for _, f := range functions {
			if validName.MatchString(f.Workload) == plain {
				f.name = names.declare(strings.ToLower(f.Workload), "_cuda")
			}
		}
	}
	return functions
}

func (f *function) declareArguments(arguments []argument) {
	names := scope{"seed": true}
	for _, a := range arguments {
		f.identifiers = append(f.identifiers, names.declare(a.name))
	}
	for _, name := range slices.Concat(f.Sizes, f.Types) {
		f.identifiers = append(f.identifiers, names.declare(name))
	}
}

func (f *function) arguments() []argument { return f.variants[0].arguments }

func (f *function) sizeIdentifiers() []string {
	return f.identifiers[len(f.arguments()):][:len(f.Sizes)]
}

func (f *function) typeIdentifiers() []string { return f.identifiers[len(f.identifiers)-len(f.Types):] }

// isReal reports whether a scalar is passed as a double, and not as an integer.
func (f *function) isReal(position int) bool {
	return slices.ContainsFunc(f.variants, func(v *variant) bool { return v.arguments[position].elem.IsFloat() })
}

// Devices lists cpu and cuda, as far as the function has kernels for them.
func (f *function) Devices() []string { return devicesOf(f.variants) }

// On lists the variants for one device.
func (f *function) On(device string) []*variant {
	return slices.DeleteFunc(slices.Clone(f.variants), func(v *variant) bool { return v.deviceKind() != device })
}

func devicesOf(variants []*variant) (devices []string) {
	for _, v := range variants {
		devices = append(devices, v.deviceKind())
	}
	slices.Sort(devices)
	return slices.Compact(devices)
}

func newVariant(k Kernel) *variant {
	stem := scope{}.declare(strings.ToLower(k.Workload))
	v := &variant{Kernel: k, argumentOf: map[int]int{}}
	v.ID = fmt.Sprintf("%s_%.6x", strings.TrimSuffix(stem, "_"), sha256.Sum256([]byte(k.File)))
	if k.Graph == nil {
		v.describeFlat()
	} else {
		v.describeGraph()
	}
	return v
}

func (v *variant) describeFlat() {
	for i, p := range v.Program.Params {
		a := argument{name: p.Name, elem: p.Type, shape: []extent{p.Elements}, strides: []extent{number(1)}}
		a.kind = map[compiler.Role]kind{compiler.RoleInput: input, compiler.RoleScalar: scalar, compiler.RoleOutput: output}[p.Role]
		if a.kind == input && p.Written {
			a.kind = updated
		}
		if a.kind != "" {
			v.argumentOf[i], v.arguments = len(v.arguments), append(v.arguments, a)
		}
	}
}

func (v *variant) describeGraph() {
	g, limits := v.Graph, indexLimits(v.Graph)
	add := func(name string, k kind, value *graph.Value) {
		v.arguments = append(v.arguments, argument{
			name: name, kind: k, elem: value.Type(), shape: extentsOf(value.Shape()), strides: extentsOf(value.Strides()),
			fallback: value.Default(), limits: limits[value],
		})
	}
	for _, value := range g.Inputs() {
		add(value.Name(), map[bool]kind{false: input, true: scalar}[value.IsScalar()], value)
	}
	outputs := make([]int, len(g.Outputs()))
	for i, value := range g.Outputs() {
		if target, aliased := g.AliasedInput(i); aliased {
			outputs[i], v.arguments[target].kind = target, updated
		} else {
			outputs[i] = len(v.arguments)
			add(g.OutputName(i), output, value)
		}
	}
	for i, p := range v.Program.Params {
		switch p.Role {
		case compiler.RoleInput, compiler.RoleScalar:
			if v.argumentOf[i] = p.Position; p.Written {
				v.arguments[p.Position].kind = updated
			}
		case compiler.RoleOutput:
			v.argumentOf[i] = outputs[p.Position]
		}
	}
}

func (v *variant) sizeNames() (names []string) {
	if v.Graph == nil {
		return slices.Sorted(maps.Keys(v.Sizes))
	}
	for _, size := range v.Graph.Sizes() {
		names = append(names, size.Name)
	}
	return names
}

func (v *variant) deviceKind() string {
	if v.Program.Target.IsCUDA() {
		return "cuda"
	}
	return "cpu"
}

func (v *variant) isFree(size string) bool {
	return v.Domain != nil && slices.Contains(v.Domain.free, size)
}

func (v *variant) isRandom() bool {
	return slices.ContainsFunc(v.Program.Params, func(p compiler.Param) bool { return p.Role == compiler.RoleKey })
}

// Label tells a user which kernel this is.
func (v *variant) Label() string {
	problem := v.Problem
	problem.Sizes = maps.Clone(v.Sizes)
	maps.DeleteFunc(problem.Sizes, func(name string, _ int64) bool { return v.isFree(name) })
	words := []string{"tuned", problem.Settings(), "for", v.Program.Target.String()}
	if v.Domain != nil {
		words[0] = "general"
	} else if v.Threads > 0 {
		words = append(words, fmt.Sprintf("(%s, threads=%d)", v.Device, v.Threads))
	} else {
		words = append(words, "("+v.Device+")")
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}
