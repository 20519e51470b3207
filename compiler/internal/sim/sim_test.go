package sim_test

import (
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/irtext"
	"github.com/autotune/autotune/compiler/internal/sim"
	"github.com/autotune/autotune/internal/philox"
	"github.com/autotune/autotune/internal/tensor"
)

// load parses a module. Its buffer X holds 0, 1, 2 and so on, the others zeros, and every scalar is 5.
func load(t testing.TB, text string) (m *ir.Module, args sim.Args, y *tensor.Tensor) {
	t.Helper()
	m, err := irtext.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	args = sim.Args{Buffers: map[*ir.Buffer][]byte{}, Scalars: map[*ir.Var]sim.Scalar{}}
	for _, p := range m.Params {
		if p.Var != nil {
			args.Scalars[p.Var] = sim.Scalar{Int: 5, Float: 5}
			continue
		}
		n, constant := p.Buffer.ConstLen()
		if !constant {
			n = 5
		}
		data := tensor.New(p.Buffer.Elem, n)
		args.Buffers[p.Buffer] = data.Data
		if p.Buffer.Name == "Y" {
			y = data
		}
		for i := int64(0); i < n && p.Buffer.Name == "X"; i++ {
			data.SetInt(i, i)
		}
	}
	return m, args, y
}

func run(t *testing.T, text string, options sim.Options) (y []float64, stats sim.Stats) {
	t.Helper()
	m, args, out := load(t, text)
	stats, err := sim.Run(m, args, options)
	if err != nil {
		t.Fatal(err)
	}
	return out.Floats(), stats
}

func wantFault(t *testing.T, text string, options sim.Options, kind sim.Kind, message string) {
	t.Helper()
	m, args, _ := load(t, text)
	_, err := sim.Run(m, args, options)
	if fault := (*sim.Fault)(nil); !errors.As(err, &fault) || fault.Kind != kind || !strings.Contains(fault.Message, message) {
		t.Errorf("got %v\nwant %s: ...%s...", err, kind, message)
	}
}

func TestProgramsGiveTheirValues(t *testing.T) {
	nan := math.NaN()
	for _, c := range []struct {
		name, text string
		want       []float64
	}{
		{"a plain nest runs every kind of loop serially", `module(X: f32[2, 3], Y: f32[2])
			block b<2 { alloc S: f32[]; S[] = 0; thread t<3 { S[] += X[b, t] }; Y[b] = S[] }`, []float64{3, 12}},
		{"sizes and scalars", `module(X Y: f32[n], a: f32, n)
			launch grid((n + 1) // 2) block(2) { let i = bx*2 + tx; if i < n { Y[i] = a * X[i] } }`, []float64{0, 5, 10, 15, 20}},
		{"a host loop feeds its launches", `module(Y: i32[2])
			for k in 1:+3 { launch block(2) { Y[tx] += i32(k * (tx + 1)) } }`, []float64{6, 12}},
		{"an empty launch", "module(Y: f32[1])\nlaunch grid(0) { Y[9] = 1 }", []float64{0}},
		{"x runs fastest", "module(Y: i32[8])\nlaunch grid(1, 1, 2) block(2, 2) { Y[bz*4 + ty*2 + tx] = i32(bz*100 + ty*10 + tx) }",
			[]float64{0, 1, 10, 11, 100, 101, 110, 111}},
		{"threads loop apart", `module(Y: i32[4])
			launch block(4) { register s: i32; s = 0; for k in tx:+tx { s += i32(k) }; Y[tx] = s }`, []float64{0, 1, 5, 12}},
		{"threads branch apart", `module(Y: i32[4])
			launch block(4) { if tx % 2 == 0 { let a = tx + 10; if tx > 0 { Y[tx] = i32(a) } else { Y[tx] = 7 } } else { Y[tx] = -1 } }`,
			[]float64{7, -1, 12, -1}},
		{"a select reads only its chosen arm", `module(X: f32[2], Y: f32[4])
			launch block(4) { Y[tx] = tx >= 2 ? X[tx - 2] + 10 : (tx == 0 ? 3 : X[tx]) }`, []float64{3, 1, 10, 11}},
		{"private arrays are apart", `module(Y: i32[3])
			launch block(3) { private P: i32[2]; P[0] = i32(tx); P[1] = 10; Y[tx] = P[0] + P[1] }`, []float64{10, 11, 12}},
		{"f32 rounds at each step", "module(Y: f32[2], a: f32)\nY[0] = (16777216 + a / 5) - 16777216; Y[1] = f32(16777217'i64)", []float64{0, 16777216}},
		{"f16 rounds on a store", "module(Y: f16[3])\nY[0] = 2049; Y[1] = 2051; Y[2] = 70000", []float64{2048, 2052, math.Inf(1)}},
		{"explicit roundings", "module(Y: f32[2])\nY[0] = round_bf16(257); Y[1] = round_f16(2051)", []float64{256, 2052}},
		{"integers wrap", "module(Y: i32[3])\nY[0] = 2147483647 + 1; Y[1] = i32(100'i8 * 2'i8); Y[2] = i32(0'u8 - 1'u8)", []float64{-2147483648, -56, 255}},
		{"integer division floors", "module(Y: i32[4])\nY[0] = -7 // 2; Y[1] = -7 % 2; Y[2] = 7 // 0; Y[3] = 7 % -2", []float64{-4, 1, 0, -1}},
		{"casts saturate", "module(Y: i8[3])\nY[0] = i8(300.5); Y[1] = i8(nan); Y[2] = i8(-2.9)", []float64{127, 0, -2}},
		{"min and max keep NaN", "module(Y: f32[3])\nY[0] = max(nan, inf); Y[1] = min(-inf, nan); Y[2] = max(1, 2)", []float64{nan, nan, 2}},
		{"masked lanes touch nothing", `module(X Y: f32[5])
			launch { let m = ramp(2, 1, 4) < 5; let v = X[2:+4 if m]; Y[2:+4 if m] = v * 2; Y[0] = fold_add(v + 1) }`, []float64{13, 0, 4, 6, 8}},
		{"gathers and scatters", "module(X Y: f32[8])\nlaunch { Y[ramp(7, -1, 4)] = X[ramp(0, 2, 4)] }", []float64{0, 0, 0, 0, 6, 4, 2, 0}},
		{"lanes move", `module(X Y: f32[8])
			launch { let v = permute(X[0:+4], X[4:+4], 7, 0, 5, 2); Y[0:+4] = v < 3 ? -v : v
			Y[4:+4] = pack(lane(v, 2), fold_max(v), fold_min(v), 1) }`, []float64{7, 0, 5, -2, 5, 7, 0, 1}},
		{"random lanes", "module(Y: f32[2], key offset: i64)\nY[0:+2] = random(key, offset, 3, 2)",
			[]float64{float64(philox.Uniform(5, 5, 3)), float64(philox.Uniform(5, 5, 4))}},
		{"shuffles stay in their warp", `module(X: f32[34], Y: f32[2])
			launch block(34) { let v = shuffle(X[tx], 1); if tx % 32 == 0 { Y[tx // 32] = v } }`, []float64{1, 33}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _ := run(t, c.text, sim.Options{})
			if !slices.EqualFunc(got, c.want, func(a, b float64) bool { return a == b || math.IsNaN(a) && math.IsNaN(b) }) {
				t.Errorf("got %v, want %v", got, c.want)
			}
		})
	}
}

func TestSeedShufflesBlocksReproducibly(t *testing.T) {
	const text = "module(C: i32[1], Y: i32[8])\nlaunch grid(8) { let ticket = atomic C[0] += 1; Y[bx] = ticket }"
	natural, _ := run(t, text, sim.Options{})
	shuffled, _ := run(t, text, sim.Options{Seed: 1})
	again, _ := run(t, text, sim.Options{Seed: 1})
	if !slices.IsSorted(natural) || slices.IsSorted(shuffled) || !slices.Equal(shuffled, again) {
		t.Errorf("orders %v, %v and %v", natural, shuffled, again)
	}
}

func TestRepeatStartsFromTheOriginalArguments(t *testing.T) {
	writes := 0
	got, _ := run(t, "module(Y: f32[1])\nY[0] += 1", sim.Options{Repeat: 2, Trace: func(a sim.Access) {
		if a.Write {
			writes++
		}
	}})
	if got[0] != 1 || writes != 3 {
		t.Errorf("Y is %v after %d writes", got, writes)
	}
}

func TestCallsReachTheHost(t *testing.T) {
	got, _ := run(t, "module(Y: f32[1], n)\nalloc T: f32[1]; call f(&T, n + 1); Y[0] = T[0]", sim.Options{
		Calls: map[string]func([][]byte, []sim.Scalar){"f": func(buffers [][]byte, args []sim.Scalar) {
			tensor.View[float32](buffers[0])[0] = float32(args[0].Int)
		}},
	})
	if got[0] != 6 {
		t.Errorf("got %v", got)
	}
}

func TestStatsCountSectorsAndConflicts(t *testing.T) {
	for _, c := range []struct {
		read                        string
		sectors, minimum, conflicts int64
	}{
		{"X[tx]", 4, 4, 0}, {"X[tx + 1]", 5, 4, 0}, {"X[31 - tx]", 4, 4, 0}, {"X[tx*32]", 32, 4, 0}, {"X[0]", 1, 1, 0},
		{"fold_add(X[tx*4:+4])", 16, 16, 0},
		{"S[tx]", 0, 0, 0}, {"S[7]", 0, 0, 0}, {"S[tx*2]", 0, 0, 1}, {"S[tx*32]", 0, 0, 31}, {"S[tx*33]", 0, 0, 0},
		{"fold_add(S[tx*4:+4])", 0, 0, 0}, {"fold_add(S[tx*8:+4])", 0, 0, 4},
	} {
		_, stats := run(t, `module(X: f32[1024], Y: f32[32])
			launch block(32) { shared S: f32[1024]; for k<32 { S[k*32 + tx] = 1 }; barrier; Y[tx] = `+c.read+" }", sim.Options{CUDA: true})
		loads := stats.GlobalLoads
		if loads.Sectors != c.sectors || loads.MinSectors != c.minimum || stats.BankConflicts != c.conflicts ||
			stats.GlobalStores.Efficiency() != 1 || stats.Barriers != 1 {
			t.Errorf("%s: %+v", c.read, stats)
		}
	}
}

func BenchmarkTiledMatmul(b *testing.B) {
	m, args, _ := load(b, `module(X W Y: f32[16384])
		launch grid(4, 4) block(32, 32) shared 8192 narrow {
			shared A: f32[1024] at 0; shared B: f32[1024] at 4096
			register s: f32; s = 0
			for k<4 {
				A[ty*32 + tx] = X[(by*32 + ty)*128 + k*32 + tx]; B[ty*32 + tx] = W[(k*32 + ty)*128 + bx*32 + tx]
				barrier
				for r<32 { s += A[ty*32 + r] * B[r*32 + tx] }
				barrier
			}
			Y[(by*32 + ty)*128 + bx*32 + tx] = s
		}`)
	benchmark(b, m, args, sim.Options{CUDA: true})
}

func BenchmarkPlainMatmul(b *testing.B) {
	m, args, _ := load(b, "module(X W Y: f32[128, 128])\nfor i<128 { for j<128 { for k<128 { Y[i, j] += X[i, k] * W[k, j] } } }")
	benchmark(b, m, args, sim.Options{})
}

func benchmark(b *testing.B, m *ir.Module, args sim.Args, options sim.Options) {
	for b.Loop() {
		if _, err := sim.Run(m, args, options); err != nil {
			b.Fatal(err)
		}
	}
}
