package irtest

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ir"
)

func TestWrongOutcomesFail(t *testing.T) {
	const input, other = "module(n)\nbarrier\n", "module(n)\nfence\n"
	refusal := errors.New("loop b is parallel")
	for _, c := range []struct {
		mark, expectation, got string
		err                    error
		passes                 bool
	}{
		{resultMark, "fence; # any layout", other, nil, true},
		{resultMark, "module(n); fence", other, nil, true},
		{resultMark, "module(m); fence", other, nil, false},
		{resultMark, "fence", input, nil, false},
		{resultMark, "", other, nil, false},
		{resultMark, "fence", other, refusal, false},
		{"", "", input, nil, false},
		{unchangedMark, "", input, nil, true},
		{unchangedMark, "", other, nil, false},
		{unchangedMark, "", "module(n)\n", nil, false},
		{errorMark, "loop b\nparallel", "", refusal, true},
		{errorMark, "loop b\nserial", "", refusal, false},
		{errorMark, "", "", refusal, false},
		{errorMark, "loop b", input, nil, false},
	} {
		test := &testCase{mark: c.mark, expectation: c.expectation}
		if err := test.judge(test.spell(c.got, input), c.err, false); (err == nil) != c.passes {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestUpdateRewritesOnlyWhatIsWrong(t *testing.T) {
	const right = "About.\n\n== right\nbarrier\n--\nfence # kept\n\n"
	path := filepath.Join(t.TempDir(), "cases.ir")
	if err := os.WriteFile(path, []byte(right+"== wrong\nbarrier\n--\nbarrier\n== new\nbarrier\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AUTOTUNE_UPDATE", "1")
	Run(t, path, func(*ir.Module) (*ir.Module, error) { return &ir.Module{Body: []ir.Stmt{&ir.Fence{}}}, nil })
	got, err := os.ReadFile(path)
	if want := right + "== wrong\nbarrier\n--\nfence\n\n== new\nbarrier\n--\nfence\n"; err != nil || string(got) != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}
