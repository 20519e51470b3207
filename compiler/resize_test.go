package compiler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/verify"
	"github.com/autotune/autotune/space"
)

// resize is an image of [h, w] as one of [H, W]. Place gives the real position in an axis of n for i of m, and pixel a result from read, and from the fractions s and t.
func resize(elem string, channelsLast bool, channels, h, w, newH, newW int, place, pixel string) string {
	return fmt.Sprintf(`last, c, h, w, H, W = %s, %d, size("h", %d), size("w", %d), size("H", %d), size("W", %d)
x = input("x", %s, [h, w, c] if last else [c, h, w])
place = lambda i, n, m: %s
clamp = lambda i, n: minimum(maximum(i, 0), n - 1)
def pixel(k, i, j):
    y, z = place(i, h, H), place(j, w, W)
    p, q, s, t = floor(y).astype(i32), floor(z).astype(i32), y - floor(y), z - floor(z)
    at = lambda r, u: x[r, u, k] if last else x[k, r, u]
    read = lambda r, u: at(clamp(p + r, h), clamp(q + u, w))
    return %s
output("y", compute([H, W, c], lambda i, j, k: pixel(k, i, j)) if last else compute([c, H, W], pixel))`,
		map[bool]string{true: "True", false: "False"}[channelsLast], channels, h, w, newH, newW, elem, place, pixel)
}

const (
	centres  = "(i.astype(f32) + 0.5) * (n / m) - 0.5"
	bilinear = "(read(0, 0) * (1 - t) + read(0, 1) * t) * (1 - s) + (read(1, 0) * (1 - t) + read(1, 1) * t) * s"
)

func resizeCase(rng *rand.Rand) string {
	newW := 16 + rng.IntN(60)
	return resize(pickOf(rng, "f32", "f32", "u8", "bf16", "f64", "i32", "i8", "f16"), rng.IntN(2) == 0, 1+rng.IntN(4), 2+rng.IntN(6), 5+rng.IntN(newW<<rng.IntN(4)), 1+rng.IntN(18), newW,
		pickOf(rng, centres, centres, "i.astype(f32) * (n - 1) / m", "i * 1.37 - 20", "n - i * 0.61", "sqrt(i.astype(f32)) * 3.1"),
		pickOf(rng, bilinear, "read(0, 0)", "reduce_sum([2, 3], lambda r, u: read(r, u - 1) * (t - u) * (s + r))",
			"at(clamp(i * h // H, h), clamp(j * w // W, w))", "at(0, clamp((j - 3) // 3, w)) - at(h - 1, clamp((2 * j - 1) // 4, w))",
			"where((j * 7 // 5 >= 4) & (j * 7 // 5 < w + 4), at(clamp(p, h), j * 7 // 5 - 4), 1)"))
}

func TestResizesAgreeWithTheReference(t *testing.T) {
	picked := 0
	cases := setting("AUTOTUNE_RESIZES", 30)
	for seed := range cases {
		rng := rand.New(rand.NewPCG(uint64(seed), 97))
		source := resizeCase(rng)
		g := parse(t, source)
		c := compilerFor(t, g, []string{"cpu:avx2", "cpu:avx512"}[seed%2])
		data := probes(t, g, verify.Options{Seed: int64(seed)})
		for _, s := range []space.Schedule{c.Default(), oddSchedule(c, rng)} {
			if err := agrees(c, s, data); err != nil {
				t.Fatalf("case %d: %v\n%s", seed, err, source)
			}
		}
		if strings.Contains(must(c.Lower(nil)).Source, "pickrun_") {
			picked++
		}
	}
	if picked < cases/4 {
		t.Errorf("only %d of %d cases pick from runs", picked, cases)
	}
}

func TestAResizePicksFromRunsAndRoundsEachRowOnce(t *testing.T) {
	for _, target := range []string{"cpu:avx2", "cpu:avx512"} {
		for _, elem := range []string{"f32", "u8", "bf16"} {
			for _, last := range []bool{false, true} {
				c := compilerFor(t, parse(t, resize(elem, last, 3, 90, 160, 128, 256, centres, bilinear)), target)
				_, task, _ := strings.Cut(must(c.Lower(nil)).Source, "task_of_")
				innermost := task[strings.LastIndex(task, "for ("):]
				if strings.Contains(task, "gather") || !strings.Contains(innermost, "pickrun_") || strings.Contains(innermost, "saturate_f32_i32") || c.Default()["tile_y"].Int() < 3 {
					t.Errorf("%s on %s, channels last %v, has the default %s:\n%s", elem, target, last, c.Default(), task)
				}
			}
		}
	}
}
