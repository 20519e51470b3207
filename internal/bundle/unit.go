package bundle

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var cpuFeatures = map[string]string{"avx2": "avx2,fma,f16c", "avx512": "avx2,fma,f16c,avx512f,avx512bw,avx512dq,avx512vl"}

var (
	gpuArchitecture = regexp.MustCompile(`^(?:-arch|--gpu-architecture)=sm_(\d+a?)$`)
	nvrtcOnly       = regexp.MustCompile(`^--?(default-device|device-as-default-execution-space|device-int128|no-cache|minimal|builtin-)`)
	forLinker       = regexp.MustCompile(`^-(l|L|Wl,|fopenmp|pthread)`)
)

func (v *variant) unitPath() string {
	return "src/" + v.deviceKind() + "/" + v.ID + extensions[v.deviceKind()]
}

// Guard is the macro of the processors that can build a CPU kernel, and is empty for CUDA.
func (v *variant) Guard() string {
	switch target := v.Program.Target; {
	case target.IsCUDA():
		return ""
	case target.Arch == "neon":
		return "__aarch64__"
	}
	return "__x86_64__"
}

// Features are the instructions that the unit may use, though the rest of the program may not.
func (v *variant) Features() string { return cpuFeatures[v.Program.Target.Arch] }

// capability is as in 90, or 90a for code that runs on that generation alone.
func (v *variant) capability() string {
	for _, option := range v.Program.Options {
		if match := gpuArchitecture.FindStringSubmatch(option); match != nil {
			return match[1]
		}
	}
	return strings.TrimPrefix(v.Program.Target.Arch, "sm_")
}

// Generation is the capability as a number.
func (v *variant) Generation() string { return strings.TrimSuffix(v.capability(), "a") }

type symbol struct {
	Name     string
	Optional bool
}

// Symbols are the CUDA variables that a handwritten kernel has filled before its launch.
func (v *variant) Symbols() (symbols []symbol) {
	for _, k := range v.Program.Kernels {
		for _, position := range k.Symbols {
			symbols = append(symbols, symbol{v.Program.Params[position].Name, slices.Contains(k.Args, position)})
		}
	}
	return symbols
}

// Command compiles the unit, with the functions that build.sh defines.
func (v *variant) Command() string {
	words := []string{"c", v.unitPath(), v.ID}
	if v.Program.Target.IsCUDA() {
		words[0] = "cu"
		words = append(words, "-gencode", fmt.Sprintf("'arch=compute_%s,code=[sm_%[1]s,compute_%[1]s]'", v.capability()))
	} else if v.Program.Handwritten && v.Features() != "" {
		words = append(words, "$(x86 -m"+strings.ReplaceAll(v.Features(), ",", " -m")+")")
	}
	compiling, _ := v.options()
	if slices.Contains(compiling, "-xc++") {
		words = append(words, "$(accepted -fno-gnu-unique)") // objcopy cannot hide GCC's unique symbols
	}
	for _, option := range compiling {
		words = append(words, shellWord(option))
	}
	if v.Program.Handwritten {
		words = slices.Insert(words, 0, "private")
	}
	return strings.Join(words, " ")
}

// options sorts the program's own. Hidden visibility is dropped, as build.sh hides more than it does.
func (v *variant) options() (compiling, linking []string) {
	for rest := v.Program.Options; len(rest) > 0; rest = rest[1:] {
		switch option := rest[0]; {
		case option == "-Xlinker" && len(rest) > 1:
			linking, rest = append(linking, "-Wl,"+rest[1]), rest[1:]
		case option == "-fopenmp" || option == "-pthread":
			compiling, linking = append(compiling, option), append(linking, option)
		case forLinker.MatchString(option) && !v.Program.Target.IsCUDA():
			linking = append(linking, option)
		case option != "-fvisibility=hidden" && !nvrtcOnly.MatchString(option) && !gpuArchitecture.MatchString(option):
			compiling = append(compiling, option)
		}
	}
	return compiling, linking
}

// Handwritten reports whether any kernel is a user's own.
func (l *library) Handwritten() bool {
	return slices.ContainsFunc(l.variants(), func(v *variant) bool { return v.Program.Handwritten })
}

// LinkOptions are what handwritten kernels ask of the linker.
func (l *library) LinkOptions() []string {
	var lists [][]string
	for _, v := range l.variants() {
		_, linking := v.options()
		if !slices.ContainsFunc(lists, func(other []string) bool { return slices.Equal(other, linking) }) {
			lists = append(lists, linking)
		}
	}
	return slices.Concat(lists...)
}
