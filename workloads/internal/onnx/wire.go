package onnx

import (
	"cmp"
	"errors"
	"iter"
	"math"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	// versionTag starts ir_version, which writers put first.
	versionTag = 1<<3 | byte(protowire.VarintType)
	maxNesting = 32
	// maxFields keeps a file of tiny messages from filling the memory. A node has about ten.
	maxFields = 20_000_000
)

// decoder keeps the first error, after which every message looks empty.
type decoder struct {
	folder      string
	depth, seen int
	err         error
}

// field is a number, or bytes, which may be a message or a packed list.
type field struct {
	kind   protowire.Type
	number uint64
	bytes  []byte
}

func (f field) text() string { return string(f.bytes) }

func (d *decoder) fail(err error) { d.err = cmp.Or(d.err, err) }

func (d *decoder) fields(message []byte) iter.Seq2[protowire.Number, field] {
	return func(yield func(protowire.Number, field) bool) {
		if d.depth++; d.depth > maxNesting {
			d.fail(errors.New("its graphs are nested too deeply"))
		}
		defer func() { d.depth-- }()
		for len(message) > 0 && d.err == nil {
			if d.seen++; d.seen > maxFields {
				d.fail(errors.New("it has too many parts"))
			}
			number, kind, length := protowire.ConsumeTag(message)
			message = d.skip(message, length)
			f, length := consume(kind, message)
			if message = d.skip(message, length); d.err == nil && !yield(number, f) {
				return
			}
		}
	}
}

func (d *decoder) skip(data []byte, length int) []byte {
	if length < 0 {
		d.fail(protowire.ParseError(length))
		return nil
	}
	return data[length:]
}

func consume(kind protowire.Type, data []byte) (f field, length int) {
	switch f.kind = kind; kind {
	case protowire.VarintType:
		f.number, length = protowire.ConsumeVarint(data)
	case protowire.Fixed32Type:
		var bits uint32
		bits, length = protowire.ConsumeFixed32(data)
		f.number = uint64(bits)
	case protowire.Fixed64Type:
		f.number, length = protowire.ConsumeFixed64(data)
	default:
		f.bytes, length = protowire.ConsumeBytes(data)
	}
	return f, length
}

// numbers yields one element of a repeated field or, if it is packed, all.
func (d *decoder) numbers(f field, kind protowire.Type) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		if f.kind == kind {
			yield(f.number)
		}
		for data := f.bytes; len(data) > 0; {
			element, length := consume(kind, data)
			if data = d.skip(data, length); d.err != nil || !yield(element.number) {
				return
			}
		}
	}
}

func (d *decoder) appendInts(list []int64, f field) []int64 {
	for n := range d.numbers(f, protowire.VarintType) {
		list = append(list, int64(n))
	}
	return list
}

func (d *decoder) appendFloats(list []float64, f field) []float64 {
	for bits := range d.numbers(f, protowire.Fixed32Type) {
		list = append(list, float64(math.Float32frombits(uint32(bits))))
	}
	return list
}

// child is the last occurrence of one field of a message.
func (d *decoder) child(message []byte, wanted protowire.Number) (found field, ok bool) {
	for number, f := range d.fields(message) {
		if number == wanted {
			found, ok = f, true
		}
	}
	return found, ok
}
