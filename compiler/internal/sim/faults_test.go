package sim_test

import (
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/sim"
)

// Each case is a right program, and the one edit that breaks it.
type breakage struct {
	name, text   string
	right, wrong string
	kind         sim.Kind
	message      string
}

func (c breakage) check(t *testing.T, options sim.Options) {
	t.Run(c.name, func(t *testing.T) {
		text := "module(X Y: f32[64])\n" + c.text
		run(t, text, options)
		wantFault(t, strings.Replace(text, c.right, c.wrong, 1), options, c.kind, c.message)
	})
}

func TestEachFaultIsFound(t *testing.T) {
	for _, c := range []breakage{
		{"a dropped tail guard", "launch k grid(3) block(24) { let i = bx*24 + tx; if i < 64 { Y[i] = 1 } }", "i < 64", "true",
			sim.OutOfBounds, "thread 16 of block 2 in k writes Y[64], but its shape is [64]"},
		{"a negative index", "Y[0] = X[1 - 1]", "1 - 1", "0 - 1", sim.OutOfBounds, "the host reads X[-1]"},
		{"past the end of a row", "alloc T: f32[2, 4]; T[0, 3] = 1", "0, 3", "0, 4", sim.OutOfBounds, "T[0, 4], but its shape is [2, 4]"},
		{"a vector's last lane", "Y[60:+4] = 1", "60", "61", sim.OutOfBounds, "Y[64]"},
		{"a use after free", "alloc T: f32[1]; T[0] = 1; Y[0] = T[0]; free T", "Y[0] = T[0]; free T", "free T; Y[0] = T[0]", sim.OutOfBounds, "freed"},
		{"too little shared memory", "launch shared 64 { shared S: f32[8] at 32; S[0] = 1 }", "at 32", "at 48", sim.OutOfBounds, "48 up to 80"},
		{"a misaligned vector", "launch block(4) { Y[tx*4:+4] = X[tx*4 + 4:+4] }", "+ 4:", "+ 2:", sim.Misaligned, "16 bytes at X[2]"},
		{"a misaligned shared buffer", "launch shared 64 { shared S: f32[4] at 16; S[0:+4] = 1 }", "at 16", "at 8", sim.Misaligned, "S[0]"},
		{"a misaligned streaming store", "streaming Y[8:+8] = 1", "8:", "4:", sim.Misaligned, "32 bytes"},
		{"too wide a vector", "launch { Y[0:+4] = 1 }", "+4", "+8", sim.Invalid, "at most 16 bytes"},
		{"an unset register", "launch block(2) { register r: f32; if tx < 2 { r = 1 }; Y[tx] = r }", "tx < 2", "tx < 1",
			sim.Uninitialised, "thread 1 of block 0"},
		{"an unset private element", "launch block(2) { private P: f32[2]; P[tx] = 1; Y[tx] = P[tx + 0] }", "tx + 0", "0", sim.Uninitialised, "P[0]"},
		{"a value from an earlier iteration", "for i<2 { alloc T: f32[1]; if i < 2 { T[0] = 1 }; Y[i] = T[0] }", "i < 2", "i < 1", sim.Uninitialised, "T[0]"},
		{"shared memory of an earlier block", "launch grid(2) shared 4 { shared S: f32[1]; if bx < 2 { S[0] = 1 }; Y[bx] = S[0] }",
			"bx < 2", "bx < 1", sim.Uninitialised, "block 1"},
		{"a sum into an uncleared temporary", "global T: f32[1]; launch { T[0] = 0 }; launch grid(2) { atomic T[0] += 1 }",
			"T[0] = 0", "Y[0] = 0", sim.Uninitialised, "adds to T[0]"},
		{"live buffers that overlap", "launch shared 16 { shared A: f32[2] at 0; shared B: i8[4] at 8; A[1] = 1; B[2] = 1; Y[0] = A[1] }",
			"at 8", "at 4", sim.Uninitialised, "overwritten"},
		{"a counter left set", "global C: i32[1] zeroed; launch { atomic C[0] += 1; C[0] = 0 }", "C[0] = 0", "Y[0] = 0", sim.NotCleared, "C[0] is left as 1"},
		{"a barrier under a mask", "launch block(33) { if bx < 1 { barrier } }", "bx < 1", "tx < 32", sim.DivergentBarrier, "thread 32 does not reach"},
		{"a barrier in an uneven loop", "launch block(32) { for k<2 { barrier } }", "k<2", "k<(64 - tx) // 32", sim.DivergentBarrier, "thread 1 does not"},
		{"a shuffle under a mask", "launch block(64) { if tx < 32 { let v = shuffle(X[tx], 1) } }", "< 32", "< 40", sim.BadShuffle, "without thread 40"},
		{"a shuffle with no partner", "launch block(48) { let v = shuffle(X[tx], 8) }", ", 8", ", 16", sim.BadShuffle, "only 16 threads"},
		{"a negative dividend", "launch block(2) { Y[tx] = X[quot(tx + 1, 2)] }", "+ 1", "- 1", sim.BadDivision, "divides -1 by 2"},
		{"a zero divisor", "for i<2 { Y[rem(5, i + 1)] = 1 }", "i + 1", "i", sim.BadDivision, "divides 5 by 0"},
		{"an index past 32 bits", "launch block(3) { Y[tx] = X[tx*1073741824 // 1073741824] }", "(3)", "(3) narrow", sim.Overflow, "2147483648"},
		{"a loop that ends past 32 bits", "launch k narrow { for i in 2147483646:+1 { Y[0] = 1 } }", "+1", "+2", sim.Overflow, "2147483648"},
	} {
		c.check(t, sim.Options{CUDA: true})
	}
}

const (
	reversal = `launch block(32) { shared S: f32[32]
		for k<2 { S[tx] = X[k*32 + tx]; barrier; Y[k*32 + tx] = S[31 - tx];  barrier } }`
	reuse = `launch block(8) shared 64 {
		{ shared A: f64[8] at 0; A[tx] = 1; barrier; Y[tx] = f32(A[7 - tx]) };  barrier
		{ shared B: f32[8] at 4; B[tx] = 2 } }`
	gridSum = `global P: f32[4, 8] volatile; global C: i32[1] zeroed
		launch grid(4) block(8) {
			shared Last: i32[1]
			P[bx, tx] = X[bx*8 + tx]; fence; barrier
			if tx == 0 { let ticket = atomic C[0] += 1; Last[0] = ticket; if ticket == 3 { C[0] = 0 } }
			barrier
			if Last[0] == 3 { Y[tx] = P[0, 7 - tx] + P[1, 7 - tx] + P[2, 7 - tx] + P[3, 7 - tx] }
		}`
)

func TestEachRaceIsFoundInAnyBlockOrder(t *testing.T) {
	const unordered = "no fence and atomic counter"
	for _, c := range []breakage{
		{"a read after a write", reversal, "; barrier", "", sim.Race, "reads S[31] after a write by thread 31 of block 0, with no barrier"},
		{"a write in the next iteration", reversal, ";  barrier", "", sim.Race, "writes S[0] after a read by thread 31"},
		{"bytes reused too soon", reuse, ";  barrier", "", sim.Race, "writes B[0] after a read"},
		{"a dropped predicate", "launch block(2) { if tx == 0 { Y[0] = 1 } }", "tx == 0", "true", sim.Race, "writes Y[0] after a write"},
		{"a writer among the readers", "launch block(2) { let v = Y[0]; barrier; if tx == 1 { Y[0] = v } }", "barrier; ", "", sim.Race, "several threads"},
		{"a plain sum by many blocks", "launch grid(2) { atomic Y[0] += 1 }", "atomic", "", sim.Race, unordered},
		{"a read during a sum", "launch block(2) { atomic Y[0] += 1; barrier; Y[tx + 1] = Y[0] }", "barrier; ", "", sim.Race, "an atomic addition"},
		{"clearing in the launch that sums", "launch { Y[0] = 0 }; launch grid(3) { atomic Y[0] += 1 }",
			"{ atomic", "{ if bx == 0 { Y[0] = 0 }; barrier; atomic", sim.Race, unordered},
		{"overwriting what another block reads", "launch grid(2) { let v = Y[0]; if bx == 1 { Y[1] = v } }", "Y[1]", "Y[0]", sim.Race, unordered},
		{"a hand-off with no fence", gridSum, "fence; ", "", sim.Race, unordered},
		{"a fence before the store", gridSum, "P[bx, tx] = X[bx*8 + tx]; fence", "fence; P[bx, tx] = X[bx*8 + tx]", sim.Race, unordered},
		{"a ticket taken before all have stored", gridSum, "fence; barrier", "fence", sim.Race, unordered},
		{"one thread's fence for all", strings.Replace(gridSum, "fence; barrier", "barrier; if tx == 0 { fence }", 1),
			"barrier; if tx == 0 { fence }", "if tx == 0 { fence }; barrier", sim.Race, unordered},
		{"partials that are not volatile", gridSum, " volatile", "", sim.Race, "not volatile"},
	} {
		for seed := range uint64(4) {
			c.check(t, sim.Options{CUDA: true, Seed: seed, Repeat: 1})
		}
	}
}

func TestWrongArgumentsAreRefused(t *testing.T) {
	wantFault(t, "module(Y: f32[n*2], n)\nY[0] = 1", sim.Options{}, sim.Invalid, "needs 40 bytes, but was given 20")
	wantFault(t, "module(Y: f32[1])\ncall f(&Y)", sim.Options{}, sim.Invalid, "host function f")
}
