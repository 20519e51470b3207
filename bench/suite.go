package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/workloads"
)

// An entry is one row of a table: a workload, and its settings as --set takes them.
type entry struct{ workload, set string }

// gpuSuite has problems too large for a GPU's cache. Those that gain most from tuning come first, for a run that reaches its -limit.
var gpuSuite = []entry{
	{"matmul", "m=4096,n=4096,k=4096"}, {"matmul", "m=4096,n=4096,k=4096,dtype=bf16"},
	{"attention", "heads=16,n=1024"}, {"conv2d", "n=16"}, {"linear_relu", "m=2048"}, {"cross_entropy", "rows=2112"},
	{"softmax", "rows=32768"}, {"saxpy", "n=33554432"}, {"sum", "n=67108864"}, {"transpose", "rows=8192"},
	{"layernorm", "rows=32768"}, {"bias_gelu", "rows=8192"}, {"rowsum", "rows=8192,cols=8192"}, {"colsum", "rows=8192,cols=8192"},
	{"rmsnorm", "rows=32768"}, {"jacobi2d", "rows=8194,cols=4098"}, {"blur", "rows=8194,cols=4098"},
	{"embedding_bag", "bags=32768,rows=1048576"}, {"dropout_residual", "rows=24576"}, {"adam", "n=10485760"},
}

// awkwardSize pairs a round value of a size with one that no vector or tile divides.
type awkwardSize struct {
	name           string
	round, awkward int64
}

var (
	awkwardRows  = []awkwardSize{{"rows", 4096, 4093}, {"cols", 1024, 1021}}
	awkwardSizes = map[string][]awkwardSize{
		"matmul":    {{"m", 1024, 1000}, {"n", 1024, 1000}, {"k", 1024, 1000}},
		"bias_gelu": awkwardRows, "dropout_residual": awkwardRows,
		"transpose": awkwardRows, "colsum": awkwardRows,
		"rowsum": awkwardRows, "softmax": awkwardRows, "layernorm": awkwardRows, "rmsnorm": awkwardRows,
	}
)

// A task is a row to measure. Round and awkward are nil if it has no awkward size.
type task struct{ main, round, awkward *graph.Graph }

// plan loads every problem before anything is timed, so that a wrong flag is refused at once.
func plan(ctx context.Context, o *options) (tasks []task, err error) {
	entries, err := chooseEntries(o)
	if err != nil {
		return nil, err
	}
	given, err := parseSettings(o.set)
	if err != nil {
		return nil, err
	}
	var declared []string
	for _, e := range entries {
		g, err := workloads.Load(ctx, o.source(e.workload), nil)
		if err != nil {
			return nil, err
		}
		set, err := parseSettings(e.set)
		if err != nil {
			return nil, err
		}
		if sizes := g.Sizes(); o.graphs != "" && o.suite == "gpu" && len(sizes) > 0 {
			set[sizes[0].Name] = strconv.FormatInt(gpuBatch(g), 10)
		}
		for name := range settingsOf(g) {
			if declared = append(declared, name); given[name] != "" {
				set[name] = given[name]
			}
		}
		t, err := loadTask(ctx, o.source(e.workload), set, o.suite == "cpu" && o.awkward)
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, t)
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(declared, name) {
			return nil, fmt.Errorf("-set: these workloads have no size or type %q%s", name, suggest.Hint(name, declared))
		}
	}
	return tasks, nil
}

func chooseEntries(o *options) (entries []entry, err error) {
	if o.graphs == "" {
		entries = suiteEntries(o.suite)
	} else if entries, err = graphEntries(o); err != nil {
		return nil, err
	}
	var names []string
	for _, e := range entries {
		names = append(names, e.workload)
	}
	for _, name := range o.workloads {
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("-workloads: the suite has no workload %q%s", name, suggest.Hint(name, slices.Compact(names)))
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		return len(o.workloads) > 0 && !slices.Contains(o.workloads, e.workload)
	}), nil
}

func suiteEntries(suite string) (entries []entry) {
	if suite == "gpu" {
		return slices.Clone(gpuSuite)
	}
	for _, name := range workloads.Names() {
		entries = append(entries, entry{workload: name})
	}
	return entries
}

// loadTask scales an awkward size along with a round one that the user has changed.
func loadTask(ctx context.Context, workload string, set map[string]string, withAwkward bool) (t task, err error) {
	if t.main, err = workloads.Load(ctx, workload, set); err != nil || !withAwkward || awkwardSizes[workload] == nil {
		return t, err
	}
	round, awkward := maps.Clone(set), maps.Clone(set)
	for _, size := range awkwardSizes[workload] {
		value := size.round
		if set[size.name] != "" {
			value = sizesOf(t.main)[size.name]
		}
		round[size.name] = strconv.FormatInt(value, 10)
		awkward[size.name] = strconv.FormatInt(max(1, value*size.awkward/size.round), 10)
	}
	if t.round, err = workloads.Load(ctx, workload, round); err != nil {
		return t, err
	}
	t.awkward, err = workloads.Load(ctx, workload, awkward)
	return t, err
}

func parseSettings(text string) (map[string]string, error) {
	set := map[string]string{}
	for _, pair := range splitList(text) {
		name, value, _ := strings.Cut(pair, "=")
		if name == "" || value == "" {
			return nil, fmt.Errorf("-set: %q is not NAME=VALUE", pair)
		}
		set[name] = value
	}
	return set, nil
}

func splitList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func sizesOf(g *graph.Graph) map[string]int64 {
	sizes := map[string]int64{}
	for _, size := range g.Sizes() {
		sizes[size.Name] = size.Value
	}
	return sizes
}

func settingsOf(g *graph.Graph) map[string]string {
	set := map[string]string{}
	for name, value := range sizesOf(g) {
		set[name] = strconv.FormatInt(value, 10)
	}
	for name, elem := range g.Types() {
		set[name] = elem.String()
	}
	return set
}

// spellSettings gives a graph's sizes and types as --set takes them.
func spellSettings(g *graph.Graph) string {
	var pairs []string
	for name, value := range settingsOf(g) {
		pairs = append(pairs, name+"="+value)
	}
	slices.Sort(pairs)
	return strings.Join(pairs, ",")
}
