package handwritten

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/plaintext"
)

const maxSourceBytes = 16 << 20

var languages = map[string]string{".cu": "cuda", ".cuh": "cuda", ".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".cl": "opencl", ".hip": "hip"}

func (d *Declaration) findLanguage() error {
	byExtension := languages[strings.ToLower(filepath.Ext(d.File))]
	said := strings.ToLower(strings.TrimSpace(d.Language))
	switch d.Language = said; {
	case d.File == "":
		return errors.New("the kernel's file is not named: give its path (KernelFile in T1)")
	case said == "" && byExtension == "":
		return fmt.Errorf("the language of %s is not known: say whether it is CUDA, C or C++", d.File)
	case said == "" || said == "c" && byExtension == "c++":
		d.Language = byExtension
	case said == "cpp":
		d.Language = "c++"
	case said == "nvcuda" || said == "cupy": // Kernel Tuner's other ways to run CUDA
		d.Language = "cuda"
	}
	if !slices.Contains([]string{"cuda", "c", "c++"}, d.Language) {
		return fmt.Errorf("the kernel's language is %q, and only CUDA, C and C++ can be run: port it to one of those, "+
			"or tune it elsewhere and use `autotune import` on the results", d.Language)
	}
	return nil
}

var externC = regexp.MustCompile(`extern\s*"C"`)

func (k *Kernel) readSource() error {
	folders, err := k.readOptions()
	if err != nil {
		return err
	}
	w := &weaver{folders: folders, cuda: k.IsCUDA(), guards: map[string]int{}}
	path := locate(k.Folder, k.File)
	if err := w.weave(path, filepath.Base(path)); err != nil {
		return fmt.Errorf("the kernel's source: %w", err)
	}
	k.Source = w.text.String()
	// Kernel Tuner builds C as C++, so its users' files may be either.
	needsCXX := externC.MatchString(k.Source) && !strings.Contains(k.Source, "__cplusplus") ||
		slices.ContainsFunc(k.Options, func(option string) bool { return strings.HasPrefix(option, "-std=") && strings.Contains(option, "++") })
	if k.Language == "c" && needsCXX {
		k.Language = "c++"
	}
	bare, _, _ := strings.Cut(k.Name, "<")
	if bare = bare[strings.LastIndex(bare, ":")+1:]; !regexp.MustCompile(`\b` + bare + `\b|##`).MatchString(k.Source + strings.Join(k.Options, " ")) {
		return fmt.Errorf("%s has no function %s: give the kernel's name as the source has it", path, bare)
	}
	return nil
}

// weaver writes a file with its headers in place, so that one text is all that a stored trial or an export needs.
type weaver struct {
	folders []string
	cuda    bool
	text    strings.Builder
	open    []string       // the files being written
	guards  map[string]int // numbers the files that have #pragma once
}

var (
	includeLine = regexp.MustCompile(`^\s*#\s*include\s*(["<])([^">]+)[">](.*)`)
	pragmaOnce  = regexp.MustCompile(`(?m)^[ \t]*#[ \t]*pragma[ \t]+once\b`)
	// lexemes are what can hide a comment's start, and that start.
	lexemes = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|//.*|/\*`)
)

func readText(path string) (string, error) {
	file, err := openPlain(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSourceBytes+1))
	if err != nil {
		return "", err
	}
	text, err := plaintext.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// weave writes one file. Compilers will report its lines under name.
func (w *weaver) weave(path, name string) error {
	identity, _ := filepath.Abs(path)
	if slices.Contains(w.open, identity) { // headers that include each other have guards
		return nil
	}
	text, err := readText(path)
	if err != nil {
		return err
	}
	w.open = append(w.open, identity)
	defer func() { w.open = w.open[:len(w.open)-1] }()
	if pragmaOnce.MatchString(text) {
		if w.guards[identity] == 0 {
			w.guards[identity] = len(w.guards) + 1
		}
		fmt.Fprintf(&w.text, "#ifndef AUTOTUNE_ONCE_%d\n#define AUTOTUNE_ONCE_%[1]d\n", w.guards[identity])
		defer w.text.WriteString("#endif\n")
		text = pragmaOnce.ReplaceAllString(text, "")
	}
	fmt.Fprintf(&w.text, "#line 1 %q\n", name)
	inComment := false
	for i, line := range strings.Split(text, "\n") {
		if match := includeLine.FindStringSubmatch(line); match != nil && !inComment {
			if replaced, err := w.include(filepath.Dir(path), match[1] == `"`, match[2]); err != nil {
				return err
			} else if replaced {
				line = fmt.Sprintf("#line %d %q\n%s", i+1, name, match[3])
			}
		}
		if w.text.WriteString(line + "\n"); w.text.Len() > maxSourceBytes {
			return fmt.Errorf("with its headers it is over %d MiB: name the folders of libraries with -isystem, not -I", maxSourceBytes>>20)
		}
		inComment = endsInComment(line, inComment)
	}
	return nil
}

// include leaves to the compiler what it does not find.
func (w *weaver) include(beside string, quoted bool, name string) (replaced bool, err error) {
	folders := w.folders
	if quoted {
		folders = slices.Concat([]string{beside}, folders)
	}
	if filepath.IsAbs(name) {
		folders = []string{"/"}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, strings.ReplaceAll(name, `\`, "/"))
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			return true, w.weave(path, name)
		}
	}
	standIn, known := hostHeaders[name]
	if known && w.cuda {
		w.text.WriteString(standIn)
	}
	return known && w.cuda, nil
}

const fixedWidthTypes = "typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long int64_t;\n" +
	"typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; typedef unsigned long uint64_t;\n"

const (
	floatLimits = "#define FLT_MAX 3.402823466e+38f\n#define FLT_MIN 1.175494351e-38f\n#define FLT_EPSILON 1.192092896e-7f\n" +
		"#define DBL_MAX 1.7976931348623157e+308\n#define DBL_MIN 2.2250738585072014e-308\n#define DBL_EPSILON 2.220446049250313e-16\n"
	integerLimits = "#define INT_MAX 2147483647\n#define INT_MIN (-INT_MAX - 1)\n#define UINT_MAX 4294967295u\n"
)

// hostHeaders are those that nvcc has and NVRTC lacks. What device code uses of most is built in.
var hostHeaders = map[string]string{
	"stdint.h": fixedWidthTypes, "cstdint": fixedWidthTypes, "inttypes.h": fixedWidthTypes,
	"stdio.h": "", "cstdio": "", "stdlib.h": "", "cstdlib": "", "stddef.h": "", "cstddef": "", "math.h": "", "cmath": "",
	"float.h": floatLimits, "cfloat": floatLimits, "limits.h": integerLimits, "climits": integerLimits,
	"assert.h": "", "cassert": "", "cuda.h": "", "cuda_runtime.h": "", "device_launch_parameters.h": "",
}

func endsInComment(line string, inComment bool) bool {
	for {
		if inComment {
			var closed bool
			if _, line, closed = strings.Cut(line, "*/"); !closed {
				return true
			}
		}
		at := lexemes.FindStringIndex(line)
		if at == nil {
			return false
		}
		inComment, line = line[at[0]:at[1]] == "/*", line[at[1]:]
	}
}
