// Package probes holds the fastest known ways to do one simple thing: to read, to
// copy, or to multiply and add. Their rates are the limits that kernels are judged by.
//
// Every probe takes one input and one output, and works through pieces of the input.
package probes

import (
	_ "embed"
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
)

var (
	//go:embed kernels/cpu.c
	cpuSource string
	//go:embed kernels/cuda.cu
	cudaSource string
)

// The probes.
const (
	Read    = "read"
	Copy    = "copy"
	Stream  = "stream"  // a copy past the CPU's caches
	Streams = "streams" // several of those side by side
	Peak    = "peak"
	Pairs   = "pairs" // of bf16, on a CPU
	MMA     = "mma"   // on tensor cores, from sm_80
	TF32    = "tf32"  // the same with TF32 operands
	WGMMA   = "wgmma" // on those of sm_90

	WGMMATF32 = "wgmma_tf32"

	// These go through memory in order, and prefetch from several pages in turn.
	wovenRead, wovenStream = "woven_read", "woven_stream"
)

const (
	// Piece is a usual number of elements in a piece, on any target.
	Piece = 3 << 14
	// Steps is the number of multiplications that follow one another in a probe of arithmetic.
	Steps = 2048

	// A piece is a whole number of what one turn of a loop, or one block, takes.
	cpuGrain, cudaGrain = 384, 4 * block * loads

	block, loads, chains, warp = 256, 4, 8, 32
)

// Grain divides every piece of a target.
func Grain(target compiler.Target) int64 {
	if target.IsCUDA() {
		return cudaGrain
	}
	return cpuGrain
}

// Reads lists a target's ways to read.
func Reads(target compiler.Target) []string {
	if target.IsCUDA() {
		return []string{Read}
	}
	return []string{Read, wovenRead}
}

// Copies lists a target's ways to copy.
func Copies(target compiler.Target) []string {
	if target.IsCUDA() {
		return []string{Copy}
	}
	return []string{Copy, Stream, Streams, wovenStream}
}

// CopiedShare is the part of some traffic that is writes, and a read to go with each.
func CopiedShare(bytes, written int64) float64 { return min(1, 2*float64(written)/float64(bytes)) }

// Program gives a probe of f32 or f64 numbers. Its output has a number for each piece if it reads, and else is as large as its input.
func Program(target compiler.Target, probe string, number graph.DType, pieces, piece int64) *compiler.Program {
	source, tasks, threads, outputs := fmt.Sprintf("#define PIECE %d\n%s", piece, cpuSource), pieces, int64(1), pieces*piece
	if slices.Contains(Reads(target), probe) {
		outputs = pieces
	}
	if target.IsCUDA() {
		source = fmt.Sprintf("#define BLOCK %d\n#define LOADS %d\n#define CHAINS %d\n%s", block, loads, chains, cudaSource)
		if tasks, threads = pieces*piece/cudaGrain, block; probe == Copy {
			tasks *= loads
		}
	}
	spelling := map[graph.DType]string{graph.F32: "float", graph.F64: "double"}[number]
	one := compiler.Extent{Value: 1}
	p := &compiler.Program{
		Target: target, Source: fmt.Sprintf("#define NUMBER %s\n#define STEPS %d\n%s", spelling, Steps, source),
		Params: []compiler.Param{
			{Name: "x", Role: compiler.RoleInput, Type: number, Elements: compiler.Extent{Value: pieces * piece}},
			{Name: "y", Role: compiler.RoleOutput, Type: number, Elements: compiler.Extent{Value: outputs}},
		},
		Kernels: []compiler.Kernel{{
			Name: "probe_" + probe, Args: []int{0, 1},
			Grid: [3]compiler.Extent{{Value: tasks}, one, one}, Block: [3]compiler.Extent{{Value: threads}, one, one},
		}},
		Steps: []compiler.Step{{Kernel: 0}}, Deterministic: true,
	}
	if probe == WGMMA || probe == WGMMATF32 {
		p.Options = []string{"--gpu-architecture=sm_90a"}
	}
	return p
}

// Arithmetic gives a probe of arithmetic that keeps the whole target busy for about a millisecond, and counts its operations.
func Arithmetic(target compiler.Target, probe string, number graph.DType) (p *compiler.Program, operations float64) {
	if !target.IsCUDA() {
		const piece = Piece / 8 // short enough to fit between a busy machine's interruptions
		pieces := 2 * int64(target.Processors)
		return Program(target, probe, number, pieces, piece), float64(pieces * piece * Steps * 2)
	}
	way := map[string]struct{ blocksEach, productsInBlock int64 }{
		Peak:      {96, block},
		MMA:       {24, block / warp * 16 * 8 * 16},
		TF32:      {24, block / warp * 16 * 8 * 8},
		WGMMA:     {12, block / (4 * warp) * 64 * 64 * 16},
		WGMMATF32: {12, block / (4 * warp) * 64 * 64 * 8},
	}[probe]
	blocks := way.blocksEach * int64(target.Processors)
	return Program(target, probe, number, blocks, cudaGrain), float64(blocks * way.productsInBlock * chains * Steps * 2)
}
