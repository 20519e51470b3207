package tuner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/handwritten"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/workloads"
)

// Workload is a loaded workload, with the values that the user gave its inputs.
type Workload struct {
	// Origin is the built-in name or the path that it was loaded by.
	Origin string
	Graph  *graph.Graph
	// Kernel is the user's own, or nil where kernels are generated from the graph.
	Kernel *workloads.Kernel
	// Inputs holds the given tensors and scalars by name, laid out as the graph wants them.
	Inputs map[string]*tensor.Tensor
	// Weight becomes that of its Problem.
	Weight float64
	// Timeout, unless it is 0, is how long a call may take before it counts as hung.
	Timeout time.Duration
	// Notes are for the user. The first fusion of a model has those of the model.
	Notes []string
	// settings are the sizes, types and scalars that the user gave or the data decided.
	settings map[string]string
	// text is the workload file.
	text string
}

// Settings are what the user says about workloads. Each name applies to those
// that declare it, and at least one must.
type Settings struct {
	// Set gives values to sizes, types and scalars.
	Set map[string]string
	// In gives inputs a .npy file, or a scalar a number. Sizes follow from the files' shapes.
	In map[string]string
}

// Load loads built-in workloads and workload files, or every built-in one if there are no names.
func Load(ctx context.Context, names []string, settings Settings) ([]*Workload, error) {
	if len(names) == 0 {
		names = workloads.Names()
	}
	set, files, err := settings.read()
	if err != nil {
		return nil, err
	}
	expanded := make([][]*Workload, len(names))
	err = inParallel(ctx, len(names), func(i int) (err error) {
		expanded[i], err = expand(ctx, names[i], set, files)
		return err
	})
	if err != nil {
		return nil, err
	}
	loaded := slices.Concat(expanded...)
	return loaded, settings.checkNames(loaded)
}

// expand loads the workloads that one name stands for.
func expand(ctx context.Context, name string, set map[string]string, files map[string]*tensor.Tensor) ([]*Workload, error) {
	if workloads.IsModel(name) {
		return loadModel(ctx, name, set, files)
	}
	w, err := load(ctx, name, set, files)
	return []*Workload{w}, err
}

// read loads the files of In, and adds its numbers to the values of Set.
func (s Settings) read() (set map[string]string, files map[string]*tensor.Tensor, err error) {
	set, files = map[string]string{}, map[string]*tensor.Tensor{}
	maps.Copy(set, s.Set)
	for _, name := range slices.Sorted(maps.Keys(s.In)) {
		if _, notNumber := strconv.ParseFloat(s.In[name], 64); notNumber == nil {
			set[name] = s.In[name]
		} else if files[name], err = tensor.Load(s.In[name]); err != nil {
			return nil, nil, fmt.Errorf("--in %s: %w", name, err)
		}
	}
	return set, files, nil
}

func (s Settings) checkNames(loaded []*Workload) error {
	var settable, inputs []string
	for _, w := range loaded {
		p := w.Problem()
		settable = slices.AppendSeq(slices.AppendSeq(settable, maps.Keys(p.Sizes)), maps.Keys(p.Types))
		for _, input := range w.Graph.Inputs() {
			name := input.Name()
			if inputs = append(inputs, name); input.IsScalar() {
				settable = append(settable, name)
			} else if s.In[name] != "" && w.Inputs[name] == nil {
				return fmt.Errorf("--in: %s is a tensor, so give it a .npy file, not %s", name, s.In[name])
			}
		}
	}
	owner := "these workloads have no"
	if len(loaded) == 1 {
		owner = loaded[0].Graph.Name() + " has no"
	}
	return cmp.Or(
		allKnown(maps.Keys(s.Set), settable, "--set: "+owner+" size, type or scalar"),
		allKnown(maps.Keys(s.In), inputs, "--in: "+owner+" input"),
	)
}

// allKnown refuses the first name that is not known, and suggests a near one.
func allKnown(names iter.Seq[string], known []string, complaint string) error {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	for _, name := range slices.Sorted(names) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%s %q%s; the choices are: %s", complaint, name, suggest.Hint(name, known), cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return nil
}

func load(ctx context.Context, name string, set map[string]string, files map[string]*tensor.Tensor) (*Workload, error) {
	w := &Workload{Origin: name, settings: maps.Clone(set), Inputs: map[string]*tensor.Tensor{}}
	err := w.reload(ctx)
	var unknown *workloads.UnknownSettingError
	if errors.As(err, &unknown) {
		maps.DeleteFunc(w.settings, func(name, _ string) bool { return !slices.Contains(unknown.Declared, name) })
		err = w.reload(ctx)
	}
	if err != nil {
		return nil, err
	}
	if inferred := inferSettings(w.Graph, w.settings, files); len(inferred) > 0 {
		maps.Copy(w.settings, inferred)
		if err := w.reload(ctx); err != nil {
			return nil, fmt.Errorf("with the sizes of the --in files: %w", err)
		}
	}
	for _, input := range w.Graph.Inputs() {
		if file := files[input.Name()]; file != nil {
			if w.Kernel != nil {
				file = handwritten.Flatten(file, tensor.Extents(w.Graph, input.Shape()))
			}
			if w.Inputs[input.Name()], err = tensor.Conform(w.Graph, input, file); err != nil {
				return nil, fmt.Errorf("%s: %w", w.Graph.Name(), err)
			}
		} else if input.IsScalar() && set[input.Name()] != "" {
			w.Inputs[input.Name()] = tensor.Of(input.Type(), nil, input.Default())
		}
	}
	return w, nil
}

func (w *Workload) reload(ctx context.Context) error {
	opened, err := workloads.Open(ctx, w.Origin, w.settings)
	if err == nil {
		w.Graph, w.Kernel, w.text = opened.Graph, opened.Kernel, opened.Text
	}
	return err
}

// InputNames lists the inputs, scalars included.
func (w *Workload) InputNames() []string {
	names := []string{}
	for _, input := range w.Graph.Inputs() {
		names = append(names, input.Name())
	}
	return names
}

// OutputNames lists the outputs.
func (w *Workload) OutputNames() (names []string) {
	for i := range w.Graph.Outputs() {
		names = append(names, w.Graph.OutputName(i))
	}
	return names
}

// arguments lists the inputs in the graph's order. Scalars may be left to their defaults.
func (w *Workload) arguments(ctx context.Context) ([]*tensor.Tensor, error) {
	data, err := w.data(ctx)
	if err != nil {
		return nil, err
	}
	var arguments []*tensor.Tensor
	for _, input := range w.Graph.Inputs() {
		value := data[input.Name()]
		if value == nil && !input.IsScalar() {
			return nil, fmt.Errorf("%s needs its input %s, of type %s and shape %s: add --in %[2]s=%[2]s.npy",
				w.Graph.Name(), input.Name(), input.Type(), w.Graph.ShapeString(input.Shape()))
		}
		if value == nil {
			value = tensor.Of(input.Type(), nil, input.Default())
		}
		arguments = append(arguments, value)
	}
	return arguments, nil
}
