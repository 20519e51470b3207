package measure

import (
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/measure/internal/build"
)

// Occupancy is the target's for blocks of one CUDA kernel, with the registers and shared memory that Log gives that kernel.
// A name that the binary lacks, such as a handwritten one before it is mangled, stands for its first kernel.
func (b *Binary) Occupancy(kernel string, threads int64) float64 {
	p := b.Program
	own := p.Kernels[max(slices.IndexFunc(p.Kernels, func(k compiler.Kernel) bool { return k.Name == kernel }), 0)]
	usage := build.ParseUsage(build.ReportOf(b.Log, own.Name))
	return p.Target.Occupancy(threads, usage.Registers, sharedBytes(p, usage.SharedBytes, own.SharedBytes))
}

// sharedBytes is all of a block's shared memory, of which ptxas reports only the static part.
func sharedBytes(p *compiler.Program, static, declared int64) int64 {
	switch {
	case p.Handwritten:
		return static + declared
	case declared > compiler.StaticSharedLimit:
		return declared
	}
	return static
}
