package bundle

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
)

var torchTypes = map[string]string{
	"boolean": "bool", "i8": "int8", "u8": "uint8", "i32": "int32", "i64": "int64", "f16": "float16", "bf16": "bfloat16", "f32": "float32", "f64": "float64",
}

// pythonFormats also work on the symbolic integers of torch.compile.
var pythonFormats = map[string]string{
	"min": "torch.sym_min(%s, %s)", "max": "torch.sym_max(%s, %s)", "//": "(%s // torch.sym_max(%s, 1))", "%": "(%s %% torch.sym_max(%s, 1))",
}

// operator is a function as PyTorch sees it. Its parameters are the tensors, a seed if it is random, the
// scalars, and as keywords the sizes and types that the tensors do not tell.
type operator struct {
	Name, Schema, Returns            string
	Devices, Arguments, Sizes, Types []string
	// Parameters are those of the Python function, and Passed what it gives the operator.
	Parameters, Passed []string
	Random             bool
	Forms              [][]string

	declared []string
}

// Operator describes the function to the Python runtime.
func (f *function) Operator() *operator {
	o := &operator{
		Name: f.name, Devices: f.Devices(), Sizes: f.sizeIdentifiers(), Types: f.typeIdentifiers(),
		Random: slices.ContainsFunc(f.variants, (*variant).isRandom),
	}
	untold := map[string]bool{}
	for _, v := range f.variants {
		form := v.form(untold)
		if !slices.ContainsFunc(o.Forms, func(other []string) bool { return slices.Equal(other, form) }) {
			o.Forms = append(o.Forms, form)
		}
	}
	outputs := o.addTensors(f)
	if o.Random {
		// Drawn outside the operator, so that torch.compile sees two calls as different.
		o.declared, o.Passed = append(o.declared, "Tensor? seed=None"), append(o.Passed, "_operators.draw_seed()")
	}
	o.addScalars(f)
	o.addSettings(f, untold)
	returned := strings.Join(slices.Repeat([]string{"Tensor"}, outputs), ", ")
	o.Returns = strings.ReplaceAll(returned, "Tensor", "torch.Tensor")
	if outputs != 1 {
		returned, o.Returns = "("+returned+")", "tuple["+o.Returns+"]"
	}
	if outputs == 0 {
		o.Returns = "None"
	}
	o.Schema = "(" + strings.Join(o.declared, ", ") + ") -> " + returned
	return o
}

func (o *operator) add(declared, parameter, passed string) {
	o.declared, o.Parameters, o.Passed = append(o.declared, declared), append(o.Parameters, parameter), append(o.Passed, passed)
}

func (f *function) pythonKind(position int) string {
	switch k := f.arguments()[position].kind; {
	case k != scalar:
		return string(k)
	case f.isReal(position):
		return "float"
	}
	return "int"
}

func (o *operator) addTensors(f *function) (outputs int) {
	for i, a := range f.arguments() {
		name := f.identifiers[i]
		o.Arguments = append(o.Arguments, fmt.Sprintf("(%q, %q)", name, f.pythonKind(i)))
		switch a.kind {
		case input:
			o.add("Tensor "+name, name+": torch.Tensor", name)
		case updated:
			o.add(fmt.Sprintf("Tensor(a%d!) %s", i, name), name+": torch.Tensor", name)
		case output:
			outputs++
		}
	}
	return outputs
}

func (o *operator) addScalars(f *function) {
	for i, a := range f.arguments() {
		if name, spelt := f.identifiers[i], f.pythonKind(i); a.kind == scalar {
			o.add(strings.Replace(spelt, "int", "SymInt", 1)+"? "+name+"=None", name+": "+spelt+" | None = None", name)
		}
	}
}

func (o *operator) addSettings(f *function, untold map[string]bool) {
	keyword := func(name, declared, annotated string) {
		if !slices.Contains(o.declared, "*") {
			o.declared, o.Parameters = append(o.declared, "*"), append(o.Parameters, "*")
		}
		o.add(declared+"? "+name+"=None", name+": "+annotated+" | None = None", name+"="+name)
	}
	for i, name := range f.Sizes {
		if untold[name] {
			keyword(o.Sizes[i], "SymInt", "int")
		}
	}
	for i, name := range f.Types {
		if f.typeIsUntold(name) {
			keyword(o.Types[i], "ScalarType", "torch.dtype")
		}
	}
}

// typeIsUntold reports whether two variants differ in a type although their inputs do not.
func (f *function) typeIsUntold(name string) bool {
	byInputs := map[string]string{}
	for _, v := range f.variants {
		inputs := joined(v.tensors(input, updated), func(a argument) string { return a.elem.String() })
		if other, seen := byInputs[inputs]; seen && other != v.Types[name] {
			return true
		}
		byInputs[inputs] = v.Types[name]
	}
	return false
}

func (v *variant) tensors(kinds ...kind) []argument {
	return slices.DeleteFunc(slices.Clone(v.arguments), func(a argument) bool { return !slices.Contains(kinds, a.kind) })
}

// form gives the fields of the runtime's Form, and notes the sizes that the caller may have to tell.
func (v *variant) form(untold map[string]bool) []string {
	f, inputs := v.function, v.tensors(input, updated)
	solved, told := solveSizes(f.Sizes, inputs)
	var sizes, tuned, fixed []string
	for i, name := range f.Sizes {
		sizes = append(sizes, solved[name])
		if slices.Contains(told, name) {
			untold[name], tuned = true, append(tuned, fmt.Sprintf("%d: %d", i, v.Sizes[name]))
		}
		if v.Graph == nil || v.Program.Handwritten || v.Graph.Sizes()[i].Fixed {
			fixed = append(fixed, fmt.Sprintf("%d: %d", i, v.Sizes[name]))
		}
	}
	python := notation{indexed("s", f.Sizes), pythonFormats}
	return []string{
		"ranks=" + pythonList(inputs, func(a argument) string { return strconv.Itoa(len(a.shape)) }),
		"types=" + pythonList(f.Types, func(name string) string { return "torch." + torchTypes[v.Types[name]] }),
		"scalars=" + pythonList(v.tensors(scalar), func(a argument) string { return pythonNumber(a.elem, a.fallback) }),
		"tuned={" + strings.Join(tuned, ", ") + "}",
		"fixed={" + strings.Join(fixed, ", ") + "}",
		"sizes=lambda shapes, told: [" + strings.Join(sizes, ", ") + "]",
		"layouts=lambda s: " + pythonList(slices.Concat(inputs, v.tensors(output)), func(a argument) string {
			return fmt.Sprintf("_Layout(torch.%s, %s, %s)", torchTypes[a.elem.String()], python.list(a.shape), python.list(a.strides))
		}),
	}
}

func pythonNumber(elem graph.DType, x float64) string {
	switch {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return fmt.Sprintf(`float("%v")`, x)
	case elem.IsFloat():
		return strconv.FormatFloat(x, 'g', -1, 64)
	}
	return strconv.FormatFloat(x, 'f', 0, 64)
}

// solveSizes writes each size in terms of the inputs' shapes, or else of what the caller tells.
func solveSizes(sizes []string, inputs []argument) (solved map[string]string, told []string) {
	python := notation{map[string]string{}, pythonFormats}
	solveOne := func(bareOnly bool) bool {
		for i, a := range inputs {
			for axis, length := range a.shape {
				if (length.Size != "" || !bareOnly) && python.invert(length, fmt.Sprintf("shapes[%d][%d]", i, axis)) {
					return true
				}
			}
		}
		return false
	}
	for len(python.sizes) < len(sizes) {
		if !solveOne(true) && !solveOne(false) {
			i := slices.IndexFunc(sizes, func(name string) bool { return python.sizes[name] == "" })
			python.sizes[sizes[i]], told = fmt.Sprintf("told[%d]", i), append(told, sizes[i])
		}
	}
	return python.sizes, told
}

// invert learns the spelling of e's one unknown size from that of e's value.
func (n notation) invert(e extent, value string) bool {
	isUnknown := func(size string) bool { return n.sizes[size] == "" }
	if e.Size != "" && isUnknown(e.Size) {
		n.sizes[e.Size] = value
		return true
	}
	if e.Op == "" || mentions(e.Args[0], isUnknown) == mentions(e.Args[1], isUnknown) {
		return false
	}
	open, known, openFirst := e.Args[0], e.Args[1], mentions(e.Args[0], isUnknown)
	if !openFirst {
		open, known = known, open
	}
	switch other := n.spell(known); {
	case e.Op == "+":
		return n.invert(open, "("+value+" - "+other+")")
	case e.Op == "-" && openFirst:
		return n.invert(open, "("+value+" + "+other+")")
	case e.Op == "-":
		return n.invert(open, "("+other+" - "+value+")")
	case e.Op == "*":
		return n.invert(open, fmt.Sprintf(n.formats["//"], value, other))
	}
	return false
}
