package tensor

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
)

const npyMagic = "\x93NUMPY"

// NumPy has no bf16. It is read from the raw two-byte records that ml_dtypes
// saves, and written as f32, which holds every value and which any NumPy loads.
var npyCodes = [...]string{
	graph.Bool: "b1", graph.I8: "i1", graph.U8: "u1", graph.I32: "i4", graph.I64: "i8",
	graph.F16: "f2", graph.BF16: "V2", graph.F32: "f4", graph.F64: "f8", graph.Index: "i8",
}

var (
	npyDescr = regexp.MustCompile(`['"]descr['"]\s*:\s*['"]([<>|=]?)([^'"]+)['"]`)
	npyOrder = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	npyShape = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

// Load reads a .npy file. One in Fortran order keeps its layout.
func Load(path string) (*Tensor, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	t, err := decodeNPY(content)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return t, nil
}

func decodeNPY(content []byte) (*Tensor, error) {
	header, data, err := splitNPY(content)
	if err != nil {
		return nil, err
	}
	descr, order, dims := npyDescr.FindStringSubmatch(header), npyOrder.FindStringSubmatch(header), npyShape.FindStringSubmatch(header)
	if descr == nil || order == nil || dims == nil {
		return nil, errors.New("the header does not describe a plain array: save one of numbers with numpy.save")
	}
	code := slices.Index(npyCodes[:], descr[2])
	if code < 0 {
		return nil, fmt.Errorf("unsupported element type %q: use astype to make it "+
			"bool, int8, uint8, int32, int64, float16, float32 or float64", descr[1]+descr[2])
	}
	elem := graph.DType(code)
	shape, err := parseShape(dims[1], elem, len(data))
	if err != nil {
		return nil, err
	}
	t := New(elem, shape...)
	if order[1] == "True" {
		t.Strides = reversed(RowMajor(reversed(shape)))
	}
	copy(t.Data, data)
	t.normalize(descr[1] == ">")
	return t, nil
}

func splitNPY(content []byte) (header string, data []byte, err error) {
	if bytes.HasPrefix(content, []byte("PK\x03\x04")) {
		return "", nil, errors.New("this is a zip archive such as .npz or .pt: save one array with numpy.save")
	}
	rest, ok := bytes.CutPrefix(content, []byte(npyMagic))
	if !ok {
		return "", nil, errors.New("not a .npy file: save the array with numpy.save")
	}
	errCut := errors.New("the file ends inside its header: save or copy it again")
	if len(rest) < 6 {
		return "", nil, errCut
	}
	var length int64
	switch rest[0] {
	case 1:
		length, rest = int64(little.Uint16(rest[2:])), rest[4:]
	case 2, 3:
		length, rest = int64(little.Uint32(rest[2:])), rest[6:]
	default:
		return "", nil, fmt.Errorf("unknown .npy version %d.%d: versions 1 to 3 are read", rest[0], rest[1])
	}
	if length > int64(len(rest)) {
		return "", nil, errCut
	}
	return string(rest[:length]), rest[length:], nil
}

// parseShape also checks that the file holds that many elements, before any are allocated.
func parseShape(text string, elem graph.DType, available int) ([]int64, error) {
	shape, needed := []int64{}, big.NewInt(int64(elem.Bytes()))
	for field := range strings.FieldsSeq(strings.ReplaceAll(text, ",", " ")) {
		extent, err := strconv.ParseInt(strings.TrimSuffix(field, "L"), 10, 64)
		if err != nil || extent < 0 {
			return nil, fmt.Errorf("the header has the impossible shape (%s): save the array again", text)
		}
		shape = append(shape, extent)
		needed.Mul(needed, big.NewInt(extent))
	}
	if needed.Cmp(big.NewInt(int64(available))) > 0 {
		return nil, fmt.Errorf("the file is truncated: %s%s needs %s bytes of data, and it has %d; save or copy it again",
			elem, FormatIndex(shape), needed, available)
	}
	return shape, nil
}

func reversed(list []int64) []int64 {
	list = slices.Clone(list)
	slices.Reverse(list)
	return list
}

// normalize makes the data little-endian, and booleans 0 or 1.
func (t *Tensor) normalize(bigEndian bool) {
	if bigEndian {
		for element := range slices.Chunk(t.Data, t.Type.Bytes()) {
			slices.Reverse(element)
		}
	}
	if t.Type == graph.Bool {
		for i, b := range t.Data {
			t.Data[i] = min(b, 1)
		}
	}
}

// WriteNPY writes t in NumPy's format, in row-major order; bf16 becomes f32.
func (t *Tensor) WriteNPY(w io.Writer) error {
	if t.Type == graph.BF16 {
		t = t.As(graph.F32, RowMajor(t.Shape))
	} else if !t.IsRowMajor() {
		t = t.As(t.Type, RowMajor(t.Shape))
	}
	order, shape := "<", joinInts(t.Shape)
	if t.Type.Bytes() == 1 {
		order = "|"
	}
	if len(t.Shape) == 1 {
		shape += ","
	}
	header := fmt.Sprintf("{'descr': '%s%s', 'fortran_order': False, 'shape': (%s), }", order, npyCodes[t.Type], shape)
	const preamble = len(npyMagic) + 4
	header += strings.Repeat(" ", alignment-1-(preamble+len(header))%alignment) + "\n"
	start := little.AppendUint16([]byte(npyMagic+"\x01\x00"), uint16(len(header)))
	if _, err := w.Write(append(start, header...)); err != nil {
		return err
	}
	_, err := w.Write(t.Data[:t.Len()*int64(t.Type.Bytes())])
	return err
}

// Save writes t to a .npy file. A failure leaves an earlier file of that name as it was.
func (t *Tensor) Save(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return t.writeFile(path) // a pipe or a device must not be replaced
	}
	partial := fmt.Sprintf("%s.%d.partial", path, os.Getpid())
	err := t.writeFile(partial)
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil {
		_ = os.Remove(partial) // it may never have been made
		if cause := errors.Unwrap(err); cause != nil {
			err = cause
		}
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}

func (t *Tensor) writeFile(path string) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	err = t.WriteNPY(file)
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return err
}
