package tuner

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner/plan"
)

// AssignOptions say where work may go.
type AssignOptions struct {
	// Devices are for the workloads whose entries name none. The default is auto.
	Devices []string
	Limits  Limits
	// Timeout ends a call that hangs, in place of the limit that a session works out.
	Timeout time.Duration
	// Database is the path of earlier results. It need not exist.
	Database string
}

// pool is the devices of one model that some workloads may use. Each workload is tuned on one of them.
type pool struct {
	members   []*Assignment
	workloads []*Workload
}

// Assign gives each workload to one device of every model that it asks for. What has no device
// or no space there is added to Refused. Only devices with problems are returned.
func (w *Work) Assign(ctx context.Context, machine *Machine, options AssignOptions) (assignments []Assignment, err error) {
	given := map[*Assignment][]*Workload{}
	for _, p := range w.pools(ctx, machine, options.Devices) {
		shares, err := p.spread(options.Database)
		if err != nil {
			return nil, err
		}
		for i, member := range p.members {
			given[member] = append(given[member], shares[i]...)
		}
	}
	var all []*Problem
	for _, device := range machine.devices {
		if device.Problems, err = w.problemsOn(ctx, device, given[device], options); err != nil {
			return nil, err
		}
		all = append(all, device.Problems...)
	}
	failed := w.narrowByEntry(all)
	for _, device := range machine.devices {
		if device.Problems = slices.DeleteFunc(device.Problems, failed); len(device.Problems) > 0 {
			assignments = append(assignments, *device)
		}
	}
	if len(assignments) == 0 {
		return nil, ctx.Err()
	}
	return assignments, narrow(all, options.Limits.Knobs)
}

func (w *Work) pools(ctx context.Context, machine *Machine, usual []string) (pools []*pool) {
	for _, workload := range w.Workloads {
		devices := w.devicesFor(ctx, machine, workload, usual)
		for len(devices) > 0 {
			model := devices[0].Device.Info().Name
			alike := func(a *Assignment) bool { return a.Device.Info().Name == model }
			members := slices.DeleteFunc(slices.Clone(devices), func(a *Assignment) bool { return !alike(a) })
			devices = slices.DeleteFunc(devices, alike)
			i := slices.IndexFunc(pools, func(p *pool) bool { return slices.Equal(p.members, members) })
			if i < 0 {
				i, pools = len(pools), append(pools, &pool{members: members})
			}
			pools[i].workloads = append(pools[i].workloads, workload)
		}
	}
	return pools
}

// devicesFor leaves out the devices that a user's own kernel is not written for, unless there are no others.
func (w *Work) devicesFor(ctx context.Context, machine *Machine, workload *Workload, names []string) (devices []*Assignment) {
	if own := w.entries[workload].Devices; len(own) > 0 {
		names = own
	} else if len(names) == 0 {
		names = []string{"auto"}
	}
	for _, name := range names {
		if name == "auto" && workload.DeviceKind() == "cpu" {
			name = "cpu"
		}
		found, failures := machine.find(ctx, name)
		for _, err := range failures {
			w.refuse(workload.Problem(), name, err)
		}
		for _, device := range found {
			if !slices.Contains(devices, device) {
				devices = append(devices, device)
			}
		}
	}
	fitting := slices.DeleteFunc(slices.Clone(devices), func(a *Assignment) bool { return a.Device.Info().Kind != workload.DeviceKind() })
	if len(fitting) > 0 {
		return fitting
	}
	return devices
}

// spread evens out the weight. A problem stays with the device that has its trials unless that has its
// share already. Devices beyond the number of problems each tune one again, for results of their own.
func (p *pool) spread(database string) ([][]*Workload, error) {
	shares := make([][]*Workload, len(p.members))
	weights, names := weigh(p.workloads)
	owners := map[string]int{}
	if len(names) > len(p.members) && len(p.members) > 1 {
		studies, err := storedStudies(database)
		if err != nil {
			return nil, err
		}
		owners = balance(weights, names, len(p.members), p.homes(studies))
	} else {
		for i, name := range names {
			owners[name] = i % len(p.members)
		}
	}
	for _, w := range p.workloads {
		shares[owners[w.label()]] = append(shares[owners[w.label()]], w)
	}
	for spare := len(names); spare < len(shares); spare++ {
		shares[spare] = shares[spare%len(names)]
	}
	return shares, nil
}

// homes gives the member that last tuned each problem.
func (p *pool) homes(latestFirst []store.Study) map[string]int {
	homes := map[string]int{}
	for _, study := range slices.Backward(latestFirst) {
		if i := slices.IndexFunc(p.members, func(a *Assignment) bool { return environmentOf(a.Device.Info()) == study.Environment }); i >= 0 {
			homes[labelOf(study.Problem)] = i
		}
	}
	return homes
}

// problemsOn derives the spaces. A problem that is named twice counts once, with its greater weight.
func (w *Work) problemsOn(ctx context.Context, device *Assignment, loaded []*Workload, options AssignOptions) (problems []*Problem, err error) {
	made, failures := make([]*Problem, len(loaded)), make([]error, len(loaded))
	err = inParallel(ctx, len(loaded), func(i int) error {
		made[i], failures[i] = newProblem(loaded[i], device.Device.Info().Target, options.Limits)
		return nil
	})
	if err != nil {
		return nil, err
	}
	byLabel := map[string]*Problem{}
	for i, workload := range loaded {
		workload.Timeout = options.Timeout
		switch first := byLabel[workload.label()]; {
		case failures[i] != nil:
			w.refuse(workload.Problem(), device.Name, fmt.Errorf("%s: %w", workload.Origin, failures[i]))
		case first == nil:
			byLabel[workload.label()], problems = made[i], append(problems, made[i])
		case first.GraphHash != made[i].GraphHash:
			return nil, errSameName(first, made[i])
		case first.DataHash != made[i].DataHash:
			problems = append(problems, made[i])
		default:
			first.Weight = max(first.Weight, made[i].Weight)
		}
	}
	return problems, nil
}

// narrowByEntry applies each entry's knobs, refuses the problems of an entry whose knobs are wrong, and tells which those are.
func (w *Work) narrowByEntry(all []*Problem) (failed func(*Problem) bool) {
	byEntry := map[*plan.Entry][]*Problem{}
	for _, p := range all {
		byEntry[w.entries[p.Subject]] = append(byEntry[w.entries[p.Subject]], p)
	}
	failures := map[*plan.Entry]error{}
	for entry, problems := range byEntry {
		failures[entry] = withoutFlag(narrow(problems, entry.Knobs))
	}
	for _, p := range all {
		if err := failures[w.entries[p.Subject]]; err != nil {
			w.refuse(p.Problem, "", err)
		}
	}
	return func(p *Problem) bool { return failures[w.entries[p.Subject]] != nil }
}
