// Package workloads turns workload files into fusion graphs, and holds the built-in ones.
//
// A workload file is a Starlark program with NumPy's names and meanings; docs/workloads.md describes it. Running
// the program builds the graph. A file that is not built in runs first in a child process with capped memory and
// time, so a careless one is refused instead of taking its caller down. The child is the calling program itself,
// which this package takes over before main starts.
//
// An ONNX model is cut into such files: see OpenModel.
package workloads

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/internal/plaintext"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/workloads/internal/language"
	"github.com/autotune/autotune/workloads/internal/sandbox"
)

const (
	extension    = ".star"
	maxFileBytes = 1 << 20
)

//go:embed builtin/*.star
var builtin embed.FS

// UnknownSettingError says that set names something that the workload does not declare. A caller that gives
// one set to several workloads can keep only the names in Declared and try again.
type UnknownSettingError = language.UnknownSettingError

// Names lists the built-in workloads in alphabetical order.
func Names() []string {
	entries, _ := builtin.ReadDir("builtin") // embedded, so it cannot fail
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = strings.TrimSuffix(entry.Name(), extension)
	}
	return names
}

// Source returns the text of a built-in workload.
func Source(name string) (src []byte, ok bool) {
	src, err := builtin.ReadFile("builtin/" + name + extension)
	return src, err == nil
}

// Description is the comment on the first line of a built-in workload.
func Description(name string) string {
	src, _ := Source(name)
	line, _, _ := strings.Cut(string(src), "\n")
	return strings.TrimPrefix(line, "# ")
}

// Kernel is a user's own CUDA or C kernel.
type Kernel = handwritten.Kernel

// Workload is a graph to generate kernels for or, with a Kernel, the arguments of that one.
type Workload struct {
	Graph  *graph.Graph
	Kernel *Kernel
	// Text is the file that it was read from.
	Text string
}

// Load builds and validates the graph of a built-in workload or of a file.
// Set overrides the defaults of its sizes, types and scalars by name.
func Load(ctx context.Context, nameOrPath string, set map[string]string) (*graph.Graph, error) {
	return graphOnly(Open(ctx, nameOrPath, set))
}

// Parse is Load for the contents of a file. The stem of filename names the workload.
func Parse(ctx context.Context, filename string, src []byte, set map[string]string) (*graph.Graph, error) {
	return graphOnly(parse(ctx, filename, src, set))
}

func graphOnly(w *Workload, err error) (*graph.Graph, error) {
	if err != nil {
		return nil, err
	}
	if w.Kernel != nil {
		return nil, fmt.Errorf("%s has a kernel of its own, which a graph does not describe: load it with Open", w.Graph.Name())
	}
	return w.Graph, nil
}

// Open is Load that also takes a user's own kernel, from a workload file or a T1 description (.json).
func Open(ctx context.Context, nameOrPath string, set map[string]string) (*Workload, error) {
	if src, ok := Source(nameOrPath); ok {
		return run(ctx, language.File{Path: nameOrPath + extension, Text: string(src), Set: set})
	}
	if IsModel(nameOrPath) {
		return nil, fmt.Errorf("%s is a whole model, and this takes one workload: give a fusion as %[1]s/NAME, which `autotune fusions` lists", nameOrPath)
	}
	if isFusion(nameOrPath) {
		return openFusion(ctx, nameOrPath, set)
	}
	file, err := os.Open(nameOrPath)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, notFound(nameOrPath)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the workload: %w", err)
	}
	defer file.Close()
	src, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if err != nil {
		return nil, fmt.Errorf("cannot read the workload: %w; give a %s file or a built-in name", err, extension)
	}
	return parse(ctx, nameOrPath, src, set)
}

func parse(ctx context.Context, filename string, src []byte, set map[string]string) (*Workload, error) {
	if len(src) > maxFileBytes {
		return nil, fmt.Errorf("%s: a workload file may hold at most %d MiB; pass data as inputs", filename, maxFileBytes>>20)
	}
	text, err := plaintext.Decode(src)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", filename, err)
	}
	if strings.EqualFold(filepath.Ext(filename), ".json") {
		kernel, settable, err := handwritten.FromT1(filename, text, set)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", filename, err)
		}
		return &Workload{kernel.Graph, kernel, text}, language.CheckSettings(kernel.Graph.Name(), set, settable)
	}
	file := language.File{Path: filename, Text: text, Set: set}
	if err := sandbox.Rehearse(ctx, file); err != nil {
		return nil, err
	}
	return run(ctx, file)
}

func run(ctx context.Context, file language.File) (*Workload, error) {
	g, declaration, err := language.Run(ctx, file, os.Stderr)
	if err != nil {
		return nil, err
	}
	w := &Workload{Graph: g, Text: file.Text}
	if declaration != nil {
		if w.Kernel, err = handwritten.New(*declaration); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
	}
	return w, nil
}

func notFound(name string) error {
	candidates := Names()
	folder, base := filepath.Split(name)
	entries, _ := os.ReadDir(filepath.Dir(name)) // only for a suggestion
	var files []string
	for _, entry := range entries {
		if filepath.Ext(entry.Name()) == extension {
			files = append(files, strings.TrimSuffix(entry.Name(), extension))
		}
	}
	stem := strings.TrimSuffix(base, extension)
	hint := suggest.Hint(stem, candidates)
	if near := suggest.Near(stem, files); near != "" && (hint == "" || near == stem || stem != name) {
		hint = fmt.Sprintf(" (did you mean %q?)", folder+near+extension)
	}
	return fmt.Errorf("unknown workload %q%s: it is neither a file nor one of %s", name, hint, strings.Join(candidates, ", "))
}
