package tuner

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/workloads"
)

func workloadFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "mine.star")
	must(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

func npyFile(t *testing.T, elem graph.DType, shape ...int64) string {
	path := filepath.Join(t.TempDir(), "data.npy")
	must(t, tensor.New(elem, shape...).Save(path))
	return path
}

func TestSettingsApplyToTheWorkloadsThatDeclareThem(t *testing.T) {
	padded := workloadFile(t, `
n, k = size("n", 8), size("k", 3)
x, w = input("x", f32, [2 * n + k - 1]), input("w", f32, [k])
output("y", compute([n], lambda i: reduce_sum([k], lambda r: x[2 * i + r] * w[r])))`)
	type names = map[string]string
	for _, c := range []struct {
		workloads []string
		settings  Settings
		want      string
	}{
		{[]string{"sum", "rowsum"}, Settings{Set: names{"n": "5", "rows": "3"}}, "[n=5,dtype=f32 cols=4096,rows=3,dtype=f32]"},
		{[]string{"sum", "rowsum"}, Settings{Set: names{"colls": "3"}}, `did you mean "cols"?`},
		{[]string{"rowsum"}, Settings{In: names{"x": npyFile(t, graph.F64, 3, 7)}}, "[cols=7,rows=3,dtype=f64]"},
		{[]string{"rowsum"}, Settings{In: names{"x": npyFile(t, graph.F32, 3, 7)}, Set: names{"dtype": "bf16"}}, "[cols=7,rows=3,dtype=bf16]"},
		{[]string{"rowsum"}, Settings{In: names{"x": npyFile(t, graph.F32, 3, 7)}, Set: names{"rows": "4"}}, "shape [4, 7], but its data has shape [3, 7]"},
		{[]string{"matmul"}, Settings{In: names{"a": npyFile(t, graph.F32, 2, 3), "b": npyFile(t, graph.F32, 4, 5)}}, "its data has shape [4, 5]"},
		{[]string{padded}, Settings{In: names{"x": npyFile(t, graph.F32, 26), "w": npyFile(t, graph.F32, 5)}}, "[k=5,n=11]"},
		{[]string{"rowsum"}, Settings{In: names{"z": npyFile(t, graph.F32, 1)}}, `rowsum has no input "z"`},
		{[]string{"rowsum"}, Settings{In: names{"x": "2"}}, "give it a .npy file"},
	} {
		loaded, err := Load(t.Context(), c.workloads, c.settings)
		var settings []string
		for _, w := range loaded {
			settings = append(settings, w.Problem().Settings())
		}
		if got := fmt.Sprint(settings, err); !strings.Contains(got, c.want) {
			t.Errorf("%v with %v: got %s, want %s", c.workloads, c.settings, got, c.want)
		}
	}
}

func TestAScalarIsPartOfTheData(t *testing.T) {
	hashes := map[string]bool{}
	for _, set := range []map[string]string{nil, {"a": "3"}, {"a": "4"}} {
		loaded, err := Load(t.Context(), []string{"saxpy"}, Settings{Set: set})
		must(t, err)
		hashes[loaded[0].dataHash()] = true
	}
	if len(hashes) != 3 {
		t.Errorf("three values of a gave the hashes %v", hashes)
	}
}

func TestEveryBuiltInWorkloadReducesToSmallAndAwkwardSizes(t *testing.T) {
	loaded, err := Load(t.Context(), workloads.Names(), Settings{})
	must(t, err)
	for _, w := range loaded {
		small := w.reduced(t.Context(), smallWork, 0)
		if work := steps(small.Graph); work > smallWork || work < smallWork/20 {
			t.Errorf("%s: %v steps at %s", w.Origin, work, small.Problem().Settings())
		}
		for name, size := range small.Problem().Sizes {
			if size%2 == 0 && size > 2 {
				t.Errorf("%s: %s=%d leaves no tail", w.Origin, name, size)
			}
		}
	}
}

func TestReducedSizesRespectTheFileAndTheUser(t *testing.T) {
	path := workloadFile(t, `
n, window, kept = size("n", 1 << 20), size("window", 4), size("kept", 6)
x = input("x", f32, [kept, n])
output("y", x.reshape([kept, n // 64, 64]).sum(axis=-1))
output("z", compute([n - window], lambda i: reduce_sum([window], lambda r: x[0, i + r])))`)
	loaded, err := Load(t.Context(), []string{path}, Settings{Set: map[string]string{"kept": "10"}})
	must(t, err)
	small := loaded[0].reduced(t.Context(), smallWork, 0)
	if sizes := small.Problem().Sizes; sizes["n"]%64 != 0 || sizes["window"] != 4 || sizes["kept"] != 10 || steps(small.Graph) > smallWork {
		t.Errorf("got %v", sizes)
	}
}

func TestADeterministicProblemHasNoAtomicsAndLetsNoneWin(t *testing.T) {
	loaded, err := Load(t.Context(), []string{"sum"}, Settings{})
	must(t, err)
	target, err := compiler.ParseTarget("cuda")
	must(t, err)
	for _, deterministic := range []bool{false, true} {
		problems, err := NewProblems(loaded, target, Limits{Deterministic: deterministic})
		must(t, err)
		p, atomics := problems[0], 0
		random := rand.New(rand.NewPCG(1, 1))
		for range 30 {
			if !lower(p.Candidates, p.Space.Sample(random), nil).trial.Deterministic {
				atomics++
			}
		}
		if (atomics == 0) != deterministic || p.allows(store.Trial{SourceHash: "atomic"}) == deterministic {
			t.Errorf("deterministic is %v: %d of 30 schedules use atomics", deterministic, atomics)
		}
	}
}

func TestReducedSizesKeepDataIndicesInRangeAndNeverLeaveAnImitatedCheckUndone(t *testing.T) {
	file := workloadFile(t, `
table = input("table", f32, [size("rows", 100), size("cols", 64)])
ids = input("ids", i32, [size("n", 4000)], range=(0, 100))
output("y", compute([ids.shape[0], table.shape[1]], lambda i, j: table[ids[i], j]))`)
	loaded, err := Load(t.Context(), []string{file}, Settings{Set: map[string]string{"n": "4000", "cols": "6000"}})
	if err != nil {
		t.Fatal(err)
	}
	small := loaded[0].reduced(t.Context(), smallWork, 0)
	if sizes := small.Problem().Sizes; sizes["rows"] != 100 || steps(small.Graph) > mostImitatedWork {
		t.Errorf("reduced to %v, want all 100 rows and few columns", sizes)
	}
}
