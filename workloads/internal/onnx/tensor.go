package onnx

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/tensor"
)

var types = map[int64]graph.DType{
	1: graph.F32, 2: graph.U8, 3: graph.I8, 6: graph.I32, 7: graph.I64, 9: graph.Bool, 10: graph.F16, 11: graph.F64, 16: graph.BF16,
}

// listKinds says how float_data, int32_data, int64_data and double_data are written.
var listKinds = map[protowire.Number]protowire.Type{
	4: protowire.Fixed32Type, 5: protowire.VarintType, 7: protowire.VarintType, 10: protowire.Fixed64Type,
}

// Type is the element type with this number in the format, or 0 if kernels lack it.
func Type(number int64) graph.DType { return types[number] }

// Tensor is a constant of the model.
type Tensor struct {
	Name  string
	Type  graph.DType
	Shape []int64

	message []byte
	folder  string
}

// ParseTensor reads a tensor that is stored by itself.
func ParseTensor(data []byte) (*Tensor, error) {
	d := &decoder{}
	t := d.tensor(data)
	return t, d.err
}

func (d *decoder) tensor(message []byte) *Tensor {
	t := &Tensor{message: message, folder: d.folder}
	for number, f := range d.fields(message) {
		switch number {
		case 1:
			t.Shape = d.appendInts(t.Shape, f)
		case 2:
			t.Type = Type(int64(f.number))
		case 8:
			t.Name = f.text()
		}
	}
	return t
}

// Load decodes the elements. The caller has seen that the type is known and that the shape fits in memory.
func (t *Tensor) Load() (*tensor.Tensor, error) {
	loaded := tensor.New(t.Type, t.Shape...)
	d, external := &decoder{}, map[string]string{}
	var data []byte
	for number, f := range d.fields(t.message) {
		if kind, isList := listKinds[number]; isList {
			for bits := range d.numbers(f, kind) { // each holds the bits of an element, whatever its type
				data = binary.LittleEndian.AppendUint64(data, bits)[:len(data)+t.Type.Bytes()]
			}
		} else if number == 9 {
			data = append(data, f.bytes...)
		} else if number == 13 {
			key, _ := d.child(f.bytes, 1)
			value, _ := d.child(f.bytes, 2)
			external[key.text()] = value.text()
		}
	}
	if location := external["location"]; location != "" && len(data) == 0 {
		d.fail(t.readExternal(location, external["offset"], loaded.Data))
	} else if copy(loaded.Data, data); len(data) != len(loaded.Data) {
		d.fail(fmt.Errorf("it has %d bytes where %s takes %d: export the model again", len(data), loaded, len(loaded.Data)))
	}
	if d.err != nil {
		return nil, fmt.Errorf("cannot read the constant %q: %w", t.Name, d.err)
	}
	return loaded, nil
}

func (t *Tensor) readExternal(location, offset string, into []byte) error {
	start, err := strconv.ParseInt(cmp.Or(offset, "0"), 10, 64)
	if err != nil || !filepath.IsLocal(location) {
		return fmt.Errorf("its data must lie in the model's folder, and not at byte %q of %q", offset, location)
	}
	file, err := os.Open(filepath.Join(t.folder, location))
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("its data is in %q, which is missing: put that file beside the model", location)
	}
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err := file.ReadAt(into, start); err != nil {
		return fmt.Errorf("%q is cut short or damaged (%w): export or download it again", location, err)
	}
	return nil
}
