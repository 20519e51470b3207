package bundle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
)

// cTypes leaves out the 16-bit floats, for which C has no common type.
var cTypes = map[graph.DType]string{
	graph.Bool: "uint8_t", graph.I8: "int8_t", graph.U8: "uint8_t", graph.I32: "int32_t", graph.I64: "int64_t", graph.F32: "float", graph.F64: "double",
}

// cName has a prefix, which keeps it apart from keywords and from the caller's macros.
func (f *function) cName(position int) string {
	prefix := "type_"
	if arguments := f.arguments(); position < len(arguments) {
		prefix = map[kind]string{input: "in_", scalar: "in_", updated: "inout_", output: "out_"}[arguments[position].kind]
	} else if position < len(arguments)+len(f.Sizes) {
		prefix = "n_"
	}
	return prefix + f.identifiers[position]
}

func (f *function) cType(position int) string {
	arguments := f.arguments()
	switch {
	case position >= len(arguments)+len(f.Sizes):
		return f.library + "_type "
	case position >= len(arguments) || arguments[position].kind == scalar && !f.isReal(position):
		return "int64_t "
	case arguments[position].kind == scalar:
		return "double "
	}
	pointee := cTypes[arguments[position].elem]
	if pointee == "" || len(f.typesOf(position)) > 1 {
		pointee = "void"
	}
	if arguments[position].kind == input {
		pointee = "const " + pointee
	}
	return pointee + " *"
}

func (f *function) typesOf(position int) (types []string) {
	for _, v := range f.variants {
		types = append(types, v.arguments[position].elem.String())
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// Prototype declares the function for one device.
func (f *function) Prototype(device string) string {
	var parameters []string
	for i := range f.identifiers {
		parameters = append(parameters, f.cType(i)+f.cName(i))
	}
	name := f.library + "_" + f.name + map[string]string{"cuda": "_cuda"}[device]
	return fmt.Sprintf("%[1]s_status %[2]s(%[3]s)", f.library, name, strings.Join(append(parameters, "const "+f.library+"_options *options"), ", "))
}

// Forwarded packs the parameters into the arrays of arguments, sizes and types.
func (f *function) Forwarded() string {
	var values, sizes, types []string
	for i := range f.identifiers {
		switch name, count := f.cName(i), len(f.arguments()); {
		case i >= count+len(f.Sizes):
			types = append(types, name)
		case i >= count:
			sizes = append(sizes, name)
		case f.arguments()[i].kind != scalar:
			values = append(values, "{.pointer = (void *)"+name+"}")
		default:
			values = append(values, "{."+f.scalarField(i)+" = "+name+"}")
		}
	}
	return strings.Join([]string{cArray(f.library+"_Value", values), cArray("int64_t", sizes), cArray(f.library+"_type", types)}, ",\n      ")
}

func (f *function) scalarField(position int) string {
	if f.isReal(position) {
		return "f64"
	}
	return "i64"
}

func cArray(element string, items []string) string {
	if len(items) == 0 {
		return "NULL"
	}
	return "(const " + element + "[]){" + strings.Join(items, ", ") + "}"
}

// Description gives the lines of a comment on the arguments and the kernels.
func (f *function) Description() (lines []string) {
	plain := notation{sizes: map[string]string{}, formats: map[string]string{"min": "min(%s, %s)", "max": "max(%s, %s)"}}
	for i, name := range f.Sizes {
		plain.sizes[name] = f.sizeIdentifiers()[i]
	}
	for i := range f.arguments() {
		var layouts []string
		for _, v := range f.variants {
			a := v.arguments[i]
			layout := plain.list(a.shape)
			if a.kind == scalar {
				layout = fmt.Sprint("(default ", a.fallback, ")")
			} else if !a.isDense() {
				layout += " with strides " + plain.list(a.strides)
			}
			if !slices.Contains(layouts, layout) {
				layouts = append(layouts, layout)
			}
		}
		lines = append(lines, fmt.Sprintf("%-7s %s: %s %s", f.arguments()[i].kind, f.identifiers[i], strings.Join(f.typesOf(i), " or "), strings.Join(layouts, " or ")))
	}
	for _, v := range f.variants {
		lines = append(lines, "kernel  "+cString(v.Label()))
	}
	return lines
}
