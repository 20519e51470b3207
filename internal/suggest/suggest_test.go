package suggest

import "testing"

func TestNear(t *testing.T) {
	names := []string{"n", "m", "rows", "cols", "softmax", "layernorm", "rmsnorm", "cross_entropy", "größe"}
	for word, want := range map[string]string{
		"row": "rows", "COLS": "cols", "clos": "cols", "sofmtax": "softmax", "layer_norm": "layernorm",
		"cross": "cross_entropy", "N": "n", "große": "größe", "k": "", "": "", "conv": "", "banana": "",
	} {
		if got := Near(word, names); got != want {
			t.Errorf("Near(%q) = %q, want %q", word, got, want)
		}
	}
	if near, far := Hint("row", names), Hint("k", names); near != ` (did you mean "rows"?)` || far != "" {
		t.Errorf("hints are %q and %q", near, far)
	}
}
