package tensor

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/graph"
)

func TestRoundGoesToTheNearestEven(t *testing.T) {
	for _, c := range []struct {
		elem    graph.DType
		x, want float64
	}{
		{graph.F16, 2049, 2048}, {graph.F16, 2051, 2052}, {graph.F16, 2049 + 1e-9, 2050}, {graph.F16, -2051 + 1e-9, -2050},
		{graph.F16, 65519.999, 65504}, {graph.F16, 65520, math.Inf(1)}, {graph.F16, 0x1p-25, 0}, {graph.F16, 0x1.00000001p-25, 0x1p-24},
		{graph.BF16, 257, 256}, {graph.BF16, 259, 260}, {graph.BF16, 257 + 1e-9, 258}, {graph.BF16, -1e300, math.Inf(-1)},
	} {
		if got := Round(c.elem, c.x); got != c.want {
			t.Errorf("%v as %s is %v, want %v", c.x, c.elem, got, c.want)
		}
		if !math.IsNaN(Round(c.elem, math.NaN())) {
			t.Errorf("%s loses NaN", c.elem)
		}
	}
}

func TestArithmeticIsNumPys(t *testing.T) {
	got := []float64{
		FloorDiv(-7, 2), FloorDiv(1, 0.1), FloorDiv(1, 0), Mod(-7, 2), Mod(7, -2), float64(Power(-3, 3)), float64(Power(2, -1)), float64(Power(-1, -3)),
		float64(Truncate(graph.U8, -3)), float64(Truncate(graph.I8, -3.9)), float64(Truncate(graph.I64, 1e30)), float64(Wrap(graph.I8, 200)),
	}
	if want := []float64{-4, 9, math.Inf(1), 1, -1, -27, 0, -1, 0, -3, math.MaxInt64, -56}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryTypeAndLayoutSurvivesAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "x.npy")
	for elem := graph.Bool; elem <= graph.F64; elem++ {
		for _, saved := range []*Tensor{
			Of(elem, nil, 1), Of(elem, []int64{2}, 0, 1), New(elem, 3, 0), Of(elem, []int64{2, 3}, 0, 1, 2, 3, 0, 5).As(elem, []int64{1, 4}),
		} {
			if err := saved.Save(path); err != nil {
				t.Fatal(err)
			}
			loaded, err := Load(path)
			if err != nil {
				t.Fatal(err)
			}
			sameType := loaded.Type == elem || elem == graph.BF16 && loaded.Type == graph.F32
			if !sameType || !slices.Equal(loaded.Shape, saved.Shape) || !slices.Equal(loaded.Floats(), saved.Floats()) {
				t.Errorf("%s %v came back as %s %v", saved, saved.Floats(), loaded, loaded.Floats())
			}
		}
	}
	if left, _ := os.ReadDir(filepath.Dir(path)); len(left) != 1 {
		t.Errorf("the folder holds %v", left)
	}
	if err := New(graph.F32).Save(filepath.Join(path, "y.npy")); err == nil || !strings.Contains(err.Error(), "cannot write") {
		t.Errorf("got %v", err)
	}
}

func npy(version byte, descr, fortran, shape, data string) string {
	header := "{'descr': " + descr + ", 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n"
	length := little.AppendUint32(nil, uint32(len(header)))[:min(4, 2*version)]
	return npyMagic + string([]byte{version, 0}) + string(length) + header + data
}

func TestOtherWritersFilesAreRead(t *testing.T) {
	for content, want := range map[string][]float64{
		npy(1, "'|i1'", "True", "2, 3", "\x01\x02\x03\x04\x05\xff"):         {1, 3, 5, 2, 4, -1},
		npy(2, "'>i4'", "False", "2L,", "\x00\x00\x01\x00\xff\xff\xff\xfe"): {256, -2},
		npy(3, "'>f2'", "False", "", "\x3c\x00"):                            {1},
		npy(1, "'<V2'", "False", "1,", "\x00\xc0"):                          {-2},
		npy(1, "'|b1'", "False", "2,", "\x00\x07"):                          {0, 1},
	} {
		if got, err := decodeNPY([]byte(content)); err != nil || !slices.Equal(got.Floats(), want) {
			t.Errorf("%q gave %v, %v; want %v", content, got, err, want)
		}
	}
}

func TestBrokenFilesAreRefused(t *testing.T) {
	for content, want := range map[string]string{
		"1,2,3":                                "not a .npy file",
		"PK\x03\x04":                           ".npz",
		npy(9, "'<f4'", "False", "1,", "1234"): "version 9",
		npy(1, "'<c8'", "False", "1,", "12345678"):               `"<c8"`,
		npy(1, "[('a', '<f4')]", "False", "1,", "1234"):          "plain array",
		npy(1, "'<f4'", "False", "-1,", ""):                      "impossible shape",
		npy(1, "'<f4'", "False", "2,", "1234"):                   "needs 8 bytes of data, and it has 4",
		npy(1, "'<f4'", "False", "4294967296, 4294967296", "12"): "truncated",
	} {
		if _, err := decodeNPY([]byte(content)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", content, err, want)
		}
	}
	var whole bytes.Buffer
	if err := New(graph.F32, 3).WriteNPY(&whole); err != nil {
		t.Fatal(err)
	}
	for length := range whole.Len() {
		if _, err := decodeNPY(whole.Bytes()[:length]); err == nil {
			t.Errorf("the first %d bytes pass for a file", length)
		}
	}
}
