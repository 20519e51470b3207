package measure

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"

	"github.com/autotune/autotune/compiler"
)

// linked gives a handwritten CUDA program with its kernel named as in the cubin. The driver cannot
// tell when a launch has the wrong arguments, so they are held against the PTX here.
func linked(p *compiler.Program, symbol, ptx string) (*compiler.Program, error) {
	if err := checkSignature(p, symbol, ptx); err != nil {
		return nil, &CompileError{Log: err.Error(), Source: p.Source}
	}
	renamed := *p
	renamed.Kernels = slices.Clone(p.Kernels)
	renamed.Kernels[0].Name = symbol
	return &renamed, nil
}

// ptxParam captures a parameter's kind and bits, and the length that a struct has.
var ptxParam = regexp.MustCompile(`\.param[^,]*?\.([bsuf])(\d+)[^,\[]*(?:\[(\d+)\])?`)

func checkSignature(p *compiler.Program, symbol, ptx string) error {
	kernel := p.Kernels[0]
	entry := regexp.MustCompile(`\.entry\s+` + regexp.QuoteMeta(symbol) + `\s*\(([^)]*)\)`).FindStringSubmatch(ptx)
	if entry == nil {
		return fmt.Errorf("%s is not a kernel: name a __global__ function", kernel.Name)
	}
	taken := ptxParam.FindAllStringSubmatch(entry[1], -1)
	if len(taken) != len(kernel.Args) {
		return fmt.Errorf("%s takes %d arguments, and %d are declared: list each of them, in order", kernel.Name, len(taken), len(kernel.Args))
	}
	for i, match := range taken {
		bits, _ := strconv.Atoi(match[2])
		length, _ := strconv.Atoi(match[3])
		size, param := bits/8*max(length, 1), p.Params[kernel.Args[i]]
		if !fits(param, match[1], size) {
			return fmt.Errorf("argument %d of %s has %d bytes (.%s%s in PTX), which does not fit %s, declared as %s %s: correct its type or the order",
				i+1, kernel.Name, size, match[1], match[2], param.Name, param.Role, param.Type)
		}
	}
	return nil
}

// fits lets an integer go to a narrower parameter, which takes its low bytes. The kind b says nothing of the type.
func fits(param compiler.Param, kind string, size int) bool {
	switch {
	case param.Role == compiler.RoleInput || param.Role == compiler.RoleOutput:
		return kind != "f" && size == 8
	case param.Type.IsFloat():
		return (kind == "f" || kind == "b") && size == param.Type.Bytes()
	}
	return kind != "f" && size <= param.Type.Bytes()
}
