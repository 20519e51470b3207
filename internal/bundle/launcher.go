package bundle

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

// own names one of the runtime's functions or types, and constant one of its constants.
func (v *variant) own(name string) string { return v.function.library + "_" + name }

func (v *variant) constant(name string) string { return strings.ToUpper(v.own(name)) }

func (v *variant) c() notation {
	n := notation{sizes: indexed("size", v.function.Sizes), formats: map[string]string{}}
	for op, name := range map[string]string{"*": "Mul", "//": "Div", "%": "Mod", "min": "Min", "max": "Max"} {
		n.formats[op] = v.own(name) + "(%s, %s)"
	}
	for i, p := range v.Program.Params {
		if p.Role == compiler.RoleCounter {
			n.sizes[p.Name] = fmt.Sprintf("p[%d].value.i64", i)
		}
	}
	return n
}

// Fits is the condition on sizes and types under which the variant may run.
func (v *variant) Fits() string {
	var conditions []string
	for i, name := range v.function.Types {
		conditions = append(conditions, fmt.Sprintf("type[%d] == %s", i, v.constant(v.Types[name])))
	}
	for i, name := range v.function.Sizes {
		if !v.isFree(name) {
			conditions = append(conditions, fmt.Sprintf("size[%d] == %d", i, v.Sizes[name]))
		}
	}
	if v.Domain != nil {
		for _, margin := range slices.Concat(v.Domain.margins, v.gridMargins()) {
			conditions = append(conditions, v.c().spell(margin)+" >= 0")
		}
	}
	if len(conditions) == 0 {
		return "true"
	}
	return strings.Join(slices.Compact(conditions), " &&\n         ")
}

// gridMargins refuse sizes before the first launch, which may already update a tensor in place.
func (v *variant) gridMargins() (margins []extent) {
	isCounter := func(name string) bool { return !slices.Contains(v.function.Sizes, name) }
	for _, k := range v.Program.Kernels {
		for axis, blocks := range k.Grid {
			if v.Program.Target.IsCUDA() && !isNumber(blocks) && !mentions(blocks, isCounter) {
				margins = append(margins, apply("-", number(v.Program.Target.MaxGrid[axis]), blocks))
			}
		}
	}
	return margins
}

// Needs gives the fields that say which devices suit the variant.
func (v *variant) Needs() string {
	needs := fmt.Sprintf(".arch = %s, .threads = %d", v.constant(v.Program.Target.Arch), v.Threads)
	if v.Program.Target.IsCUDA() {
		shared := int64(0)
		for _, k := range v.Program.Kernels {
			shared = max(shared, k.SharedBytes)
		}
		needs = fmt.Sprintf(".arch = %s, .exact_arch = %t, .shared_bytes = %d", v.Generation(), v.Generation() != v.capability(), shared)
	}
	return fmt.Sprintf("%s, .general = %t", needs, v.Domain != nil)
}

// Body gives the lines that check, prepare, launch and clean up.
func (v *variant) Body() (lines []string) {
	lines = v.scalarChecks()
	if v.isRandom() {
		lines = append(lines, fmt.Sprintf("const %s random = %s(call);", v.own("random"), v.own("Draw")))
	}
	lines = append(lines, v.own("Param")+" p[] = {")
	for i := range v.Program.Params {
		lines = append(lines, "    {"+v.param(i)+"},")
	}
	count := len(v.Program.Params)
	lines = append(lines, "};", fmt.Sprintf("%s(call, p, %d);", v.own("Begin"), count))
	return slices.Concat(lines, v.indexChecks(), v.steps(v.Program.Steps), []string{fmt.Sprintf("%s(call, p, %d);", v.own("End"), count)})
}

func (v *variant) scalarOf(position int) string {
	return fmt.Sprintf("argument[%d].%s", position, v.function.scalarField(position))
}

func (v *variant) scalarChecks() (lines []string) {
	for i, a := range v.arguments {
		if a.kind == scalar && a.elem.IsInteger() && (a.elem != graph.I64 || v.function.isReal(i)) {
			least, most := tensor.Limits(a.elem)
			lines = append(lines, fmt.Sprintf("%s(call, %s, (double)%s, %d.0, %d.0);", v.own("CheckScalar"), cString(a.name), v.scalarOf(i), least, most))
		}
	}
	return lines
}

// indexChecks are left out on a GPU, where the host would have to wait for the stream.
func (v *variant) indexChecks() (lines []string) {
	for i, p := range v.Program.Params {
		if p.Role != compiler.RoleInput || v.Program.Target.IsCUDA() || !v.arguments[v.argumentOf[i]].isDense() {
			continue
		}
		for _, limit := range v.arguments[v.argumentOf[i]].limits {
			lines = append(lines, fmt.Sprintf("%s(call, &p[%d], %s, %s);", v.own("CheckIndices"), i, v.constant(p.Type.String()), v.c().spell(limit)))
		}
	}
	return slices.Compact(lines)
}

func (v *variant) param(position int) string {
	p := v.Program.Params[position]
	memory := func(flags ...string) string {
		for i, flag := range flags {
			flags[i] = v.constant(flag)
		}
		bytes := apply("*", p.Elements, number(int64(p.Type.Bytes())))
		return fmt.Sprintf(".name = %s, .flags = %s, .bytes = %s", cString(p.Name), strings.Join(flags, " | "), v.c().spell(bytes))
	}
	switch p.Role {
	case compiler.RoleInput, compiler.RoleOutput:
		return fmt.Sprintf(".value = argument[%d], %s, .alignment = %d", v.argumentOf[position], memory(v.accessTo(position)...), v.alignment(p))
	case compiler.RoleScratch:
		if p.Zeroed {
			return memory("scratch", "zeroed")
		}
		return memory("scratch")
	case compiler.RoleScalar:
		return ".value." + converted(p.Type, v.scalarOf(v.argumentOf[position]))
	case compiler.RoleSize:
		return ".value.i64 = " + v.c().sizes[p.Name]
	case compiler.RoleKey:
		return ".value.i64 = random.seed"
	case compiler.RoleOffset:
		return ".value.i64 = random.offset"
	}
	return ".value.i64 = 0"
}

func converted(to graph.DType, value string) string {
	switch to.Computed() {
	case graph.F32:
		return "f32 = (float)" + value
	case graph.F64:
		return "f64 = " + value
	case graph.Bool:
		return "i64 = " + value + " != 0"
	}
	return "i64 = (int64_t)" + value
}

// accessTo counts an output as read if its aligned copy must keep what the kernel leaves alone.
func (v *variant) accessTo(position int) []string {
	switch a := v.arguments[v.argumentOf[position]]; {
	case a.kind == input:
		return []string{"read"}
	case a.kind == output && a.isDense() && v.Graph != nil && !v.Program.Handwritten:
		return []string{"write"}
	}
	return []string{"read", "write"}
}

// alignment asks no more than the code relies on, since malloc gives only 16 bytes. On the
// CPU, generated code needs more than an element's only for its non-temporal stores.
func (v *variant) alignment(p compiler.Param) int {
	switch {
	case v.Program.Handwritten:
		return 64
	case v.Program.Target.IsCUDA():
		return 16
	case p.Written && strings.Contains(v.Program.Source, "movnt"):
		return 64
	}
	return p.Type.Bytes()
}

func (v *variant) steps(steps []compiler.Step) (lines []string) {
	for _, step := range steps {
		if step.Body == nil {
			lines = append(lines, v.launch(step.Kernel)...)
			continue
		}
		lines = append(lines, fmt.Sprintf("for (p[%d].value.i64 = 0; p[%[1]d].value.i64 < %s; p[%[1]d].value.i64++) {", step.Counter, v.c().spell(step.Count)))
		for _, line := range v.steps(step.Body) {
			lines = append(lines, "  "+line)
		}
		lines = append(lines, "}")
	}
	return lines
}

func (v *variant) launch(index int) (lines []string) {
	k, address := v.Program.Kernels[index], v.own("Unit_"+v.ID)
	for i, position := range k.Symbols {
		lines = append(lines, fmt.Sprintf("%s(call, %s(%d), &p[%d]);", v.own("FillSymbol"), address, len(v.Program.Kernels)+i, position))
	}
	shared := k.SharedBytes
	if v.Program.Target.IsCUDA() && !v.Program.Handwritten && shared <= compiler.StaticSharedLimit {
		shared = 0
	}
	args := "NULL"
	if len(k.Args) > 0 {
		args = "(const int[]){" + joined(k.Args, strconv.Itoa) + "}"
	}
	return append(lines, fmt.Sprintf("%s(call, p, (%s){%s(%d), {%s}, {%s}, %d, %d, %s});", v.own("Start"), v.own("Launch"),
		address, index, joined(k.Grid[:], v.c().spell), joined(k.Block[:], v.c().spell), shared, len(k.Args), args))
}
