package handwritten

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/space"
)

// Fill says what an array holds: a file's content, or a series. It is made only when it is needed.
type Fill struct {
	path   string // of a .npy file, or of the raw elements
	recipe string // tells series apart
	series func(i int64) (space.Value, error)
	// pairs stores each value as two elements, the low byte first: a graph has no 16-bit integers.
	pairs bool
}

// FromFile is the content of a .npy file, or of any other as raw elements. A relative path starts at folder.
func FromFile(folder, path string) Fill { return Fill{path: locate(folder, path)} }

// Constant is one value throughout.
func Constant(value space.Value) Fill {
	return Fill{recipe: value.String(), series: func(int64) (space.Value, error) { return value, nil }}
}

// locate also tries the working folder, where other tuners look, and a path as Windows writes it.
func locate(folder, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	beside := filepath.Join(folder, path)
	for _, candidate := range []string{beside, strings.ReplaceAll(beside, `\`, "/"), path} {
		if _, err := os.Stat(candidate); err == nil {
			return candidate
		}
	}
	return beside
}

// openPlain refuses a pipe or a device, which might never end.
func openPlain(path string) (*os.File, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("there is no file %s: put it there, or correct its path, which starts at the folder of the file that names it", path)
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a plain file: name one", path)
	}
	return os.Open(path)
}

func (f Fill) isNPY() bool { return strings.EqualFold(filepath.Ext(f.path), ".npy") }

// fingerprint changes with the values. It refuses a file that does not fit v.
func (f Fill) fingerprint(g *graph.Graph, v *graph.Value) (string, error) {
	if f.path == "" {
		return f.recipe, nil
	}
	file, err := openPlain(f.path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	digest := sha256.New()
	length, err := io.Copy(digest, file)
	count := tensor.Count(tensor.Extents(g, v.Shape()))
	switch needed := count * int64(v.Type().Bytes()); {
	case err == nil && f.isNPY():
		_, err = f.load(g, v)
	case err == nil && length != needed:
		err = fmt.Errorf("%s has %d bytes, and %d elements of %s take %d: correct the size or the type, or copy the file again", f.path, length, count, v.Type(), needed)
	}
	return fmt.Sprintf("%x", digest.Sum(nil)), err
}

func (f Fill) load(g *graph.Graph, v *graph.Value) (*tensor.Tensor, error) {
	t, err := tensor.Load(f.path)
	if err != nil {
		return nil, err
	}
	shape := tensor.Extents(g, v.Shape())
	// A reference is often computed in a wider type.
	if t = Flatten(t, shape); !slices.Equal(t.Shape, shape) || t.Type != v.Type() && (!t.Type.IsFloat() || !v.Type().IsFloat()) {
		return nil, fmt.Errorf("%s holds %s, and %s%s is declared: make the two agree", f.path, t, v.Type(), tensor.FormatIndex(shape))
	}
	return t.As(v.Type(), tensor.RowMajor(shape)), nil
}

// Flatten fits an array to a shape of one axis with as many elements, as T1 declares all. Any other is returned as it is.
func Flatten(t *tensor.Tensor, shape []int64) *tensor.Tensor {
	if len(shape) != 1 || len(t.Shape) == 1 || t.Len() != shape[0] {
		return t
	}
	flat := t.As(t.Type, tensor.RowMajor(t.Shape))
	flat.Shape, flat.Strides = shape, []int64{1}
	return flat
}

// make gives the values of v, row-major.
func (f Fill) make(ctx context.Context, g *graph.Graph, v *graph.Value) (*tensor.Tensor, error) {
	if f.isNPY() {
		return f.load(g, v)
	}
	t := tensor.New(v.Type(), tensor.Extents(g, v.Shape())...)
	if f.path == "" {
		return t, f.generate(ctx, t)
	}
	file, err := openPlain(f.path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	_, err = io.ReadFull(file, t.Data)
	return t, err
}

func (f Fill) generate(ctx context.Context, t *tensor.Tensor) error {
	count := t.Len()
	if f.pairs {
		count /= 2
	}
	for i := range count {
		if i%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		switch value, err := f.series(i); {
		case err != nil:
			return fmt.Errorf("at i = %d, %w", i, err)
		case f.pairs:
			t.SetInt(2*i, value.Int())
			t.SetInt(2*i+1, value.Int()>>8)
		case t.Type.IsFloat():
			t.SetFloat(i, value.Float())
		default:
			t.SetInt(i, value.Int())
		}
	}
	return nil
}
