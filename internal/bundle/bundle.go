// Package bundle writes what turns exported kernels into a library: a header, launchers, a build script, and a
// Python package of PyTorch operators.
//
// A function is a workload as callers see it, and its variants are the kernels behind it: one for each tuned size, type
// and device, and general ones that take their sizes as arguments. The kernels' sources stay as they were measured. Each
// is included by a small unit that gives it names of its own, so that any number link into one program. What does not
// depend on the kernels is plain source in the runtime folder.
package bundle

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/store"
)

// DefaultName starts the names of the header, the functions and the Python package.
const DefaultName = "autotune"

//go:embed runtime/*.h runtime/*.c runtime/*.cu runtime/*.py templates
var embedded embed.FS

// Kernel is one program to bundle.
type Kernel struct {
	// Problem is what was tuned. For a general kernel it is the one that lent its schedule.
	store.Problem
	Device  string
	Threads int
	// File is the name of the program's source in the export's folder.
	File    string
	Program *compiler.Program
	// Graph may be nil for a tuned kernel, whose tensors are then described as flat arrays.
	Graph *graph.Graph
	// Domain is nil unless the kernel is general.
	Domain *Domain
}

// library is what the templates see.
type library struct {
	Name, Version string
	Functions     []*function
	// Device is that of the launcher being written.
	Device string
}

var validName = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z0-9]+)*$`)

// CheckName refuses a name that C or Python could not take as a prefix.
func CheckName(name string) error {
	if !validName.MatchString(name) || slices.Contains(pythonWords, name) {
		return fmt.Errorf("%q cannot name a library: use lower-case letters, digits and _, as in my_kernels, and no Python keyword", name)
	}
	return nil
}

// Files gives the files to put beside the kernels' sources, by their paths in the export's folder.
func Files(name string, kernels []Kernel) (map[string][]byte, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	// The version covers every file, so they are written once without it.
	l := &library{Name: name, Functions: functionsOf(name, kernels)}
	draft, err := l.files()
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	for _, path := range slices.Sorted(maps.Keys(draft)) {
		fmt.Fprintf(digest, "%q %q\n", path, draft[path])
	}
	for _, k := range kernels {
		fmt.Fprintf(digest, "%q\n", k.Program.Source)
	}
	l.Version = fmt.Sprintf("%x", digest.Sum(nil)[:12])
	return l.files()
}

func (l *library) files() (map[string][]byte, error) {
	w := &writer{files: map[string][]byte{}, rename: strings.NewReplacer(
		"autotune_", l.Name+"_", "AUTOTUNE_", strings.ToUpper(l.Name)+"_", "autotune.h", l.Name+".h")}
	w.render(l.Name+".h", "header.h", l)
	w.render("build.sh", "build.sh", l)
	w.render(l.Name+"_torch/__init__.py", "module.py", l)
	w.copy(l.Name+"_torch/_operators.py", "operators.py")
	w.copy("src/runtime.h", "runtime.h")
	w.copy("src/runtime.c", "runtime.c")
	for _, l.Device = range l.Devices() {
		w.copy("src/"+l.Device+"/device"+extensions[l.Device], l.Device+extensions[l.Device])
		w.render("src/"+l.Device+"/launcher.c", "launcher.c", l)
	}
	for _, v := range l.variants() {
		w.render(v.unitPath(), "unit", v)
	}
	return w.files, w.err
}

var extensions = map[string]string{"cpu": ".c", "cuda": ".cu"}

func (l *library) variants() (all []*variant) {
	for _, f := range l.Functions {
		all = append(all, f.variants...)
	}
	return all
}

// Devices lists cpu and cuda, as far as they have kernels.
func (l *library) Devices() []string { return devicesOf(l.variants()) }

// writer gathers files. The first error sticks.
type writer struct {
	files map[string][]byte
	// rename gives the library's name to our own text, before any of the user's is put in.
	rename *strings.Replacer
	err    error
}

func (w *writer) read(path string) string {
	text, err := embedded.ReadFile(path)
	if w.err == nil {
		w.err = err
	}
	return w.rename.Replace(string(text))
}

func (w *writer) copy(path, from string) { w.files[path] = []byte(w.read("runtime/" + from)) }

func (w *writer) render(path, from string, data any) {
	helpers := template.FuncMap{"cString": cString, "shell": shellWord, "join": strings.Join, "strings": pythonStrings}
	var text strings.Builder
	t, err := template.New(from).Funcs(helpers).Parse(w.read("templates/" + from + ".tmpl"))
	if err == nil {
		err = t.Execute(&text, data)
	}
	if w.files[path] = []byte(text.String()); w.err == nil {
		w.err = err
	}
}
