package ircheck_test

import (
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/ircheck"
	"github.com/autotune/autotune/compiler/internal/irtext"
)

func TestIntrinsicsTakeOnlyTheirOwnOperands(t *testing.T) {
	for statement, legal := range map[string]bool{
		"copy_async(S[0:+8], X[0:+8 if tx < 3])":       true,
		"commit_copies()":                              true,
		"await_copies(2)":                              true,
		"load_transposed(A[0:+8], S[8:+8])":            true,
		"multiply_matrices(C[0:+4], A[0:+8], A[0:+4])": true,
		"copy_async(S[0], X[0])":                       false,
		"copy_async(X[0:+8], S[0:+8])":                 false,
		"commit_copies(S[0])":                          false,
		"load_matrices(A[0:+8], X[0:+8])":              false,
		"multiply_matrices(C[0:+4], A[0:+8], A[0:+8])": false,
	} {
		m, err := irtext.Parse("module(X: f16[64]); launch k block(32) { shared S: f16[64]; private A: f16[8]; private C: f32[4]; " + statement + " }")
		if err != nil {
			t.Fatal(err)
		}
		if text := irtext.Print(m); !strings.Contains(text, statement) {
			t.Errorf("%s is printed as\n%s", statement, text)
		}
		if err := ircheck.Check(m); (err == nil) != legal {
			t.Errorf("%s: got the error %v", statement, err)
		}
	}
}
