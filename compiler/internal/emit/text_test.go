package emit_test

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/compiler/internal/ir"
)

var rewrite = flag.Bool("rewrite", false, "refresh the expected text in testdata")

func counting(_ string, _ graph.DType, i int64) float64 { return float64(i%13 + 2) }

func printBoth(t *testing.T, m *ir.Module) (c, cuda string) {
	t.Helper()
	return must(emit.C(m, "avx2"))(t), must(emit.CUDA(m))(t)
}

func wantText(t *testing.T, source string, pieces ...string) {
	t.Helper()
	for _, piece := range pieces {
		if absent, ok := strings.CutPrefix(piece, "no "); strings.Contains(source, absent) == ok {
			t.Errorf("want %s in\n%s", piece, source)
		}
	}
}

func load(t *testing.T, name string) *ir.Module {
	return parse(t, string(must(os.ReadFile(filepath.Join("testdata", name+".ir")))(t)))
}

func TestKernelsReadAsExpectedAndRun(t *testing.T) {
	for file, run := range map[string]backend{"softmax.c": host(t).run, "rowsum.cu": shim} {
		t.Run(file, func(t *testing.T) {
			m := load(t, strings.TrimSuffix(file, filepath.Ext(file)))
			source, err := emit.CUDA(m)
			if filepath.Ext(file) == ".c" {
				source, err = emit.C(m, "avx2")
			}
			source, path := must(source, err)(t), filepath.Join("testdata", file)
			if *rewrite {
				must(0, os.WriteFile(path, []byte(source), 0o644))(t)
			}
			if source != string(must(os.ReadFile(path))(t)) {
				t.Errorf("the text changed; review it with -rewrite:\n%s", source)
			}
			agree(t, run, m, arguments(m, counting))
		})
	}
}

func TestC15_OnlyUnwrittenBuffersAreReadOnly(t *testing.T) {
	c, cuda := printBoth(t, parse(t, `module m(X Y Z: f32[8])
		launch k { Y[0] = X[0] + Y[1]; atomic Z[0] += 1 }`))
	wantText(t, c, "const float *restrict X", "  float *restrict Y", "  float *restrict Z")
	wantText(t, cuda, "const float *__restrict__ X", "float *__restrict__ Y", "no const float *__restrict__ Y", "no const float *__restrict__ Z")
}

func TestC15_BuffersThatThreadsShareAreNotRestricted(t *testing.T) {
	cuda := must(emit.CUDA(parse(t, `module m(X Y: f32[8])
		global P: f32[8] volatile
		launch k block(8) { Y[tx] = X[tx]; barrier; P[tx] = Y[7 - tx] }`)))(t)
	wantText(t, cuda, "const float *__restrict__ X", "float *Y", "volatile float *P")
}

func TestC19_MathFollowsTheOperandType(t *testing.T) {
	c, cuda := printBoth(t, parse(t, `module m(S: f32[1], D: f64[1], I: i32[1])
		launch k { S[0] = exp(S[0]); D[0] = exp(D[0]); I[0] = abs(I[0]) }`))
	for _, source := range []string{c, cuda} {
		wantText(t, source, "expf(S[0])", "exp(D[0])", "abs_i32(I[0])", "no fabs")
	}
}

func TestC19_MinAndMaxKeepNaN(t *testing.T) {
	forms := elementwise(floats, "$T", "min(a, b)", "max(a, b)", "max(a, 0)", "min(inf, a)", "max(a, nan)")
	m, args := matrix(t, kernels(forms, 1))
	onBoth(t, m, args)
	m, args = matrix(t, kernels(append(forms, form{"fold", floats, "$T", "Y[i] = fold_max(b); Y[i + 1] = fold_min(b)"}), 4, 8))
	agree(t, host(t).run, m, args)
}

func TestC20_IndicesAreWidenedUnlessTheyFit(t *testing.T) {
	const text = `module m(Y: i64[4], n)
		launch k grid(4) %s { Y[bx] = i64(bx * 2000000000 + (bx < n ? 3 : 5) * 2000000000 + tx) }`
	wide := parse(t, fmt.Sprintf(strings.Replace(text, " + tx", "", 1), ""))
	onBoth(t, wide, arguments(wide, counting))
	wantText(t, must(emit.CUDA(parse(t, fmt.Sprintf(text, ""))))(t), "const i64 bx = blockIdx.x;", "const i64 tx = threadIdx.x;")
	wantText(t, must(emit.CUDA(parse(t, fmt.Sprintf(text, "narrow"))))(t), "const int bx = blockIdx.x;", "i64 n_arg", "const int n = (int)n_arg;")
}

var awkwardNames = strings.Split("x,x,X,x_2,int,class,restrict,asm,linux,errno,NULL,M_PI,INLINE,EOF,true,bool,__global__,_Bool,"+
	"threadIdx,task,args,scratch,bx,n_arg,expf,memcpy,uint4,max_f32,f32x4,i64,u8,i8,load_f32x4,arena_k,task_of_k,cudaStreamDefault,"+
	"9lives,,größe,名前,a b,a*/b,a\nb,x;exit(1),\\,%s,$V", ",")

// awkward is a module whose buffers, variables and producers carry the awkward names.
func awkward(t *testing.T) *ir.Module {
	m := parse(t, "module m(Y: f32[4], n)\nlaunch k shared 16 narrow { shared T: f32[4] at 0; T[0:+4] = Y[0:+4]; Y[bx] = max(exp(T[0] - T[0]), f32(n)) }")
	l, y := m.Launches()[0], m.Params[0].Buffer.At(ir.Int(1))
	var lets []ir.Stmt
	for i, name := range awkwardNames {
		b, v := ir.NewBuffer(name, graph.F32, ir.Global, ir.Int(1)), ir.NewVar(name, y.Load().Type)
		m.Params = append(m.Params, ir.Param{Buffer: b})
		lets = append(lets, &ir.Let{Var: v, Value: ir.Float(graph.F32, float64(i))})
		l.Body = append(l.Body, &ir.Block{Producer: name, Body: []ir.Stmt{&ir.Store{To: b.At(ir.Int(0)), Value: v.Ref()}}})
	}
	l.Body = append(lets, l.Body...)
	return m
}

func TestC23_AnyNameIsLegalAndDistinct(t *testing.T) {
	m := awkward(t)
	onBoth(t, m, arguments(m, counting))
	for _, name := range awkwardNames {
		if legal := emit.Identifier(name); emit.Identifier(legal) != legal {
			t.Errorf("%q becomes %q, which is renamed again", name, legal)
		}
	}
}

func TestC23_TheSameInputGivesTheSameBytes(t *testing.T) {
	c, cuda := printBoth(t, awkward(t))
	if c2, cuda2 := printBoth(t, awkward(t)); c != c2 || cuda != cuda2 {
		t.Error("two printings differ")
	}
}

func TestC27_WhatCannotBePrintedIsRefused(t *testing.T) {
	for _, c := range []struct{ body, forC, forCUDA string }{
		{"launch k { call f(&X) }", `host function "f"`, `host function "f"`},
		{"call f(&X)", `host function "f"`, `host function "f"`},
		{"X[0] = 1", "outside a kernel", "outside a kernel"},
		{"launch k { thread t<4 { X[t] = 1 } }", "not serial", "not serial"},
		{"launch k { private P: f32[n]; P[0] = 1 }", "not a constant", "not a constant"},
		{"launch k { alloc P: f32[1]; P[0] = 1 }", "neither private nor shared", "neither private nor shared"},
		{"launch k { atomic H[0] += 1 }", "atomic add", "atomic add"},
		{"launch k {}; launch k {}", "unique", "unique"},
		{"launch int {}", "unreserved", "unreserved"},
		{"launch k { barrier }", "Barrier", ""},
		{"launch k { X[tx] = 1 }", `"tx"`, ""},
		{"launch k { X[0:+4] = X[4:+4] * 2 }", "", "arithmetic on a vector"},
		{"launch k { X[0:+8] = X[8:+8] }", "", "_f32x8"},
	} {
		m := parse(t, "module m(X: f32[16], H: f16[1], n)\n"+c.body)
		_, errC := emit.C(m, "avx2")
		_, errCUDA := emit.CUDA(m)
		for i, err := range []error{errC, errCUDA} {
			if want := []string{c.forC, c.forCUDA}[i]; (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("%s: got %v, want %q", c.body, err, want)
			}
		}
	}
	if _, err := emit.C(&ir.Module{}, "mips"); err == nil {
		t.Error("an unknown instruction set was accepted")
	}
}

const statements = `module m(Y: f32[12], I: i32[4], L: i64[2], D: f64[1], on: boolean, a: f32, small: i8)
		launch k shared 64 narrow {
			private empty: f32[0]
			register count: index
			count = 3
			for i in 1:+count { count = count + 1; Y[i] = f32(count) }
			if !on { Y[4] = 1 } else if a < 0 { Y[4] = 2 } else { Y[4] = a + f32(small) }
			{ shared A: i32[4] at 0; A[0] = I[0]; I[1] = A[0] }
			{ shared B: f32[4] at 0; B[0] = Y[0]; Y[5] = B[0] }
			shared C: f32[2, 2] at 16
			C[1, 0] = a; Y[6] = C[1, 0]
			prefetch Y[400]; prefetch far Y[800]
			let old = atomic I[2] += 2147483647'i32
			I[3] = old
			fence
			atomic Y[7] += a; atomic L[0] += -5'i64; atomic D[0] += 0.5'f64
		}`

func TestStatementsKeepTheirMeaning(t *testing.T) {
	m := parse(t, statements)
	onBoth(t, m, arguments(m, counting))
}

// shuffles exchanges each type in blocks of a short warp, of whole warps, and of both.
func shuffles(t *testing.T) *ir.Module {
	var params, body strings.Builder
	for _, elem := range strings.Fields(values) {
		fmt.Fprintf(&params, "Y_%s: %[1]s[64], ", elem)
		fmt.Fprintf(&body, "let v_%s = shuffle(Y_%[1]s[t], 2); Y_%[1]s[t] = v_%[1]s\n", elem)
	}
	text := "module m(" + params.String() + "n)\n"
	for i, block := range [][2]int{{8, 1}, {32, 2}, {4, 11}} {
		text += fmt.Sprintf("launch k%d block(%d, %d) { let t = ty * %[2]d + tx; %[4]s }\n", i, block[0], block[1], &body)
	}
	return parse(t, text)
}

func TestShufflesNameTheThreadsThatExist(t *testing.T) {
	m := shuffles(t)
	agree(t, shim, m, arguments(m, counting))
}
