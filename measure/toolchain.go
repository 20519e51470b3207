package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"time"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/build"
	"github.com/autotune/autotune/measure/internal/native"
)

// ToolchainOptions adjust a toolchain. The zero value suits tuning.
type ToolchainOptions struct {
	// Flags replace the C compiler's options for optimization and instruction set, or are added to NVRTC's.
	Flags []string
	// NVRTC names the library or its folder, in place of $AUTOTUNE_NVRTC and the usual places.
	NVRTC string
	// Timeout (one minute) and MemoryBytes (4 GiB) cut a compile off.
	Timeout     time.Duration
	MemoryBytes int64
}

// Toolchain builds programs for one target. Goroutines may share it.
type Toolchain struct {
	arch     string
	compiler *build.Compiler
}

// Binary is a program in machine code.
type Binary struct {
	Program   *compiler.Program
	Code      []byte // a shared library or a cubin
	PTX       string
	Log       string
	Resources Resources
}

// Resources is what a binary needs. The first four are known on CUDA only, and are
// the most of any of its kernels.
type Resources struct {
	Registers   int64 `json:"registers"`
	SpillBytes  int64 `json:"spill_bytes"`
	StackBytes  int64 `json:"stack_bytes"`
	SharedBytes int64 `json:"shared_bytes"`
	// ScratchBytes counts temporaries of a fixed size and, on the CPU, every thread's scratch.
	ScratchBytes int64 `json:"scratch_bytes"`
	CodeBytes    int64 `json:"code_bytes"`
	// CodeHash covers instructions and constants, but not the shapes of launches.
	CodeHash    string        `json:"code_hash"`
	CompileTime time.Duration `json:"compile_ns"`
}

// NewToolchain finds a working compiler for a target, or returns a *SetupError.
func NewToolchain(ctx context.Context, target compiler.Target, options ToolchainOptions) (*Toolchain, error) {
	return newToolchain(ctx, target, options, 0)
}

func newToolchain(ctx context.Context, target compiler.Target, options ToolchainOptions, cudaDriver int) (t *Toolchain, err error) {
	limits := build.Limits{Time: cmp.Or(options.Timeout, time.Minute), MemoryBytes: cmp.Or(options.MemoryBytes, 4<<30)}
	t = &Toolchain{arch: target.Arch}
	if target.IsCUDA() {
		t.compiler, err = build.NewNVRTC(ctx, options.NVRTC, target.Arch, cudaDriver, options.Flags, limits)
	} else {
		t.compiler, err = build.NewCC(ctx, target.Arch, options.Flags, limits)
	}
	if err != nil {
		return nil, err
	}
	return t, nil
}

// Version names the compiler and its release.
func (t *Toolchain) Version() string { return t.compiler.Version }

// Flags lists the compiler's options.
func (t *Toolchain) Flags() string { return t.compiler.Flags() }

// Close ends the toolchain's processes. Binaries stay usable.
func (t *Toolchain) Close() { t.compiler.Close() }

// Build compiles a program, at most one for each core at a time. A fault of the source is a *CompileError.
func (t *Toolchain) Build(ctx context.Context, p *compiler.Program) (*Binary, error) {
	if p.Target.Arch != t.arch {
		return nil, fmt.Errorf("the program was lowered for %s, and this toolchain builds for %s", p.Target.Arch, t.arch)
	}
	unit, mangled := build.Unit{Source: p.Source, Options: p.Options}, p.Handwritten && p.Target.IsCUDA()
	if mangled {
		unit.Kernel = p.Kernels[0].Name
	}
	output, err := t.compiler.CompileUnit(ctx, unit)
	if err == nil && mangled {
		p, err = linked(p, output.Symbol, output.PTX)
	}
	if err != nil {
		return nil, err
	}
	r := Resources{CompileTime: output.Elapsed}
	if r.CodeBytes, r.CodeHash, err = build.MachineCode(output.Code); err != nil {
		return nil, err
	}
	var shared int64
	for _, kernel := range p.Kernels {
		shared = max(shared, kernel.SharedBytes)
	}
	if p.Target.IsCUDA() {
		usage := build.ParseUsage(output.Log)
		r.Registers, r.SpillBytes, r.StackBytes = usage.Registers, usage.SpillBytes, usage.StackBytes
		r.SharedBytes = sharedBytes(p, usage.SharedBytes, shared)
	} else {
		r.ScratchBytes = shared * int64(p.Target.Processors)
	}
	for _, param := range p.Params {
		if elements, err := param.Elements.Eval(nil); err == nil && param.Role == compiler.RoleScratch {
			r.ScratchBytes += elements * int64(param.Type.Bytes())
		}
	}
	return &Binary{Program: p, Code: output.Code, PTX: output.PTX, Log: output.Log, Resources: r}, nil
}

// Disassemble lists the machine instructions of a CUDA binary, with nvdisasm.
func Disassemble(ctx context.Context, b *Binary) (string, error) {
	if !b.Program.Target.IsCUDA() {
		return "", errors.New("only CUDA binaries can be disassembled: use objdump -d on a CPU library")
	}
	nvdisasm, err := setup.Nvdisasm()
	if err != nil {
		return "", err
	}
	cubin, err := native.AnonymousFile(b.Code)
	if err != nil {
		return "", err
	}
	defer cubin.Close()
	cmd := exec.CommandContext(ctx, nvdisasm, "--print-code", "/dev/fd/3")
	cmd.ExtraFiles = append(cmd.ExtraFiles, cubin)
	text, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", nvdisasm, err, text)
	}
	return string(text), nil
}
