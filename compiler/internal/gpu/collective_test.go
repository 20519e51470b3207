package gpu

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/tensor"
)

// box is a nest of loops, outermost first, and a reduction over some of them.
type box struct {
	loops []loop
	over  string // one letter for each loop variable
}

type loop struct {
	kind, name string
	extent     int
}

func threads(z, y, x int) []loop {
	return []loop{{"block", "b", 2}, {"thread", "z", z}, {"thread", "y", y}, {"thread", "x", x}}
}

// texts gives a header, a nest that sums X over b.over into Y, and its serial twin.
// With broadcast, every thread stores the sum; the text passes it through a register if viaRegister.
func (b box) texts(broadcast, viaRegister bool) (header, nest, reference string) {
	var shape, all, kept []string
	var open, serial string
	for _, l := range b.loops {
		shape, all = append(shape, fmt.Sprint(l.extent)), append(all, l.name)
		if strings.Contains(b.over, l.name) {
			kept = append(kept, "0")
		} else {
			kept = append(kept, l.name)
		}
		open += fmt.Sprintf("%s %s<%d { ", l.kind, l.name, l.extent)
		serial += fmt.Sprintf("for %s<%d { ", l.name, l.extent)
	}
	closing, over := strings.Repeat(" }", len(b.loops)), strings.Join(strings.Split(b.over, ""), ", ")
	each, result := strings.Join(all, ", "), strings.Join(kept, ", ")
	header = fmt.Sprintf("module(X Y Z: f32[%s])", strings.Join(shape, ", "))
	nest = open + fmt.Sprintf("private s: f32[]; collective %s { add s[] = X[%s] }; Y[%s] = s[]", over, each, result)
	reference = serial + fmt.Sprintf("Y[%s] = 0", result) + closing + "\n" + serial + fmt.Sprintf("Y[%s] += X[%s]", result, each) + closing
	if broadcast {
		source := "s[] * 2"
		if viaRegister {
			nest, source = nest+"; private r: f32[]; r[] = "+source, "r[]"
		}
		nest += fmt.Sprintf("; private m: f32[]; collective %s { m[] = %s }; Z[%s] = m[]", over, source, each)
		reference += "\n" + serial + fmt.Sprintf("Z[%s] = Y[%s] * 2", each, result) + closing
	}
	return header, nest + closing, reference
}

func (b box) check(t *testing.T, broadcast, viaRegister bool) *ir.Module {
	t.Helper()
	header, nest, reference := b.texts(broadcast, viaRegister)
	return computes(t, header, nest, reference)
}

func TestP16_BlockReductionsAreRightForAnyThreadCount(t *testing.T) {
	for _, n := range []int{1, 2, 3, 6, 16, 31, 32, 33, 48, 64, 96, 130, 160, 256, 999, 1000, 1024} {
		b := box{threads(1, 1, n), "x"}
		b.check(t, false, false)
		b.check(t, true, false)
	}
}

var shapes = [][3]int{{2, 4, 4}, {3, 5, 7}, {2, 3, 32}, {4, 64, 2}, {2, 6, 24}, {5, 2, 8}, {1, 40, 3}, {2, 2, 64}, {34, 1, 4}}

func TestP16_BlockReductionsAreRightOnAnySubsetOfAxes(t *testing.T) {
	for _, s := range shapes {
		for _, over := range []string{"x", "y", "z", "xy", "xz", "yz", "xyz"} {
			box{threads(s[0], s[1], s[2]), over}.check(t, false, false)
		}
	}
}

func TestP6_BroadcastsReachEveryThreadOnAnySubsetOfAxes(t *testing.T) {
	for _, s := range shapes {
		for _, over := range []string{"x", "y", "z", "xy", "xz", "yz", "xyz"} {
			b := box{threads(s[0], s[1], s[2]), over}
			b.check(t, true, false)
			b.check(t, true, true)
		}
	}
}

func TestP6_ABroadcastKeepsTheRestrictionOnAnotherAxis(t *testing.T) {
	for _, width := range []int{8, 33} {
		computes(t, "module(X: f32[3, 33], Y: f32[33])", fmt.Sprintf(`block b<1 { thread u<3 { thread t<%d {
			alloc s: f32[]; alloc m: f32[]
			collective t, u { add s[] = X[u, t] }; collective t { m[] = s[] }; Y[t] = m[]
		} } }`, width), fmt.Sprintf("for t<%d { Y[t] = 0; for u<3 { for k<%[1]d { Y[t] += X[u, k] } } }", width))
	}
}

func TestP16_OneScratchBufferServesTwiceInARow(t *testing.T) {
	m := computes(t, "module(X: f32[2, 96], Y: f32[2])",
		"block b<1 { thread t<96 { for k<2 { alloc s: f32[]; collective t { add s[] = X[k, t] }; Y[k] = s[] } } }",
		"for k<2 { Y[k] = 0; for t<96 { Y[k] += X[k, t] } }")
	if got := m.Launches()[0].SharedBytes; got != 3*4 {
		t.Errorf("%d shared bytes, want one float for each of three warps", got)
	}
}

func TestReductionsTakeFewBarriers(t *testing.T) {
	for _, c := range []struct {
		box
		barriers int
	}{
		{box{threads(1, 4, 32), "x"}, 0},
		{box{threads(1, 16, 8), "x"}, 0},
		{box{threads(1, 8, 4), "y"}, 0},
		{box{threads(1, 2, 256), "x"}, 1},
		{box{threads(1, 1, 1024), "x"}, 1},
		{box{threads(1, 32, 32), "y"}, 1},
	} {
		wantCount[*ir.Barrier](t, c.check(t, true, false), c.barriers)
	}
}

const rowsHeader = "module(X Y: f32[n, m], Z: f32[n], n m)"

// rowsNest has the shape of softmax, in exact arithmetic: two rounds, a row cache, tails, and a loop over rows.
func rowsNest(rows, width int) string {
	return fmt.Sprintf(`block b<(n + %[1]d*2 - 1)//(%[1]d*2) { thread u<%[1]d { thread t<%[2]d { for turn<2 {
		let row = (b*2 + turn)*%[1]d + u
		alloc cache: f32[4]; alloc acc: f32[]; acc[] = -inf
		unroll k<4 { if row < n && k*%[2]d + t < m { cache[k] = X[row, k*%[2]d + t]; acc[] = max(acc[], cache[k]) } }
		alloc top: f32[]; collective t { max top[] = acc[] }
		alloc peak: f32[]; collective t { peak[] = top[] }
		acc[] = 0
		unroll k<4 { if row < n && k*%[2]d + t < m { acc[] += peak[] - cache[k] } }
		alloc s: f32[]; collective t { add s[] = acc[] }
		alloc total: f32[]; collective t { total[] = s[] }
		unroll k<4 { if row < n && k*%[2]d + t < m { exclusive Y[row, k*%[2]d + t] = cache[k] * total[] } }
		if row < n { exclusive Z[row] = s[]*2 + peak[] }
	} } } }`, rows, width)
}

const rowsReference = `for r<n {
	private peak: f32[]; peak[] = -inf; for c<m { peak[] = max(peak[], X[r, c]) }
	private s: f32[]; s[] = 0; for c<m { s[] += peak[] - X[r, c] }
	for c<m { Y[r, c] = X[r, c] * s[] }
	Z[r] = s[]*2 + peak[]
}`

func TestP8_SoftmaxTakesOneBarrierForEachRound(t *testing.T) {
	for width, barriers := range map[int]int{32: 0, 64: 2, 40: 2} {
		m := computes(t, rowsHeader, rowsNest(2, width), rowsReference, sizes{"n": 7, "m": 101}, sizes{"n": 1, "m": 1})
		wantCount[*ir.Barrier](t, m, barriers)
	}
}

func TestPartsShareTheirBarrier(t *testing.T) {
	m := computes(t, "module(X: f32[n, 128], Y: f32[128], n)", `block b<1 { thread u<8 { thread t<32 {
		alloc acc: f32[4]; alloc s: f32[4]
		unroll j<4 { acc[j] = 0 }
		for k<(n + 7)//8 { if k*8 + u < n { unroll j<4 { acc[j] += X[k*8 + u, t*4 + j] } } }
		collective u { add s[0] = acc[0]; add s[1] = acc[1]; add s[2] = acc[2]; add s[3] = acc[3] }
		unroll j<4 { exclusive Y[t*4 + j] = s[j] }
	} } }`, "for c<128 { Y[c] = 0; for r<n { Y[c] += X[r, c] } }", sizes{"n": 19})
	wantCount[*ir.Barrier](t, m, 1)
	if _, stats, _ := execute(m, sizes{"n": 19}, 0); stats.SharedRequests == 0 || stats.BankConflicts != 0 {
		t.Errorf("%d bank conflicts in %d requests", stats.BankConflicts, stats.SharedRequests)
	}
}

func TestP15_ThreadsWithoutDataBringTheIdentityOfEachType(t *testing.T) {
	for _, elem := range []string{"f32", "f64", "i8", "u8", "i32", "i64", "index"} {
		for _, width := range []int{8, 33, 64} {
			// The operand of max is negative where it can be, so that 0 would not do for its identity.
			operand := "0 - X[t]"
			if elem == "u8" {
				operand = "X[t]"
			}
			computes(t, fmt.Sprintf("module(X: %s[64], Y: %[1]s[3])", elem), fmt.Sprintf(`block b<1 { thread t<%d { alloc s: %s[3]
				if t > 0 && t < 7 { collective t { add s[0] = X[t]; min s[1] = X[t]; max s[2] = %s } }
				for i<3 { Y[i] = s[i] }
			} }`, width, elem, operand), fmt.Sprintf(`Y[0] = 0; Y[1] = X[1]; { let t = 1; Y[2] = %s }
				for t in 1:+6 { Y[0] += X[t]; Y[1] = min(Y[1], X[t]); Y[2] = max(Y[2], %[1]s) }`, operand))
		}
	}
}

func TestBooleansReduceToAllAndAny(t *testing.T) {
	computes(t, "module(Y: boolean[4])", `block b<1 { thread t<70 { alloc s: boolean[4]
		if t < 66 { collective t { min s[0] = t < 66; min s[1] = t != 65; max s[2] = t == 40; max s[3] = t > 65 } }
		for i<4 { Y[i] = s[i] }
	} }`, "Y[0] = true; Y[1] = false; Y[2] = true; Y[3] = false")
}

func TestANaNAnywhereWinsAMax(t *testing.T) {
	m := lower(t, "module(X: f32[192], Y: f32[1]); block b<2 { thread t<96 { alloc s: f32[]; collective b, t { max s[] = X[b*96 + t] }; Y[0] = s[] } }")
	for _, position := range []int64{0, 100, 191} {
		x, y := tensor.New(graph.F32, 192), tensor.New(graph.F32, 1)
		x.SetFloat(position, math.NaN())
		_, err := sim.Run(m, sim.Args{Buffers: map[*ir.Buffer][]byte{m.Params[0].Buffer: x.Data, m.Params[1].Buffer: y.Data}}, sim.Options{})
		if err != nil || !math.IsNaN(y.Float(0)) {
			t.Errorf("NaN at %d: max %v, error %v", position, y.Float(0), err)
		}
	}
}

func TestP15_AMaskedCollectiveIsEnteredByAllThreads(t *testing.T) {
	computes(t, "module(X Y: f32[40], Z: f32[2, 96])", `block b<1 {
		thread u<2 { thread t<96 { Z[u, t] = 1 } }
		thread t<40 { let v = X[t]; alloc s: f32[]; alloc m: f32[]; collective t { add s[] = v }; collective t { m[] = s[] }; Y[t] = v + m[] }
	}`, "for u<2 { for t<96 { Z[u, t] = 1 } }; for t<40 { Y[t] = X[t]; for k<40 { Y[t] += X[k] } }")
}

func TestP15_EachArmOfAConditionKeepsItsOwnResult(t *testing.T) {
	computes(t, "module(X: f32[4, 40], Y: f32[4])", `block b<1 { thread u<4 { thread t<40 { alloc s: f32[]
		if u < 1 { collective t { add s[] = X[u, t] } } else { collective t { add s[] = 1 } }
		Y[u] = s[]
	} } }`, "for u<4 { Y[u] = 0; for t<40 { Y[u] += u < 1 ? X[u, t] : 1 } }")
}

func TestP15_ATailGuardMayStandAroundAGridReduction(t *testing.T) {
	computes(t, "module(X: f32[n], Y: f32[1], n)", `block b<(n + 63)//64 { thread t<64 { let i = b*64 + t
		if i < n { alloc s: f32[]; collective b, t { add s[] = X[i] }; Y[0] = s[] }
	} }`, "Y[0] = 0; for i<n { Y[0] += X[i] }", sizes{"n": 1}, sizes{"n": 129}, sizes{"n": 4200})
}

func TestP17_AGridReductionGivesOneResultForEachOtherBlock(t *testing.T) {
	loops := []loop{{"block", "c", 2}, {"block", "a", 3}, {"block", "b", 5}, {"thread", "y", 2}, {"thread", "x", 36}}
	for _, over := range []string{"bx", "ax", "cxy", "aby", "cb", "abcxy"} {
		m := box{loops, over}.check(t, false, false) // in two block orders, and twice on each workspace
		wantCount[*ir.AtomicAdd](t, m, 1)
	}
}

func TestP17_AGridReductionDoesNotDependOnBlockOrder(t *testing.T) {
	m := lower(t, `module(X: f32[90, 8], Y: f32[1])
		block b<90 { thread t<8 { alloc s: f32[]; collective b, t { add s[] = exp(X[b, t]) }; Y[0] = s[] } }`)
	var sums []float64
	for seed := range uint64(6) {
		result, _, err := execute(m, nil, seed)
		if err != nil {
			t.Fatal(err)
		}
		sums = append(sums, result["Y"][0])
	}
	if len(slices.Compact(sums)) != 1 {
		t.Errorf("the sums differ: %v", sums)
	}
}

func TestP18_GridReductionsOfEveryShape(t *testing.T) {
	for name, b := range map[string]box{
		"no thread axis":             {[]loop{{"block", "b", 7}}, "b"},
		"threads on the kept axis":   {[]loop{{"block", "b", 7}, {"thread", "x", 40}}, "b"},
		"a single block":             {[]loop{{"block", "b", 1}, {"thread", "x", 40}}, "bx"},
		"more blocks than threads":   {[]loop{{"block", "b", 70}, {"thread", "x", 4}}, "bx"},
		"a third level of reduction": {[]loop{{"block", "b", 3}, {"thread", "x", 35}}, "bx"},
	} {
		t.Run(name, func(t *testing.T) { b.check(t, false, false) })
	}
}

func TestP18_AGridReductionEndsAChain(t *testing.T) {
	computes(t, "module(X: f32[n, 3, 4, 5], Y: f32[5], n)", `block b<n { thread z<3 { thread y<4 { thread x<5 {
		alloc p: f32[]; alloc q: f32[]; alloc r: f32[]
		collective z { add p[] = X[b, z, y, x] }; collective y { add q[] = p[] }; collective b { add r[] = q[] }
		Y[x] = r[]
	} } } }`, "for x<5 { Y[x] = 0; for b<n { for z<3 { for y<4 { Y[x] += X[b, z, y, x] } } } }", sizes{"n": 1}, sizes{"n": 6})
}

func TestAGridReductionMayFollowOneOnAnotherAxis(t *testing.T) {
	computes(t, "module(X: f32[3, 5], Y: f32[1])", `block a<3 { block b<5 {
		private p: f32[]; private q: f32[]
		collective b { add p[] = X[a, b] }; collective a { max q[] = p[] }; Y[0] = q[]
	} }`, "Y[0] = 0; for a<3 { private p: f32[]; p[] = 0; for b<5 { p[] += X[a, b] }; Y[0] = max(Y[0], p[]) }")
}

func TestC14_BlockSumsAreAddedAtomicallyAfterAnEarlierLaunch(t *testing.T) {
	m := computes(t, "module(X: f32[3, 5, 64], Y: f32[3])", `block b<1 { thread r<3 { exclusive Y[r] = 0 } }
		block r<3 { block b<5 { thread t<64 { alloc s: f32[]; collective t { add s[] = X[r, b, t] }; Y[r] += s[] } } }`,
		"for r<3 { Y[r] = 0; for b<5 { for t<64 { Y[r] += X[r, b, t] } } }")
	wantCount[*ir.AtomicAdd](t, m, 1)
}

func TestP6_TheFinishingBlockMayBroadcastAGridReductionToItsThreads(t *testing.T) {
	for _, width := range []int{8, 96} {
		computes(t, fmt.Sprintf("module(X: f32[3, %d], Y: f32[%[1]d])", width), fmt.Sprintf(`block b<3 { thread t<%d {
			alloc s: f32[]; alloc m: f32[]
			collective b, t { add s[] = X[b, t] }; collective t { m[] = s[] }; Y[t] = m[]
		} }`, width), fmt.Sprintf("for t<%d { Y[t] = 0; for b<3 { for k<%[1]d { Y[t] += X[b, k] } } }", width))
	}
}
