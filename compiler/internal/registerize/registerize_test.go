package registerize_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtest"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/registerize"
)

func TestCases(t *testing.T) { irtest.Run(t, "testdata/*.ir", registerize.Run) }

func analyze(t testing.TB, m *ir.Module) *registerize.Analysis {
	t.Helper()
	a, err := registerize.Analyze(m)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func TestR27_CandidatesCanBeInspectedAndChosen(t *testing.T) {
	a := analyze(t, irtest.Parse(t, `module(Z U V: f32[8], n)
		for i<4 { for j<5 { for k<6 { Z[i] += U[j] * V[k] } } }
		if n < 9 { for k<n { U[0] = V[k] } }`))
	var got []string
	for _, c := range a.Candidates {
		got = append(got, c.String())
	}
	want := []string{"Z[i] in loop i: loads 30, stores 30", "U[j] in loop j: loads 6, stores 0", "U[0] under if n < 9: loads 0, stores many"}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q, want %q", got, want)
	}
	if text := irtext.Print(a.Apply(a.Candidates[1:2])); !strings.Contains(text, "Z[i] = Z[i] + u_0 * V[k]") || !strings.Contains(text, "U[0] = V[k]") {
		t.Errorf("U[j] alone should be replaced in:\n%s", text)
	}
}

// tile is a fully unrolled product with 8 by 16 accumulators and 2432 accesses.
func tile(t testing.TB) *ir.Module {
	var text strings.Builder
	each := func(format string, args ...any) {
		for i := range 8 {
			for j := range 16 {
				fmt.Fprintf(&text, format+"\n", append([]any{i, j}, args...)...)
			}
		}
	}
	text.WriteString("module(A B C: f32[1048576], n); launch grid(8, 8) block(8, 16) { private acc: f32[8, 16]\n")
	each("acc[%d, %d] = 0")
	text.WriteString("for k<256 {\n")
	for step := range 4 {
		each("acc[%d, %d] += A[(by*128 + ty*8 + %[1]d)*1024 + k*4 + %[3]d] * B[(k*4 + %[3]d)*1024 + bx*128 + tx*16 + %[2]d]", step)
	}
	text.WriteString("}\n")
	each("if tx*16 + %[2]d < n { C[(by*128 + ty*8 + %[1]d)*1024 + bx*128 + tx*16 + %[2]d] = acc[%[1]d, %[2]d] }")
	return irtest.Parse(t, text.String()+"}")
}

func TestEveryAccumulatorAndOperandOfATileGetsAScalar(t *testing.T) {
	if got, want := len(analyze(t, tile(t)).Candidates), 8*16+4*(8+16); got != want {
		t.Errorf("%d candidates, want %d", got, want)
	}
}

func BenchmarkTile(b *testing.B) {
	m := tile(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := registerize.Run(m); err != nil {
			b.Fatal(err)
		}
	}
}
