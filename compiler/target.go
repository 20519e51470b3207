package compiler

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"
)

// Target is what the compiler knows of the machine that will run a program.
type Target struct {
	// Arch is sm_NN for CUDA, or the CPU's instruction set: avx512, avx2, sse2 or neon.
	Arch string `json:"arch"`
	// Processors counts multiprocessors on CUDA, and threads on the CPU.
	Processors int `json:"processors"`

	MaxThreads     int      `json:"max_threads,omitempty"` // in a block
	MaxBlock       [3]int64 `json:"max_block,omitzero"`
	MaxGrid        [3]int64 `json:"max_grid,omitzero"`
	MaxSharedBytes int64    `json:"max_shared_bytes"` // for a block, with the opt-in; on the CPU, a thread's scratch
}

// IsCUDA reports whether the target is a GPU.
func (t Target) IsCUDA() bool { return strings.HasPrefix(t.Arch, "sm_") }

// String is the spelling that ParseTarget reads.
func (t Target) String() string {
	if t.IsCUDA() {
		return "cuda:" + t.Arch
	}
	return "cpu:" + t.Arch
}

// vectorUnits gives the bytes in a vector register, and how many there are.
var vectorUnits = map[string]struct{ bytes, registers int }{
	"avx512": {64, 32}, "avx2": {32, 16}, "sse2": {16, 16}, "neon": {16, 32},
}

// gpuModels stands in for a device's own limits when there is none to ask:
// multiprocessors of a typical part, and KiB of shared memory for a block.
var gpuModels = map[int]struct{ processors, sharedKiB int }{
	70: {80, 96}, 75: {40, 64}, 80: {108, 163}, 86: {82, 99}, 87: {16, 163}, 89: {128, 99},
	90: {132, 227}, 100: {148, 227}, 103: {148, 227}, 120: {170, 99}, 121: {48, 99},
}

// ParseTarget reads cpu (this machine), cpu:ISA, cuda (sm_90) or cuda:sm_NN.
func ParseTarget(text string) (Target, error) {
	kind, arch, _ := strings.Cut(strings.ToLower(strings.TrimSpace(text)), ":")
	switch kind {
	case "cpu":
		if arch == "" {
			arch = hostArch()
		}
		if _, ok := vectorUnits[arch]; ok {
			return Target{Arch: arch, Processors: runtime.GOMAXPROCS(0), MaxSharedBytes: 8 << 20}, nil
		}
	case "cuda":
		if arch == "" {
			arch = "sm_90"
		}
		digits, prefixed := strings.CutPrefix(arch, "sm_")
		version, _ := strconv.Atoi(digits)
		if model, ok := gpuModels[version]; ok && prefixed {
			return Target{
				Arch: arch, Processors: model.processors, MaxThreads: 1024, MaxSharedBytes: int64(model.sharedKiB) << 10,
				MaxBlock: [3]int64{1024, 1024, 64}, MaxGrid: [3]int64{1<<31 - 1, 65535, 65535},
			}, nil
		}
	}
	return Target{}, fmt.Errorf("unknown target %q: use cpu, cpu:avx512|avx2|sse2|neon, "+
		"or cuda:sm_NN with NN one of 70, 75, 80, 86, 87, 89, 90, 100, 103, 120, 121", text)
}

func hostArch() string {
	switch {
	case runtime.GOARCH == "arm64":
		return "neon"
	case cpu.X86.HasAVX512F && cpu.X86.HasAVX512BW && cpu.X86.HasAVX512DQ && cpu.X86.HasAVX512VL:
		return "avx512"
	case cpu.X86.HasAVX2 && cpu.X86.HasFMA:
		return "avx2"
	}
	return "sse2"
}
