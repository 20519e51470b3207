package workloads

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/autotune/autotune/compiler/graph"
)

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %v, want one with %q", err, want)
	}
}

func TestBuiltInsAreOneGraphAtEverySizeAndKeepTheirType(t *testing.T) {
	if len(Names()) != 19 {
		t.Errorf("the built-ins are %v", Names())
	}
	for _, name := range Names() {
		g, err := Load(t.Context(), name, nil)
		if err != nil {
			t.Fatal(err)
		}
		if src, _ := Source(name); g.Name() != name || !strings.HasPrefix(string(src), "# "+Description(name)+"\n") {
			t.Errorf("%s is called %q and described as %q", name, g.Name(), Description(name))
		}
		set := map[string]string{}
		for i, size := range g.Sizes() {
			set[size.Name] = fmt.Sprint(2 + i)
			if size.Fixed {
				t.Errorf("%s cannot leave %s symbolic", name, size.Name)
			}
		}
		if small := graph.Must(Load(t.Context(), name, set)); small.Hash() != g.Hash() {
			t.Errorf("%s has another hash at %v", name, set)
		}
		if name == "adam" {
			continue
		}
		if half := graph.Must(Load(t.Context(), name, map[string]string{"dtype": "bf16"})); half.Outputs()[0].Type() != graph.BF16 {
			t.Errorf("%s in bf16 is\n%s", name, half.Math(false))
		}
	}
}

func TestFileGivesTheSameGraphAsItsBuiltIn(t *testing.T) {
	src, _ := Source("softmax")
	path := filepath.Join(t.TempDir(), "my softmax.v2.star")
	if err := os.WriteFile(path, append([]byte("# moved down\n\n"), src...), 0o600); err != nil {
		t.Fatal(err)
	}
	g := graph.Must(Load(t.Context(), path, nil))
	if g.Name() != "my softmax.v2" || g.Hash() != graph.Must(Load(t.Context(), "softmax", nil)).Hash() {
		t.Errorf("got\n%s", g.Math(false))
	}
}

func TestUnknownWorkloadsSuggestTheNearOne(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("stencil.star", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]string{
		"sofmax":        `unknown workload "sofmax" (did you mean "softmax"?)`,
		"softmax.star":  `(did you mean "softmax"?)`,
		"stencil":       `(did you mean "stencil.star"?)`,
		"./stencl.star": `(did you mean "./stencil.star"?)`,
		"zzz":           `"zzz": it is neither a file nor one of adam, attention`,
		".":             "is a directory",
		"stencil.star":  "stencil.star:1:1: stencil has no output",
	} {
		_, err := Load(t.Context(), name, nil)
		wantError(t, err, want)
	}
}

func TestUnknownSettingListsTheDeclaredOnes(t *testing.T) {
	_, err := Load(t.Context(), "softmax", map[string]string{"rows": "4", "colls": "4"})
	wantError(t, err, `"colls" (did you mean "cols"?)`)
	var unknown *UnknownSettingError
	if !errors.As(err, &unknown) || unknown.Name != "colls" || !slices.Equal(unknown.Declared, []string{"rows", "cols", "dtype"}) {
		t.Errorf("got %#v", err)
	}
}

func TestFilesLoadAsEditorsSaveThem(t *testing.T) {
	const text = "# Größe\nfor name in [\"größe\"]:\n\tx = input(name, f32, \\\n[4])\noutput(\"int\", x * input(\"a b\", f32, []))"
	want := graph.Must(Parse(t.Context(), "w.star", []byte(text), nil))
	if want.Inputs()[0].Name() != "größe" || want.OutputName(0) != "int" {
		t.Fatalf("got\n%s", want.Math(false))
	}
	for i, format := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		src := graph.Must(format.NewEncoder().String(strings.ReplaceAll(text, "\n", []string{"\r\n", "\r"}[i%2])))
		if g, err := Parse(t.Context(), "w.star", []byte(src), nil); err != nil || g.Hash() != want.Hash() {
			t.Errorf("%v gives another graph, or %v", format, err)
		}
	}
	_, err := Parse(t.Context(), "x.npy", []byte("\x93NUMPY\x01\x00v\x00{"), nil)
	wantError(t, err, "x.npy: this is not a text file")
}

func TestGreedyFilesAreRefusedAndTheCallerLives(t *testing.T) {
	for text, want := range map[string]string{
		"x = [0] * 1000000000":                      "limit of 512 MiB of memory",
		`x = ["ab" * (1 << 24) for _ in range(99)]`: "limit of 512 MiB of memory",
		"x = list(range(1 << 40))":                  "limit of 512 MiB of memory",
		strings.Repeat("#", maxFileBytes+1):         "at most 1 MiB",
	} {
		_, err := Parse(t.Context(), "w.star", []byte(text), nil)
		wantError(t, err, want)
	}
}

func TestOneEndlessStepIsRefused(t *testing.T) {
	_, err := Parse(t.Context(), "w.star", []byte("x = max(range(1 << 60))"), nil)
	wantError(t, err, "of processor time")
}

func TestCancellingStopsALoad(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, builtIn := Load(ctx, "sum", nil)
	_, file := Parse(ctx, "w.star", []byte("while True: pass"), nil)
	if !errors.Is(builtIn, context.Canceled) || !errors.Is(file, context.Canceled) {
		t.Errorf("got %v and %v", builtIn, file)
	}
}
