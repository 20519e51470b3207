package gpu

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtest"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/tensor"
)

const tileHeader = "module(A: f32[n, m], B: f32[m, n], C: f32[n, n], n m)"

const tileNest = `block p<(n + 31)//32 { block q<(n + 31)//32 {
	shared As: f32[32, 8]; shared Bs: f32[8, 32]
	thread u<8 { thread t<8 {
		alloc acc: f32[4, 4]
		unroll i<4 { unroll j<4 { acc[i, j] = 0 } }
		for ko<(m + 7)//8 {
			unroll it<4 {
				let e = it*64 + u*8 + t; let row = p*32 + e//8; let col = ko*8 + e%8
				exclusive As[e//8, e%8] = row < n && col < m ? A[row, col] : 0
			}
			unroll it<4 {
				let e = it*64 + u*8 + t; let row = ko*8 + e//32; let col = q*32 + e%32
				if row < m && col < n { exclusive Bs[e//32, e%32] = B[row, col] } else { exclusive Bs[e//32, e%32] = 0 }
			}
			for k<8 { unroll i<4 { unroll j<4 { acc[i, j] += As[u*4 + i, k] * Bs[k, t*4 + j] } } }
		}
		unroll i<4 { unroll j<4 {
			let row = p*32 + u*4 + i; let col = q*32 + t*4 + j
			if row < n && col < n { exclusive C[row, col] = acc[i, j] }
		} }
	} }
} }`

const tileReference = "for i<n { for j<n { C[i, j] = 0; for k<m { C[i, j] += A[i, k] * B[k, j] } } }"

func TestC10_ATileTakesTwoBarriersForEachStep(t *testing.T) {
	for _, nest := range []string{tileNest, strings.ReplaceAll(tileNest, "exclusive ", "")} {
		m := computes(t, tileHeader, nest, tileReference, sizes{"n": 33, "m": 17})
		if _, stats, _ := execute(m, sizes{"n": 5, "m": 24}, 0); stats.Barriers != 2*3 {
			t.Errorf("%d barriers ran in 3 steps:\n%s", stats.Barriers, irtext.Print(m))
		}
	}
}

func TestSumOfA4By5TensorBy32Threads(t *testing.T) {
	const header, reference = "module(X: f32[4, 5], Y: f32[1])", "Y[0] = 0; for i<4 { for j<5 { Y[0] += X[i, j] } }"
	computes(t, header, "block b<1 { thread t<32 { if t < 20 { alloc s: f32[]; collective t { add s[] = X[t//5, t%5] }; Y[0] = s[] } } }", reference)
	computes(t, header, "block b<1 { thread t<32 { Y[0] = 0; if t < 20 { Y[0] += X[t//5, t%5] } } }", reference)
}

func TestC11_Extent33InABlockOf32ReachesEveryBarrier(t *testing.T) {
	computes(t, "module(X Y: f32[33])", `block b<1 { alloc S: f32[32]; thread t<32 { for k<2 { let i = k*32 + t
		if i < 33 { S[t] = X[i]; Y[i] = S[0] }
	} } }`, "for i<33 { Y[i] = X[i//32*32] }")
}

func TestC14_AnAtomicSumOf120OnesIs120EveryTime(t *testing.T) {
	m := lower(t, "module(Y: f32[1]); Y[0] = 0; block b<4 { thread t<32 { if b*32 + t < 120 { Y[0] += 1 } } }")
	m.Body = []ir.Stmt{&ir.For{Var: ir.NewVar("call", ir.IndexType), Start: ir.Int(0), Extent: ir.Int(5), Body: m.Body}}
	if got, _, err := execute(m, nil, 1); err != nil || got["Y"][0] != 120 {
		t.Errorf("got %v, error %v", got, err)
	}
}

func TestG18_ARefusalDrawsThePathWithoutFinishedSiblings(t *testing.T) {
	_, err := Validate(irtest.Parse(t, `alloc G: f32[4]
		block done<2 { thread t<2 {} }
		produce Y { for step<3 { block p<2 {
			for finished<2 {}
			alloc S: f32[4]
			if p < 1 { for k<2 { produce S { block q<2 {} } } }
		} } }`))
	const want = `allocation S: only bindings and conditions can stand between two block loops
  allocation G
    producer Y
      serial loop step
        block loop p
          allocation S
            serial loop k
              producer S
                block loop q`
	if err == nil || err.Error() != want {
		t.Errorf("got:\n%v\nwant:\n%s", err, want)
	}
}

func TestG6_AUsersNameCannotCollideWithAHardwareIndex(t *testing.T) {
	m := irtest.Parse(t, "module(Y: f32[4, 3]); block b<1 { thread t<4 { for k<3 { Y[t, k] = f32(t*3 + k) } } }")
	ir.Walk(m.Body, func(s ir.Stmt) bool {
		if loop, ok := s.(*ir.For); ok {
			loop.Var.Name = "tx"
		}
		return true
	})
	lowered, err := through(t, "barriers")(m)
	if err != nil {
		t.Fatal(err)
	}
	agree(t, lowered, m, nil)
	agree(t, irtest.Parse(t, irtext.Print(lowered)), m, nil)
}

func TestG7_NamingTwiceIsNamingOnce(t *testing.T) {
	once, err := through(t, "name")(irtest.Parse(t, "block.z b<2 { thread.y r<2 {}; thread u<2 { lane l<8 {} } }"))
	if err != nil {
		t.Fatal(err)
	}
	if twice, err := Name(once); err != nil || irtext.Print(twice) != irtext.Print(once) {
		t.Errorf("error %v, or a change to:\n%s", err, irtext.Print(once))
	}
}

func TestC2_LaunchesRefusesTwoNestedLoopsOnOneAxis(t *testing.T) {
	_, err := through(t, "launches", "name")(irtest.Parse(t, "block.x b<2 { thread.x r<2 { thread.x s<2 {} } }"))
	if err == nil || !strings.Contains(err.Error(), "thread loop s: a loop around it has the axis tx") {
		t.Errorf("got %v", err)
	}
}

func TestP19_AnUnknownTensorIsAnErrorAndNoRefusal(t *testing.T) {
	m := irtest.Parse(t, "module(Y Ghost: f32[4]); block.x b<4 { Y[b] = Ghost[b] }")
	m.Params = m.Params[:1]
	_, err := Predicates(m)
	if refusal := new(RefusalError); err == nil || errors.As(err, &refusal) || !strings.Contains(err.Error(), "Ghost") {
		t.Errorf("got %v", err)
	}
}

func TestSiblingsMayShareTheirVariablesAndBuffers(t *testing.T) {
	m := irtest.Parse(t, "module(Y: f32[4]); block b<1 { thread t<4 { let i = 3 - t; alloc P: f32[]; P[] = Y[i]; Y[i] = P[] * 2 } }")
	block := m.Body[0].(*ir.For)
	serial := *block.Body[0].(*ir.For)
	serial.Kind = ir.Serial
	block.Body = []ir.Stmt{block.Body[0], block.Body[0], &serial}
	lowered, err := through(t, "barriers")(m)
	if err != nil {
		t.Fatal(err)
	}
	agree(t, lowered, m, nil)
}

func TestC29_LayoutTakesAnyAlignment(t *testing.T) {
	m, err := Layout(irtest.Parse(t, "launch { shared A: u8[3]; shared B: f32[20]; free A; shared C: u8[64]; shared D: u8[1] }"), 64, math.MaxInt64)
	if err != nil {
		t.Fatal(err)
	}
	want := irtest.Parse(t, "launch shared 193 { shared A: u8[3]; shared B: f32[20] at 64; free A; shared C: u8[64]; shared D: u8[1] at 192 }")
	if got := irtext.Print(m); got != irtext.Print(want) {
		t.Errorf("got:\n%s", got)
	}
}

// mutants are the copies of m in which one statement that matches is replaced by what drop leaves of it.
func mutants(m *ir.Module, drop func(ir.Stmt) (rest []ir.Stmt, ok bool)) []*ir.Module {
	var all []*ir.Module
	for victim := 0; ; victim++ {
		seen := 0
		body := ir.Rewrite(m.Body, func(s ir.Stmt) []ir.Stmt {
			if rest, ok := drop(s); ok {
				if seen++; seen-1 == victim {
					return rest
				}
			}
			return []ir.Stmt{s}
		})
		if victim == seen {
			return all
		}
		all = append(all, &ir.Module{Params: m.Params, Body: body})
	}
}

func TestEveryDroppedBarrierFenceMaskOrPredicateIsCaught(t *testing.T) {
	barrier := func(s ir.Stmt) ([]ir.Stmt, bool) { return nil, isBarrier(s) }
	fence := func(s ir.Stmt) ([]ir.Stmt, bool) {
		guard, ok := s.(*ir.If)
		if ok = ok && len(guard.Then) == 2 && count[*ir.Fence](guard.Then[1:]) == 1; !ok {
			return nil, false
		}
		return when(guard.Cond, guard.Then[0]), true
	}
	storeGuard := func(s ir.Stmt) ([]ir.Stmt, bool) {
		guard, ok := s.(*ir.If)
		if !ok || !slices.ContainsFunc(slices.Collect(maps.Keys(ir.Written(guard.Then))), func(b *ir.Buffer) bool { return b.Name == "Y" }) {
			return nil, false
		}
		return guard.Then, true
	}
	const grid = "module(X: f32[3, 2, 64], Y: f32[2]); block b<3 { thread u<2 { thread t<64 { alloc s: f32[]; collective b, t { add s[] = X[b, u, t] }; Y[u] = s[] } } }"
	for _, c := range []struct {
		name, text string
		drop       func(ir.Stmt) ([]ir.Stmt, bool)
		want       sim.Kind
	}{
		{"tile barriers", tileHeader + "\n" + tileNest, barrier, sim.Race},
		{"softmax barriers", rowsHeader + "\n" + rowsNest(2, 64), barrier, sim.Race},
		{"grid barriers", grid, barrier, sim.Race},
		{"grid fence", grid, fence, sim.Race},
		{"grid predicate", grid, storeGuard, sim.Uninitialised},
		{"predicate", "module(X: f32[32], Y: f32[1]); block b<1 { thread t<32 { alloc s: f32[]; collective t { add s[] = X[t] }; Y[0] = s[] } }", storeGuard, sim.Race},
		{"short mask", "module(X: f32[96], Y: f32[40]); block b<1 { thread t<96 { X[t] = 1 }; thread t<40 { Y[t] = 2 } }", storeGuard, sim.OutOfBounds},
		{"block-level mask", "module(X: f32[96], Y: f32[1]); block b<1 { thread t<96 { X[t] = 1 }; Y[0] = 2 }", storeGuard, sim.Race},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, given := lower(t, c.text), sizes{"n": 9, "m": 70}
			broken := mutants(m, c.drop)
			if _, _, err := execute(m, given, 1); err != nil || len(broken) == 0 {
				t.Fatalf("%d mutants of a kernel with the error %v", len(broken), err)
			}
			for _, mutant := range broken {
				_, _, err := execute(mutant, given, 1)
				if fault := new(sim.Fault); !errors.As(err, &fault) || fault.Kind != c.want {
					t.Errorf("got %v, want %s, in:\n%s", err, c.want, irtext.Print(mutant))
				}
			}
		})
	}
}

func TestIdentitiesOfMinAndMaxAreTheTypesLimits(t *testing.T) {
	for _, elem := range []graph.DType{graph.I8, graph.U8, graph.I32, graph.I64} {
		low, high := tensor.Limits(elem)
		if got := fmt.Sprint(identity(ir.Max, elem).Int, identity(ir.Min, elem).Int); got != fmt.Sprint(low, high) {
			t.Errorf("%s: got %s", elem, got)
		}
	}
}

func BenchmarkPipeline(b *testing.B) {
	for name, text := range map[string]string{"tile": tileHeader + "\n" + tileNest, "rows": rowsHeader + "\n" + rowsNest(2, 128)} {
		input := irtest.Parse(b, text)
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m := input
				for _, p := range pipeline {
					var err error
					if m, err = p.run(m); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
