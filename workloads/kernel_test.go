package workloads_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/workloads"
)

func TestMistakesInAKernelNameTheirParameter(t *testing.T) {
	folder := t.TempDir()
	if err := os.CopyFS(folder, os.DirFS("examples")); err != nil {
		t.Fatal(err)
	}
	example, err := os.ReadFile("examples/fir.star")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ old, new, complaint string }{
		{`["y", x, n]`, `["y", x, 7]`, "edited.star:7:7: kernel: for parameter arguments: number 3: this int is not an input"},
		{`["y", x, n]`, `[x, n]`, "could not write y"},
		{`["y", x, n]`, `["y", "tap", n]`, `did you mean "taps"`},
		{`not STAGE`, `not STAGED`, "unknown name STAGED"},
		{`48 * 1024"`, `48 * 1024", "PER_THREAD > n"`, `no schedule satisfies the constraint "PER_THREAD > n"`},
		{`{"block_size_x": 128}`, `{"block_size_x": 100}`, "100 is not among its values"},
		{`{"block_size_x": 128}`, `{"block": 128}`, `unknown knob "block"`},
		{`"STAGE": [`, `"A B": [1], "STAGE": [`, `"A B" cannot be a macro`},
		{`grid = [`, `options = [`, "needs the sizes of its block and its grid"},
		{`constants = [taps]`, `constants = [n]`, "n is not a tensor"},
		{`constants = [taps]`, `constants = [taps], reference = {"x": "x.npy"}`, "not among writes or updates"},
		{`constants = [taps]`, `constants = [taps], data = {"x": "x.npy"}`, "the data of x: there is no file"},
		{`constants = [taps]`, `constants = [taps], tolerance = -1`, "not negative"},
		{`constants = [taps]`, `constants = [taps], language = "c"`, "only CUDA has"},
	} {
		path := filepath.Join(folder, "edited.star")
		if err := os.WriteFile(path, []byte(strings.Replace(string(example), c.old, c.new, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := workloads.Open(t.Context(), path, nil); err == nil || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.complaint)
		}
	}
}
