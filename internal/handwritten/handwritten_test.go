package handwritten

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/space"
)

// The defaults break the condition, and GlobalSize disagrees with ProblemSize, as in real files.
const problem = `{"ConfigurationSpace": {
  "TuningParameters": [
    {"Name": "block_size_x", "Values": "[16, 32, 64]", "Default": [32]},
    {"Name": "tile", "Values": "[1, 2, 3]", "Default": 1},
    {"Name": "strided", "Values": "[1, 0]", "Default": 1},
    {"Name": "width", "Values": "[5]", "Default": 7}],
  "Conditions": [{"Expression": "tile > 1 or strided == 0"}]},
"KernelSpecification": {
  "Language": "CUDA", "KernelName": "blur", "KernelFile": "blur.cu", "CompilerOptions": [], "SharedMemory": "4 * tile",
  "LocalSize": {"X": "block_size_x", "Y": "block_size_y"}, "GlobalSize": {"X": "9000 // tile", "Y": 3}, "GlobalSizeType": "CUDA",
  "ProblemSize": [1000, 7], "GridDivX": ["block_size_x", "tile"],
  "Arguments": [
    {"Name": "out", "Type": "float", "MemoryType": "Vector", "AccessType": "WriteOnly", "Size": 2, "FillType": "Constant", "FillValue": 0.5, "Output": 1},
    {"Name": "ramp", "Type": "float2", "AccessType": "ReadOnly", "Size": "width - max(tile)", "FillType": "Generator", "DataSource": "i / 2 if i < 3 else -1"},
    {"Name": "shorts", "Type": "int16", "AccessType": "ReadWrite", "Size": 1, "FillValue": -2},
    {"Name": "n", "Type": "uint32", "MemoryType": "Scalar", "FillValue": 4294967295}],
  "ReferenceArguments": [{"TargetName": "out", "FillType": "BinaryRaw", "DataSource": "out.bin", "ValidationThreshold": 0.25}]}}`

// open reads the problem after edits, which are pairs of old and new text, beside files.
func open(t *testing.T, files map[string]string, edits ...string) (*Kernel, error) {
	folder := t.TempDir()
	for _, set := range []map[string]string{{"blur.cu": "__global__ void blur() {}", "out.bin": "\x00\x00\x80\x3f\x00\x00\x00\x40"}, files} {
		for name, text := range set {
			path := filepath.Join(folder, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
	k, _, err := FromT1(filepath.Join(folder, "problem.json"), strings.NewReplacer(edits...).Replace(problem), nil)
	return k, err
}

func mustOpen(t *testing.T, files map[string]string, edits ...string) *Kernel {
	t.Helper()
	k, err := open(t, files, edits...)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func expect(t *testing.T, got any, want string) {
	t.Helper()
	if fmt.Sprint(got) != want {
		t.Errorf("got %v, want %s", got, want)
	}
}

func TestBothDialectsGiveTheirLaunch(t *testing.T) {
	ktt := []string{`"ProblemSize": [1000, 7],`, "", `"block_size_y"`, "2"}
	for want, edits := range map[string][]string{
		"{[11 7 1] [32 1 1] 12}":   nil,
		"{[32 7 1] [32 1 1] 12}":   {`"GridDivX"`, `"Unknown"`},
		"{[4 1 1] [32 1 1] 12}":    {"[1000, 7]", `["tile * 100"]`},
		"{[3000 3 1] [32 2 1] 12}": ktt,
		"{[94 2 1] [32 2 1] 12}":   append(ktt, `Type": "CUDA"`, `Type": "OpenCL"`),
	} {
		geometry, err := mustOpen(t, nil, edits...).Geometry(space.Schedule{"block_size_x": space.Int(32), "tile": space.Int(3)})
		expect(t, []any{geometry, err}, "["+want+" <nil>]")
	}
}

func TestTheDefaultIsTheNearestValidSchedule(t *testing.T) {
	expect(t, mustOpen(t, nil).Default, "block_size_x=32,strided=0,tile=1,width=5")
}

func TestArgumentsHoldWhatTheFileSays(t *testing.T) {
	k := mustOpen(t, nil)
	inputs, err := k.Inputs(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, []any{inputs["out"].Floats(), inputs["ramp"].Floats(), inputs["shorts"].Data, k.Input("n").Default()}, "[[0.5 0.5] [0 0.5 1 -1] [254 255] -1]")
	answers, err := k.Answers(t.Context(), inputs)
	if err != nil {
		t.Fatal(err)
	}
	expect(t, []any{answers[0].Want.Floats(), *answers[0].Tolerance, answers[1].Source == answer.Nobody}, "[[1 2] {0.25 0 0} true]")
	delete(inputs, "ramp")
	if _, err := k.Answers(t.Context(), inputs); err == nil || !strings.Contains(err.Error(), "ramp would be random") {
		t.Errorf("a fixed reference of random data: %v", err)
	}
}

func TestHeadersAreWrittenInAndCount(t *testing.T) {
	files := map[string]string{
		"blur.cu":        "#include \"a.h\"\n/*\n#include \"a.h\"\n*/\n#include <b.h>\n#include <cuda_fp16.h>\n#include <math.h>\nvoid blur();",
		"a.h":            "\ufeff#pragma once\r\n#include \"a.h\"\r\nint a;",
		"my headers/b.h": "int b;",
	}
	options := []string{`"CompilerOptions": []`, `"CompilerOptions": ["-I", "my headers", "-O3 -D N=1 -arch=sm_70", "-Xptxas -O1"]`}
	k := mustOpen(t, files, options...)
	expect(t, []any{k.Options, strings.Count(k.Source, "int a;\n"), strings.Count(k.Source, "int b;\n"), strings.Count(k.Source, "#include")}, "[[-DN=1 -Xptxas=-O1] 1 1 2]")
	if moved := mustOpen(t, files, options...); moved.Hash != k.Hash {
		t.Error("the hash depends on the folder")
	}
	if widened := mustOpen(t, files, append(options, "32, 64]", "32, 64, 128]")...); widened.Hash != k.Hash {
		t.Error("another value of a knob loses the results of the others")
	}
	for name, text := range map[string]string{"my headers/b.h": "long b;", "out.bin": "12345678"} {
		files[name] = text
		before := k.Hash
		if k = mustOpen(t, files, options...); k.Hash == before {
			t.Errorf("the hash ignores %s", name)
		}
	}
}

func TestWhatCannotRunIsRefusedWithItsCause(t *testing.T) {
	for _, c := range []struct{ old, new, complaint string }{
		{`"Language": "CUDA"`, `"Language": "OpenCL"`, `"opencl", and only CUDA, C and C++ can be run`},
		{`"KernelSpecification"`, `"Kernel"`, "no KernelSpecification"},
		{`blur.cu`, `gone.cu`, "there is no file"},
		{`blur.cu`, `.`, "not a plain file"},
		{`"blur"`, `"sharpen"`, "has no function sharpen"},
		{`"blur"`, `"blur(); x"`, "cannot be the kernel's name"},
		{`"width"`, `"2 width"`, "unknown name width"},
		{`"strided", "Values": "[1, 0]"`, `"strided", "Values": [0, "1\nint x;"]`, "cannot be a macro's"},
		{`["block_size_x", "tile"]`, `["block_size_x", "tiles"]`, "the grid's x size, \"(1000) / (1 * (block_size_x) * (tiles))\": unknown name tiles"},
		{`"Size": 2`, `"Size": "2 * tile"`, "write max(tile)"},
		{`"Size": 2`, `"Size": -2`, "Size comes to -2"},
		{`"Size": 2`, `"Size": 3`, "out.bin has 8 bytes, and 3 elements of f32 take 12"},
		{`"Size": 2`, `"Size": "__import__('os')"`, "unknown function __import__"},
		{`width - max(tile)`, `10**10`, "would run for too long"},
		{`"float2"`, `"custom"`, `argument 2, "ramp": the Type "custom" is not supported`},
		{`"Generator"`, `"Script"`, `FillType "Script" is not supported`},
		{`"Vector"`, `"Local"`, `MemoryType "Local" is not supported`},
		{`4294967295`, `-1`, "cannot hold -1"},
		{`"Name": "shorts"`, `"Name": "ramp"`, `two arguments are named "ramp"`},
		{`"TargetName": "out"`, `"TargetName": "outs"`, `did you mean "out"`},
		{`0.25}]}}`, `0.`, "line 17"},
	} {
		if _, err := open(t, nil, c.old, c.new); err == nil || !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("with %s: got %v, want %q", c.new, err, c.complaint)
		}
	}
}
