package tuner

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/bundle"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// family is the tuned kernels that one general kernel stands in for.
type family struct {
	// lender is the one that does the most work. The general kernel takes its schedule if it can.
	lender   bundle.Kernel
	schedule space.Schedule
	fixed    store.Problem
	target   compiler.Target
	// key tells families apart.
	key string
}

// familiesOf adds to each x86 kernel a family for sse2, which every such processor can run.
func (e *exporter) familiesOf(tuned []bundle.Kernel) (families []*family) {
	byKey := map[string]*family{}
	for i, k := range tuned {
		if k.Graph == nil || k.Program.Handwritten {
			continue
		}
		fixed := store.Problem{Workload: k.Workload, Sizes: store.Sizes{}, Types: k.Types}
		for _, size := range k.Graph.Sizes() {
			if size.Fixed {
				fixed.Sizes[size.Name] = size.Value
			}
		}
		own := family{lender: k, schedule: e.folder.Config.Kernels[i].Schedule, fixed: fixed, target: k.Program.Target}
		var wanted []family
		if len(fixed.Sizes) < len(k.Sizes) {
			wanted = append(wanted, own)
		}
		if strings.HasPrefix(own.target.Arch, "avx") {
			own.schedule, own.target.Arch = nil, "sse2"
			wanted = append(wanted, own)
		}
		for _, f := range wanted {
			f.key = fmt.Sprintf("%q %q %s %s", fixed.Workload, fixed.Settings(), k.Graph.Hash(), f.target)
			if earlier := byKey[f.key]; earlier == nil {
				byKey[f.key], families = &f, append(families, &f)
			} else if steps(k.Graph) >= steps(earlier.lender.Graph) {
				*earlier = f
			}
		}
	}
	return families
}

// generalKernels adds them to the folder. A workload that cannot have one keeps its tuned kernels.
func (e *exporter) generalKernels(ctx context.Context, tuned []bundle.Kernel) (kernels []bundle.Kernel, err error) {
	families := e.familiesOf(tuned)
	made, failures := make([]*generalKernel, len(families)), make([]error, len(families))
	err = inParallel(ctx, len(families), func(i int) error {
		made[i], failures[i] = e.generalKernel(ctx, families[i])
		return ctx.Err()
	})
	if err != nil {
		return nil, err
	}
	for i, f := range families {
		if failures[i] != nil {
			e.notify("%s has no general kernel for %s, so sizes that were not tuned are refused: %s", f.fixed.Workload, f.target, firstLine(failures[i].Error()))
			continue
		}
		k := f.lender
		k.Device, k.Threads, k.File, k.Program, k.Domain = "", 0, f.fileName(), made[i].program, made[i].domain
		e.folder.Files[k.File], kernels = []byte(k.Program.Source), append(kernels, k)
		e.folder.Config.General = append(e.folder.Config.General, report.General{
			Problem: f.fixed, Target: f.target.String(), Schedule: made[i].schedule, Source: k.File, Program: json.RawMessage(made[i].source.Program),
		})
	}
	slices.SortStableFunc(e.folder.Config.General, func(a, b report.General) int {
		return cmp.Or(cmp.Compare(a.Workload, b.Workload), cmp.Compare(a.Settings(), b.Settings()), cmp.Compare(a.Target, b.Target))
	})
	if simulated := e.trier.simulatedTargets(); len(simulated) > 0 {
		e.notify("The general kernels for %s were checked by simulation, since this machine cannot run them.", strings.Join(simulated, " and "))
	}
	return kernels, nil
}

var unsafeInFileName = regexp.MustCompile(`[^a-z0-9_]+`)

func (f *family) fileName() string {
	stem := unsafeInFileName.ReplaceAllString(strings.ToLower(f.fixed.Workload), "-")
	name := fmt.Sprintf("%.60s-general-%s-%.4x%s", stem, f.target.Arch, sha256.Sum256([]byte(f.key)), filepath.Ext(f.lender.File))
	return strings.TrimLeft(name, "-")
}

type generalKernel struct {
	*candidate
	domain *bundle.Domain
}

// generalKernel takes the lender's schedule, or else the default, if that gives right answers at sizes of many kinds.
func (e *exporter) generalKernel(ctx context.Context, f *family) (*generalKernel, error) {
	g := f.lender.Graph
	domain, err := bundle.NewDomain(g)
	if err != nil {
		return nil, err
	}
	// A caller who relies on a tuned kernel's exact repeats should not lose them at another size.
	c, err := compiler.New(g, compiler.Options{Target: f.target, Symbolic: true, Deterministic: e.Deterministic || f.lender.Program.Deterministic})
	if err != nil {
		return nil, err
	}
	schedules := []space.Schedule{c.Default()}
	lent := loan{f.schedule, f.lender.Sizes, g, f.target}
	complete, err := borrow(c, f.schedule)
	if err == nil && f.schedule != nil && lent.changesKind(c, complete) {
		complete, err = borrow(c, lent.arithmetic())
	}
	if err == nil && !maps.Equal(complete, schedules[0]) {
		schedules = slices.Insert(schedules, 0, complete)
	}
	probes := probesOf(g, domain)
	for _, schedule := range schedules {
		made := lower(c, schedule, f.lender.Sizes)
		if made.source == nil {
			err = fmt.Errorf("%s: %s", made.trial.Status, made.trial.Message)
		} else if err = e.trier.try(ctx, c, made, probes); err == nil {
			return &generalKernel{made, domain}, nil
		}
	}
	return nil, err
}
