package emit_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/emit"
	"github.com/autotune/autotune/internal/tensor"
)

func TestOnlyWhatMayNotFitBF16IsRounded(t *testing.T) {
	roundings := map[string]int{
		"Y[$] = A[$]":                                  0,
		"Y[$] = M[$] ? -a : abs(b)":                    0,
		"Y[$] = min(max(a, b), 0.75)":                  0,
		"Y[$] = permute(a, b, 9, 1, 3, 0, 8, 2, 4, 4)": 0,
		"Y[$] = round_bf16(f32(U[$]))":                 0,
		"Y[i] = fold_max(a)":                           0,
		"private P: f32[8]; P[0:+8] = a; for n<2 { P[0:+8] = max(P[0:+8], b) }; Y[$] = P[0:+8]": 0,

		"Y[$] = round_bf16(x)":                         1,
		"let r = round_bf16(x); Y[$] = max(r, a)":      1,
		"Y[$] = X[$]":                                  1,
		"Y[$] = H[$]":                                  1,
		"Y[$] = round_f16(x)":                          1,
		"Y[$] = f32(I[$])":                             1,
		"Y[$] = max(a, 0.7)":                           1,
		"Y[$] = M[$] ? a : x":                          1,
		"Y[$] = permute(a, x, 9, 1, 3, 0, 8, 2, 4, 4)": 1,
		"Y[$] = a + b":                                 1,
		"register p: f32x8; register q: f32x8; p = a; q = b; for n<3 { let r = q; Y[$] = r; q = p; p = x }": 1,
	}
	var all, results strings.Builder
	const operands = "module m(A B: bf16[576], H: f16[576], X: f32[576], U: u8[576], I: i32[576], M: boolean[576], "
	for statement, want := range roundings {
		launch := "launch kY { for i<72 { let a = A[$]; let b = B[$]; let x = X[$]; " + statement + " } }\n"
		launch = strings.ReplaceAll(launch, "$", "i*8:+8")
		_, kernel, _ := strings.Cut(must(emit.C(parse(t, operands+"Y: bf16[576])\n"+launch), "avx2"))(t), "task_of_")
		wantCounts(t, kernel, map[string]int{`narrow_bf16|roundbfloat`: want})
		name := fmt.Sprint("Y", all.Len())
		results.WriteString(name + " ")
		all.WriteString(strings.ReplaceAll(launch, "Y", name))
	}
	m := parse(t, operands+strings.TrimSpace(results.String())+": bf16[576])\n"+all.String())
	withBothCompilers(t, m, arguments(m, func(name string, elem graph.DType, i int64) float64 {
		if name == "I" {
			return float64(i * 77)
		}
		return edge(name, elem, i)
	}))
}

func TestWideningsReadStraightFromMemory(t *testing.T) {
	loop := firstLoop(t, `module m(H: f16[4096], U: u8[4096], I: i8[4096], X Y: f32[4096], D: f64[4096])
		launch k { for i<512 { Y[i*8:+8] = H[i*8:+8] + f32(U[i*8:+8]) + f32(I[i*8:+8]); D[i*4:+4] = f64(X[i*4:+4]) } }`)
	wantCounts(t, loop, map[string]int{`\tv(cvtph2ps|pmovzxbd|pmovsxbd|cvtps2pd) [-\d]*\(`: 4})
}

// The quick conversions end at 2^51, and each lane must get past that by itself.
func TestLongIntegersConvertExactlyAtEverySize(t *testing.T) {
	for _, lanes := range []string{"4", "8"} {
		m := parse(t, strings.NewReplacer("$", "i*"+lanes+":+"+lanes, "#", lanes).Replace(`module m(N A B: i64[8192], D E: f64[8192], F G: f32[8192])
			launch k { for i<8192//# { E[$] = f64(N[$]); G[$] = f32(N[$]); A[$] = i64(D[$]); B[$] = i64(F[$]) } }`))
		sign := func(i int64) int64 { return 1 - i/64%2*2 }
		args := arguments(m, func(_ string, _ graph.DType, i int64) float64 {
			if i%9 != 0 {
				return -2.75
			}
			return float64(sign(i)) * (math.Ldexp(1, int(i/128)) + float64(i%7-3)/4)
		})
		for i := int64(0); i < 8192; i += 9 {
			power := int64(1) << (i / 128)
			tensor.View[int64](args[0].Data)[i] = sign(i) * (power + power>>24*(i%2) + i%3 - 1) // beside a tie of f32, half the time
		}
		withBothCompilers(t, m, args)
	}
}

func TestAPickHeedsOnlyTheLowBitsOfItsPlaces(t *testing.T) {
	if !strings.HasPrefix(host(t).arch, "avx") {
		t.Skip("this CPU has no AVX2")
	}
	m := parse(t, `module m(X: f32[64], I: i32[64], Y: f32[64])
		launch k { for i<8 { Y[i*8:+8] = pick(X[i*8:+8], I[i*8:+8]) } }`)
	args := arguments(m, func(_ string, _ graph.DType, i int64) float64 { return float64(i*i*5 - 300) })
	withBothCompilers(t, m, args)
	agree(t, cpu{cc: host(t).cc, arch: "avx2"}.run, m, args)
}

func TestAVX512SpreadsABF16FromMemoryInOneInstruction(t *testing.T) {
	m := parse(t, `module m(A: bf16[64], X Y: f32[1024])
		launch k { register s: f32x16; s = 0; for i<64 { s += X[i*16:+16] * A[i] }
		Y[0:+16] = s }`)
	wantCounts(t, x86Assembly(t, "avx512", must(emit.C(m, "avx512"))(t)), map[string]int{`vpbroadcastw [-\d]*\(`: 1, `movzwl|vbroadcastss`: 0})
	withBothCompilers(t, m, arguments(m, func(_ string, _ graph.DType, i int64) float64 { return float64(i*i%23 - 9) }))
}
