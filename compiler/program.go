package compiler

import (
	"github.com/autotune/autotune/compiler/graph"
)

// Program is one schedule of a graph, lowered to source. Its JSON form is enough
// to build and run it again. It is immutable, so goroutines may share it.
//
// On CUDA each kernel is an extern "C" __global__ function of its arguments. On
// the CPU it runs one task, and has the signature
//
//	void name(void *const *args, int64_t task, void *scratch)
//
// where args[i] points to a tensor's first element or to a scalar's value, and
// scratch is SharedBytes that no other thread uses. Tensors and scratch start on
// a 64-byte boundary.
type Program struct {
	Target        Target   `json:"target"`
	Source        string   `json:"source"`
	Params        []Param  `json:"params"`
	Kernels       []Kernel `json:"kernels"`
	Steps         []Step   `json:"steps"`
	Deterministic bool     `json:"deterministic"` // false where atomics leave the order of additions open
	// Handwritten marks a user's own source, with one kernel. On CUDA that kernel's Name is a C++ name,
	// which the cubin may hold mangled, and its SharedBytes are all dynamic.
	Handwritten bool `json:"handwritten,omitempty"`
	// Options are added to the toolchain's.
	Options []string `json:"options,omitempty"`
}

// Role says where the value of a Param comes from.
type Role string

// The roles, in the order that a Program lists them.
const (
	RoleInput   Role = "input"   // a tensor; Written if an output aliases it
	RoleScalar  Role = "scalar"  // an input without a shape, passed by value; a 16-bit float is passed as f32
	RoleOutput  Role = "output"  // a tensor
	RoleSize    Role = "size"    // an int64: the symbolic size called Name
	RoleKey     Role = "key"     // an int64 that seeds the random numbers
	RoleOffset  Role = "offset"  // an int64 that the launcher advances by one after each call
	RoleScratch Role = "scratch" // a temporary that the launcher provides
	RoleCounter Role = "counter" // an int64: the iteration of a host loop
)

// Param is something that kernels are given.
type Param struct {
	Name string      `json:"name"`
	Role Role        `json:"role"`
	Type graph.DType `json:"type"`
	// Position is the place among the graph's inputs, or for RoleOutput among its outputs.
	Position int `json:"position"`
	// Elements is the length of a tensor's storage.
	Elements Extent `json:"elements,omitzero"`
	Written  bool   `json:"written,omitempty"`
	// Zeroed scratch is cleared once, before the first call; every call leaves it cleared.
	Zeroed bool `json:"zeroed,omitempty"`
}

// Kernel is a function in Source and the shape of its launch. On the CPU, Grid[0] counts tasks.
type Kernel struct {
	Name  string    `json:"name"`
	Args  []int     `json:"args"` // positions in Params
	Grid  [3]Extent `json:"grid"`
	Block [3]Extent `json:"block"`
	// SharedBytes above StaticSharedLimit are dynamic on CUDA: asked for at the launch, with the opt-in set.
	SharedBytes int64 `json:"shared_bytes"`
	// Symbols are the positions of Params that are copied to the CUDA variables of their names before
	// the launch. One that is also among Args need not have such a variable.
	Symbols []int `json:"symbols,omitempty"`
}

// StaticSharedLimit is the most shared memory that a CUDA kernel can declare statically.
const StaticSharedLimit = 48 << 10

// Step is a launch of Kernels[Kernel] or, if it has a Body, a host loop that
// counts Params[Counter] up to Count.
type Step struct {
	Kernel  int    `json:"kernel"`
	Counter int    `json:"counter,omitempty"`
	Count   Extent `json:"count,omitzero"`
	Body    []Step `json:"body,omitempty"`
}
