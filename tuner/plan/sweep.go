package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/workloads"
)

// settings is one point of a sweep.
type settings = map[string]string

var errTooMany = fmt.Errorf("that makes more than %d problems: sweep fewer values", mostEntries)

// addWorkloads reads a list of tables and bare names.
func (p *Plan) addWorkloads(value any, folder string) error {
	for i, item := range items(value) {
		table, isTable := item.(map[string]any)
		if !isTable {
			table = map[string]any{"name": item}
		}
		entries, err := readWorkload(table, folder)
		if p.Entries = append(p.Entries, entries...); len(p.Entries) > mostEntries {
			err = errTooMany
		}
		if name, named := table["name"].(string); err != nil && named {
			return placed{fmt.Errorf("workload %d (%q): %w", i+1, name, err)}
		} else if err != nil {
			return placed{fmt.Errorf("workload %d: %w", i+1, err)}
		}
	}
	return nil
}

func readWorkload(table map[string]any, folder string) (entries []Entry, err error) {
	var (
		shared            Entry
		names             []string
		sizes, types, set []settings
	)
	path := func(value any) (string, error) {
		s, err := text(value)
		return inFolder(folder, s), err
	}
	// In TOML, a key at the end of the file belongs to the table above it.
	for _, name := range []string{"budget", "until", "trials", "threads", "cache", "strategy", "seed"} {
		if _, misplaced := table[name]; misplaced {
			return nil, fmt.Errorf("%s is a key of the whole plan: move it above the first [[workload]]", name)
		}
	}
	err = readTable(table, []key{
		{"name", into(&names, listOf(text))},
		{"sizes", into(&sizes, sweep)},
		{"types", into(&types, typeSweep)},
		{"set", into(&set, sweep)},
		{"in", into(&shared.In, tableOf(`{ x = "x.npy" }`, path))},
		{"knobs", into(&shared.Knobs, knobs)},
		{"weight", into(&shared.Weight, weight)},
		{"devices", into(&shared.Devices, listOf(device))},
	})
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		return nil, errors.New(`it has no name: add name = "softmax", or the path of a file`)
	}
	points, err := product(sizes, types, set)
	if err != nil || len(names)*len(points) > mostEntries {
		return nil, cmp.Or(err, errTooMany)
	}
	for _, name := range names {
		if shared.Workload = name; !slices.Contains(workloads.Names(), name) {
			shared.Workload = inFolder(folder, name)
		}
		for _, shared.Set = range points {
			entries = append(entries, shared)
		}
	}
	return entries, nil
}

func inFolder(folder, path string) string {
	if filepath.IsAbs(path) || folder == "." {
		return path
	}
	return filepath.Join(folder, path)
}

func knobs(value any) (texts []string, err error) {
	table, err := tableOf("{ unroll = [2, 4] }", listOf(word))(value)
	for _, name := range slices.Sorted(maps.Keys(table)) {
		texts = append(texts, name+"="+strings.Join(table[name], ","))
	}
	return texts, err
}

// typeSweep takes bare types for values of dtype, which is what the built-in workloads call theirs.
func typeSweep(value any) ([]settings, error) {
	if _, err := listOf(text)(value); err == nil {
		value = map[string]any{"dtype": value}
	}
	return sweep(value)
}

// sweep gives every combination of a table's values, or of each table of a list in turn.
func sweep(value any) (points []settings, err error) {
	tables, err := listOf(tableOf("{ rows = [512, 4096], cols = 768 }", values))(value)
	for _, table := range tables {
		var axes [][]settings
		for _, name := range slices.Sorted(maps.Keys(table)) {
			var axis []settings
			for _, v := range table[name] {
				axis = append(axis, settings{name: v})
			}
			axes = append(axes, axis)
		}
		more, err := product(axes...)
		if points = append(points, more...); err != nil || len(points) > mostEntries {
			return nil, cmp.Or(err, errTooMany)
		}
	}
	return points, err
}

// product leaves out an axis without points.
func product(axes ...[]settings) ([]settings, error) {
	points := []settings{{}}
	for _, axis := range axes {
		if len(axis) == 0 {
			continue
		}
		if len(points)*len(axis) > mostEntries {
			return nil, errTooMany
		}
		var longer []settings
		for _, point := range points {
			for _, more := range axis {
				both := maps.Clone(point)
				for _, name := range slices.Sorted(maps.Keys(more)) {
					if _, twice := both[name]; twice {
						return nil, fmt.Errorf("%s is set twice: keep one", name)
					}
					both[name] = more[name]
				}
				longer = append(longer, both)
			}
		}
		points = longer
	}
	return points, nil
}

// values reads one value, a list, or a range such as { from = 256, to = 4096, times = 2 }.
func values(value any) (list []string, err error) {
	table, isRange := value.(map[string]any)
	if !isRange {
		return listOf(word)(value)
	}
	var from, to, step, times int64
	err = readTable(table, []key{
		{"from", into(&from, integer)}, {"to", into(&to, integer)}, {"step", into(&step, integer)}, {"times", into(&times, integer)},
	})
	if err != nil {
		return nil, err
	}
	if adds, multiplies := step > 0 && times == 0, times > 1 && step == 0; from < 1 || to < from || !adds && !multiplies {
		return nil, errors.New("a range goes up from 1 or more, as in { from = 256, to = 4096, times = 2 } or { from = 100, to = 500, step = 100 }")
	}
	times = max(times, 1)
	for n := from; n <= to; n = n*times + step {
		if list = append(list, strconv.FormatInt(n, 10)); len(list) > mostEntries {
			return nil, errTooMany
		}
		if n > (math.MaxInt64-step)/times {
			break
		}
	}
	return list, nil
}
