// Package onnx reads the structure of an ONNX model: its nodes, shapes and constants.
//
// The file is mapped and not read, and a tensor is decoded only when it is asked for, so the weights of a large model
// cost neither time nor memory. Field numbers are those of the format's onnx.proto.
package onnx

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/autotune/autotune/compiler/graph"
)

// Model is an open model file. Its tensors can be loaded until it is closed.
type Model struct {
	Graph *Graph
	// Opset is the version of the standard operators.
	Opset int64
	// Functions holds the operators that the model defines itself, by Node.Operator and overload.
	Functions map[[2]string]*Function

	mapping []byte
}

// Graph lists nodes in an order in which they can run.
type Graph struct {
	Nodes                   []*Node
	Initializers            []*Tensor
	Inputs, Outputs, Others []Declaration
}

// Function is an operator made of others.
type Function struct {
	Inputs, Outputs []string
	Defaults        map[string]*Attribute
	Nodes           []*Node
}

// Node is one use of an operator. An empty name among its inputs or outputs is an optional one that it leaves out.
type Node struct {
	Name string
	// Operator is a bare name for a standard operator, and domain.Name for any other.
	Operator, Overload string
	Inputs, Outputs    []string
	Attributes         map[string]*Attribute
}

// Attribute is a setting of a node. A single number is a list of one.
type Attribute struct {
	Ints   []int64
	Floats []float64
	Text   string
	Tensor *Tensor
	Graph  *Graph
	// Reference, within a function, names the attribute of the call that this one stands for.
	Reference string
}

// Declaration is what a graph says about a value.
type Declaration struct {
	Name string
	// Type is 0 for what is not a tensor of a type that kernels have.
	Type     graph.DType
	HasShape bool
	Shape    []Dimension
}

// Dimension has an Extent, or else -1 and perhaps a Name.
type Dimension struct {
	Extent int64
	Name   string
}

// Open reads the model at path.
func Open(path string) (*Model, error) {
	data, err := mapFile(path)
	if err != nil {
		return nil, err
	}
	m, err := Parse(data, filepath.Dir(path))
	if err != nil {
		return nil, errors.Join(err, unix.Munmap(data))
	}
	m.mapping = data
	return m, nil
}

// Close releases the file.
func (m *Model) Close() { _ = unix.Munmap(m.mapping) }

func mapFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, errors.New("there is no such file")
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("a model must be a file, not a folder or a pipe")
	case info.Size() == 0:
		return nil, errors.New("the file is empty: export or download the model again")
	case info.Size() > math.MaxInt32:
		return nil, errors.New("an ONNX file holds at most 2 GiB: export a larger model with its weights as external data")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return unix.Mmap(int(file.Fd()), 0, int(info.Size()), unix.PROT_READ, unix.MAP_PRIVATE)
}

// Parse reads a model from the bytes of its file. External data is looked for in folder.
func Parse(data []byte, folder string) (*Model, error) {
	d := &decoder{folder: folder}
	m := d.model(data)
	switch {
	case d.err == nil && m.Graph != nil && len(m.Graph.Outputs) > 0 && m.Opset > 0:
		return m, nil
	case bytes.HasPrefix(data, []byte("version https://git-lfs")):
		return nil, errors.New("this is a Git LFS pointer and not the model: fetch it with `git lfs pull`")
	case bytes.HasPrefix(data, []byte("PK\x03\x04")):
		return nil, errors.New("this is a zip archive, perhaps from torch.save, and not an ONNX model: write one with torch.onnx.export")
	case !bytes.HasPrefix(data, []byte{versionTag}):
		return nil, errors.New("this is not an ONNX model: write one with torch.onnx.export or onnx.save")
	case d.err != nil:
		return nil, fmt.Errorf("the model is cut short or damaged (%w): export or download it again", d.err)
	}
	return nil, errors.New("the model lacks its graph, its outputs or its opset, so it may be cut short: export or download it again")
}
