package variant

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/space"
)

const entryName = "autotune_entry"

func (m *Maker) macros(schedule space.Schedule, geometry handwritten.Geometry) (macros map[string]string, err error) {
	macros = map[string]string{}
	if m.kernel.KernelTunerMacros {
		macros["kernel_tuner"] = "1"
		for axis, letter := range "xyz" {
			if m.kernel.IsCUDA() {
				macros["block_size_"+string(letter)], macros["grid_size_"+string(letter)] = fmt.Sprint(geometry.Block[axis]), fmt.Sprint(geometry.Grid[axis])
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(schedule)) {
		if macros[name], err = handwritten.Macro(name, schedule[name]); err != nil {
			return nil, err
		}
	}
	return macros, nil
}

// define puts the macros before the user's text. CUDA expands none in `#pragma unroll`, so
// as in Kernel Tuner a loop_unroll_factor is a constant there, and 0 takes the pragma away.
func (m *Maker) define(macros map[string]string) string {
	var text strings.Builder
	source := m.kernel.Source
	for _, name := range slices.Sorted(maps.Keys(macros)) {
		if !m.kernel.IsCUDA() || !strings.Contains(name, "loop_unroll_factor") {
			fmt.Fprintf(&text, "#define %s %s\n", name, macros[name])
			continue
		}
		if fmt.Fprintf(&text, "constexpr int %s = %s;\n", name, macros[name]); macros[name] == "0" {
			source = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*pragma[ \t]+unroll[ \t]+`+name+`\b`).ReplaceAllString(source, "")
		}
	}
	return text.String() + source
}

var word = regexp.MustCompile(`\w+`)

// expand writes out the knobs in a name such as blur<float, TILE>.
func expand(name string, macros map[string]string) string {
	return word.ReplaceAllStringFunc(name, func(w string) string { return cmp.Or(macros[w], w) })
}

var cTypes = map[graph.DType]string{
	graph.Bool: "unsigned char", graph.I8: "signed char", graph.U8: "unsigned char", graph.I32: "int", graph.I64: "long long",
	graph.F32: "float", graph.F64: "double",
}

// Arrays go as void pointers, since the kernel may know them by a type of its own. The pragmas make
// errors of a scalar in an array's place, and of a function that is not there.
const (
	cEntry = `#line 1 "the call of the kernel"
#pragma GCC diagnostic error "-Wint-conversion"
#pragma GCC diagnostic error "-Wimplicit-function-declaration"
`
	cxxEntry = `#line 1 "the call of the kernel"
struct autotune_array {
  void *autotune_data;
  template <class autotune_T> operator autotune_T *() const { return (autotune_T *)autotune_data; }
};
extern "C" `
)

// entry calls the kernel once, from a function with the signature of a Program's kernels.
func (m *Maker) entry() string {
	head, array := cEntry, "autotune_args[%d]"
	if m.kernel.Language == "c++" {
		head, array = cxxEntry, "autotune_array{autotune_args[%d]}"
	}
	var arguments []string
	for i, position := range m.template.Kernels[0].Args {
		argument := fmt.Sprintf(array, i)
		if p := m.template.Params[position]; p.Role == compiler.RoleScalar || p.Role == compiler.RoleSize {
			argument = fmt.Sprintf("*(const %s *)autotune_args[%d]", cmp.Or(m.kernel.Arguments[i].CType, cTypes[p.Type]), i)
		}
		arguments = append(arguments, argument)
	}
	return fmt.Sprintf("%s__attribute__((visibility(\"default\")))\nvoid %s(void *const *autotune_args, long long autotune_task, void *autotune_scratch) {\n"+
		"  (void)autotune_task, (void)autotune_scratch;\n  %s(%s);\n}\n", head, entryName, m.kernel.Name, strings.Join(arguments, ", "))
}
