package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// A family is a workload with any number of variants. All have other constants, and the
// handwritten ones lie elsewhere in their library. A slow variant does 21 parts of work for 20.
type family struct {
	name  string
	files func(variant, parts int) map[string]string
}

var families = []family{
	{"layers", func(variant, parts int) map[string]string {
		return map[string]string{"layers.star": fmt.Sprintf(`x = input("x", f32, [16384])
output("y", compute([16384], lambda i: reduce_sum([%d], lambda k: tanh(x[i] * %g + k / 64))))
`, parts, constant(variant))}
	}},
	{"taps", func(variant, parts int) map[string]string {
		return map[string]string{"taps.star": fmt.Sprintf(`x = input("x", f32, [84, 2, 2048], range = (0, 1))
output("y", compute([2, 2048], lambda i, j: reduce_sum([%d], lambda k: exp(x[k, i, j] * %g))))
`, 4*parts, constant(variant))}
	}},
	{"product", func(variant, parts int) map[string]string {
		return handwritten("product", variant, parts, `a, b = input("a", f32, [48, 48]), input("b", f32, [48, 48])
output("y", matmul(a * %g, b))`, `
  for (int i = 0; i < 48; i++) {
    float row[48] = {0};
    for (int k = 0; k < 48; k++)
      for (int j = 0; j < 48; j++) row[j] += a[i * 48 + k] * SCALE * b[k * 48 + j];
    for (int j = 0; j < 48; j++) y[i * 48 + j] = row[j];
  }`)
	}},
	{"triad", func(variant, parts int) map[string]string {
		return handwritten("triad", variant, parts, `a, b = input("a", f32, [131072]), input("b", f32, [131072])
output("y", a * %g + b)`, `
  for (int i = 0; i < 131072; i++) y[i] = a[i] * SCALE + b[i];`)
	}},
}

// constant is exact in f32, and never one that a compiler would turn into another instruction.
func constant(variant int) float64 { return 0.25 + float64(2*variant+1)/4096 }

// handwritten does all of its work parts times over.
func handwritten(name string, variant, parts int, maths, body string) map[string]string {
	return map[string]string{
		name + ".star": fmt.Sprintf(maths, constant(variant)) +
			fmt.Sprintf("\nkernel(\"%s.c\", \"work\", [\"y\", a, b], {\"UNUSED\": [1]}, options = [\"-O3\"])\n", name),
		name + ".c": fmt.Sprintf(`#define SCALE %.12ff
__asm__(".text\n.fill %d, 1, 0");
__attribute__((noinline, aligned(64))) static void part(float *restrict y, const float *restrict a, const float *restrict b) {%s
}
void work(float *y, const float *a, const float *b) {
  for (volatile int i = 0; i < %d; i++) part(y, a, b);
}
`, constant(variant), 64*(1+variant*7%61), body, parts),
	}
}

// repository is the working directory until the next is made.
type repository struct{ folder string }

func newRepository(ctx context.Context) (*repository, error) {
	folder, err := os.MkdirTemp("", "autotune-tracking-")
	if err == nil {
		err = os.Chdir(folder)
	}
	r := &repository{folder}
	if err == nil {
		_, err = r.git(ctx, "init", "--quiet")
	}
	if err == nil {
		err = os.WriteFile(".gitignore", []byte("results\n"), 0o666)
	}
	return r, err
}

func (r *repository) git(ctx context.Context, args ...string) (string, error) {
	settings := []string{"-C", r.folder, "-c", "user.name=bench", "-c", "user.email=bench@example.com", "-c", "commit.gpgSign=false"}
	output, err := exec.CommandContext(ctx, "git", append(settings, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// commit writes a variant of each family, and gives the commit and the workloads' files.
func (r *repository) commit(ctx context.Context, of []family, variant int, slow bool) (commit string, workloads []string, err error) {
	parts := 20
	if slow {
		parts = 21
	}
	for _, f := range of {
		for name, text := range f.files(variant, parts) {
			if err := os.WriteFile(name, []byte(text), 0o666); err != nil {
				return "", nil, err
			}
		}
		workloads = append(workloads, f.name+".star")
	}
	for _, args := range [][]string{{"add", "--all"}, {"commit", "--quiet", "--allow-empty", "--message", fmt.Sprint("Variant ", variant)}, {"rev-parse", "HEAD"}} {
		if commit, err = r.git(ctx, args...); err != nil {
			return "", nil, err
		}
	}
	return commit, workloads, nil
}
