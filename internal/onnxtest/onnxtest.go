// Package onnxtest writes small ONNX models for tests. Each function gives the bytes of one field of a message.
package onnxtest

import (
	"encoding/binary"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
)

// The format's numbers for element types.
const (
	F32 = 1
	I64 = 7
)

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

func integer(number protowire.Number, n int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), uint64(n))
}

func text(number protowire.Number, s string) []byte { return field(number, []byte(s)) }

func words(number protowire.Number, list string) (all []byte) {
	for word := range strings.FieldsSeq(list) {
		all = append(all, text(number, word)...)
	}
	return all
}

// Model is a file whose graph has these parts.
func Model(opset int, parts ...[]byte) []byte {
	return slices.Concat(integer(1, 8), field(7, parts...), field(8, integer(2, opset)))
}

// Function is appended to a model. Its domain is "local".
func Function(name, inputs, outputs string, nodes ...[]byte) []byte {
	var body []byte
	for _, node := range nodes {
		body = append(protowire.AppendTag(body, 7, protowire.BytesType), node[1:]...)
	}
	return field(25, text(1, name), text(10, "local"), words(4, inputs), words(5, outputs), body)
}

// Node takes names that are separated by spaces. The operator may start with a domain and a dot.
func Node(operator, inputs, outputs string, attributes ...[]byte) []byte {
	dot := strings.LastIndex(operator, ".")
	return field(1, words(1, inputs), words(2, outputs), text(4, operator[dot+1:]), text(7, operator[:max(dot, 0)]), slices.Concat(attributes...))
}

// Int is an attribute. Like a proto3 writer, it leaves out a 0.
func Int(name string, n int) []byte {
	if n == 0 {
		return field(5, text(1, name), integer(20, 2))
	}
	return field(5, text(1, name), integer(20, 2), integer(3, n))
}

// Reference is an attribute within a function that stands for one of the call.
func Reference(name, to string) []byte { return field(5, text(1, name), text(21, to)) }

// Graph is an attribute.
func Graph(name string, parts ...[]byte) []byte { return field(5, text(1, name), field(6, parts...)) }

// Input takes a number or a name for each dimension.
func Input(name string, element int, shape ...any) []byte { return declare(11, name, element, shape) }

// Inner declares a value that is neither input nor output.
func Inner(name string, element int, shape ...any) []byte { return declare(13, name, element, shape) }

// Output declares no shape.
func Output(name string) []byte { return field(12, text(1, name)) }

func declare(number protowire.Number, name string, element int, shape []any) []byte {
	var dimensions [][]byte
	for _, dimension := range shape {
		switch dimension := dimension.(type) {
		case int:
			dimensions = append(dimensions, field(1, integer(1, dimension)))
		case string:
			dimensions = append(dimensions, field(1, text(2, dimension)))
		}
	}
	return field(number, text(1, name), field(2, field(1, integer(1, element), field(2, dimensions...))))
}

// Integers is an initializer with one axis.
func Integers(name string, numbers ...int64) []byte {
	data, _ := binary.Append(nil, binary.LittleEndian, numbers) // their size is fixed
	return field(5, text(8, name), integer(2, I64), integer(1, len(numbers)), field(9, data))
}

// External is an initializer whose data starts at byte 8 of another file.
func External(name, location string, element int, shape ...int) []byte {
	parts := [][]byte{text(8, name), integer(2, element), field(13, text(1, "location"), text(2, location)), field(13, text(1, "offset"), text(2, "8"))}
	for _, extent := range shape {
		parts = append(parts, integer(1, extent))
	}
	return field(5, parts...)
}

// Layers is a model that runs one dense layer twice, with an operator between them that no fusion takes.
func Layers() []byte {
	return Model(17, Input("x", F32, "batch", 8), External("w", "weights", F32, 8, 8), Output("y"),
		Node("MatMul", "x w", "a"), Node("Relu", "a", "b"), Node("Atan", "b", "c"),
		Node("MatMul", "c w", "d"), Node("Relu", "d", "e"), Node("Softmax", "e", "y"))
}
