package tuner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// ConfigOptions say what a config's schedule is wanted for.
type ConfigOptions struct {
	compiler.Options
	// Device is the name of the device, if there is one.
	Device string
	// AnyTarget makes the Target a preference, which gives way to the one in the config.
	AnyTarget bool
}

// Configured is what a config says about a workload.
type Configured struct {
	// Workload has the config's sizes and types where the user left them open.
	Workload *Workload
	// Entry is the workload's own if Tuned, and otherwise the nearest.
	Entry    *report.Exported
	Tuned    bool
	Target   compiler.Target
	Schedule space.Schedule
	// Warnings tell in what ways the kernel is not the one that was measured.
	Warnings []string
}

// Configure picks a workload's schedule from a config. For sizes that the config lacks
// it borrows the nearest entry's schedule, or else takes the default, and warns.
func Configure(ctx context.Context, config *report.Config, w *Workload, options ConfigOptions) (*Configured, error) {
	entries, err := entriesFor(config, w, options)
	if err != nil {
		return nil, err
	}
	if w, err = w.atSizesOf(ctx, entries); err != nil {
		return nil, err
	}
	problem := w.Problem()
	entry := slices.MinFunc(entries, func(a, b *report.Exported) int {
		return cmp.Or(cmp.Compare(remoteness(a.Problem, problem), remoteness(b.Problem, problem)), options.compare(a, b))
	})
	c := &Configured{Workload: w, Entry: entry, Tuned: remoteness(entry.Problem, problem) == 0, Target: options.Target}
	measuredFor, err := targetOf(entry)
	if err != nil {
		return nil, err
	}
	if options.AnyTarget || measuredFor.Arch == c.Target.Arch {
		c.Target = measuredFor // the knobs on offer depend on its processors
	}
	if c.Target.Arch != measuredFor.Arch || options.Device != "" && entry.Device != "" && options.Device != entry.Device {
		c.warn("the config's schedule was tuned for %s (%s), and may be slow here", cmp.Or(entry.Device, "another device"), entry.Target)
	}
	options.Target = c.Target
	lowering, err := w.generator(options.Options)
	if err != nil {
		return nil, err
	}
	if c.Tuned && c.Target.Arch == measuredFor.Arch {
		return c, c.takeSchedule(lowering)
	}
	return c, c.borrowSchedule(lowering)
}

// Program lowers the schedule.
func (c *Configured) Program() (*compiler.Program, error) {
	lowering, err := c.Workload.generator(compiler.Options{Target: c.Target})
	if err != nil {
		return nil, err
	}
	return lowering.Lower(c.Schedule)
}

func (c *Configured) warn(format string, args ...any) {
	c.Warnings = append(c.Warnings, fmt.Sprintf(format, args...))
}

func entriesFor(config *report.Config, w *Workload, options ConfigOptions) (entries []*report.Exported, err error) {
	name := w.Graph.Name()
	var names []string
	for _, e := range config.Kernels {
		names = append(names, e.Workload)
	}
	exact := slices.Contains(names, name)
	for i, e := range config.Kernels {
		if e.Workload == name || !exact && strings.EqualFold(e.Workload, name) {
			entries = append(entries, &config.Kernels[i])
		}
	}
	if len(entries) == 0 {
		names = slices.Compact(slices.Sorted(slices.Values(names)))
		return nil, fmt.Errorf("the config has no kernel for %q%s, only for %s: tune it, and export again", name, suggest.Hint(name, names), strings.Join(names, ", "))
	}
	usable := slices.DeleteFunc(slices.Clone(entries), func(e *report.Exported) bool { return e.IsCUDA() != options.Target.IsCUDA() })
	switch {
	case len(usable) > 0:
		return usable, nil
	case options.AnyTarget:
		return entries, nil
	}
	return nil, fmt.Errorf("the config has %s only for %s, not for %s: choose that device, or tune on this one and export again", name, entries[0].Target, options.Target)
}

// compare puts first the entry whose device is most like the wanted one.
func (o ConfigOptions) compare(a, b *report.Exported) int {
	unlike := func(e *report.Exported) []int {
		return []int{rank(e.Target != o.Target.String()), rank(e.Device != o.Device), max(e.Threads-o.Target.Processors, o.Target.Processors-e.Threads)}
	}
	return slices.Compare(unlike(a), unlike(b))
}

func rank(worse bool) int {
	if worse {
		return 1
	}
	return 0
}

// remoteness is 0 for equal sizes and types. Another type counts for more than any ratio of sizes.
func remoteness(from, to store.Problem) (total float64) {
	const otherKind = 1e6
	total = otherKind * float64(rank(!strings.EqualFold(store.Problem{Types: from.Types}.Settings(), store.Problem{Types: to.Types}.Settings())))
	for _, name := range slices.Sorted(maps.Keys(to.Sizes)) {
		size, ok := lookUpFold(from.Sizes, name)
		total += math.Abs(math.Log1p(float64(size))-math.Log1p(float64(to.Sizes[name]))) + otherKind*float64(rank(!ok))
	}
	return total
}

func lookUpFold[V any](in map[string]V, name string) (value V, ok bool) {
	if value, ok = in[name]; ok {
		return value, true
	}
	for _, key := range slices.Sorted(maps.Keys(in)) {
		if strings.EqualFold(key, name) {
			return in[key], true
		}
	}
	return value, false
}

// atSizesOf gives the workload the sizes and types of the one entry that agrees with all that the user set.
func (w *Workload) atSizesOf(ctx context.Context, entries []*report.Exported) (*Workload, error) {
	current := w.Problem()
	fitting := map[string]map[string]string{}
	for _, e := range entries {
		if remoteness(e.Problem, current) == 0 {
			return w, nil
		}
		settings, agrees := map[string]string{}, true
		for name, value := range w.Set() {
			_, isSize := current.Sizes[name]
			_, isType := current.Types[name]
			if !isSize && !isType {
				continue
			}
			tuned, known := lookUpFold(e.Set(), name)
			_, given := w.settings[name]
			// Files of the declared type leave no setting behind, but they do decide it.
			given = given || isType && w.hasTensors()
			agrees, settings[name] = agrees && known && (!given || tuned == value), tuned
		}
		if agrees {
			fitting[e.Settings()] = settings
		}
	}
	choices := slices.Sorted(maps.Keys(fitting))
	if len(choices) == 0 {
		return w, nil
	}
	if len(choices) > 1 {
		return nil, fmt.Errorf("the config has %s at several sizes: add --set %s", w.Graph.Name(), strings.Join(choices, " or --set "))
	}
	resized := *w
	resized.settings = maps.Clone(w.settings)
	maps.Copy(resized.settings, fitting[choices[0]])
	if err := resized.reload(ctx); err != nil {
		return nil, fmt.Errorf("with the config's %s: %w", choices[0], err)
	}
	return &resized, nil
}

func (w *Workload) hasTensors() bool {
	for _, input := range w.Inputs {
		if len(input.Shape) > 0 {
			return true
		}
	}
	return false
}

// targetOf prefers the device's own limits, which an entry written by hand may lack.
func targetOf(e *report.Exported) (compiler.Target, error) {
	var program struct{ Target compiler.Target }
	if json.Unmarshal(e.Program, &program) == nil && program.Target.String() == e.Target && program.Target.Processors > 0 {
		return program.Target, nil
	}
	target, err := compiler.ParseTarget(e.Target)
	if err != nil {
		return target, fmt.Errorf("the config's %s: %w", e.Label(), err)
	}
	return target, nil
}

// resolve completes a schedule. Misspelt says that the error is in a knob's name or the form of its value.
func resolve(lowering generator, partial space.Schedule) (complete space.Schedule, misspelt bool, err error) {
	if complete, err = lowering.Complete(partial); err == nil {
		return complete, false, nil
	}
	if _, slip := lowering.Space().Resolve(partial); slip != nil {
		return nil, true, slip
	}
	return nil, false, err
}

// offeredPart leaves out the knobs that lowering does not have, and names them.
func offeredPart(lowering generator, schedule space.Schedule) (kept space.Schedule, gone []string) {
	offered, kept := lowering.Default(), space.Schedule{}
	for _, name := range slices.Sorted(maps.Keys(schedule)) {
		if _, ok := lookUpFold(offered, name); ok {
			kept[name] = schedule[name]
		} else {
			gone = append(gone, name)
		}
	}
	return kept, gone
}

func (c *Configured) takeSchedule(lowering generator) (err error) {
	from, schedule := c.Entry.Provenance, c.Entry.Schedule
	c.Schedule, _, err = resolve(lowering, schedule)
	// In a config that this very build wrote for this workload, an unknown knob can only be a slip.
	if err != nil && from.Revision != "" && (from.Revision != Revision() || from.GraphHash != c.Workload.hash()) {
		if kept, gone := offeredPart(lowering, schedule); len(gone) > 0 {
			c.warn("warning: the config's schedule for %s has knobs that no longer exist, and are ignored: %s", c.Entry.Label(), strings.Join(gone, ", "))
			if c.Schedule, _, err = resolve(lowering, kept); err != nil { // the rest may have been meant for another kernel
				c.warn("warning: its other knobs do not fit (%s), so it gets the default", firstLine(err.Error()))
				c.Schedule, err = lowering.Complete(nil)
			}
		}
	}
	if err != nil {
		return fmt.Errorf("the config's schedule for %s does not fit (%w): correct it, or tune and export again", c.Entry.Label(), err)
	}
	if from.SourceHash == "" {
		return nil
	}
	// What was measured had its sizes built in, whatever the options ask for now.
	if lowering, err = c.Workload.generator(compiler.Options{Target: c.Target}); err != nil {
		return err
	}
	if lower(lowering, c.Schedule, c.Workload.Problem().Sizes).trial.SourceHash != strings.ToLower(from.SourceHash) {
		cause := "the code generator or the schedule"
		if !strings.EqualFold(from.GraphHash, c.Workload.hash()) {
			cause = "the workload"
		}
		c.warn("warning: the code differs from what the config measured for %s, as %s has changed since: its time may not hold, so tune and export again", c.Entry.Label(), cause)
	}
	return nil
}

func (c *Configured) borrowSchedule(lowering generator) (err error) {
	problem := c.Workload.Problem()
	asked := strings.TrimSpace(problem.Workload + " " + problem.Settings())
	if c.Workload.Kernel != nil && !c.Tuned {
		return fmt.Errorf("the config has no %s, and a handwritten kernel is known to be right only where it was tuned (%s): tune these sizes, and export again",
			asked, c.Entry.Settings())
	}
	lent := loan{c.Entry.Schedule, c.Entry.Sizes, c.Workload.Graph, c.Target}
	if c.Schedule, err = borrow(lowering, c.Entry.Schedule); err != nil || lent.changesKind(lowering, c.Schedule) ||
		lower(lowering, c.Schedule, problem.Sizes).source == nil {
		c.Schedule = lowering.Default()
		c.warn("%s was not tuned for %s, and the schedule of %s does not fit it, so it gets the default", asked, c.Target, c.Entry.Label())
	} else if !c.Tuned {
		c.warn("%s was not tuned, so it gets the schedule of %s", asked, c.Entry.Settings())
	}
	return nil
}
