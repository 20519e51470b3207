package track

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
	"github.com/autotune/autotune/tuner"
)

// camera takes the snapshots of one run.
type camera struct {
	site
	db     *store.Store
	device *measure.Device
	run    store.Run
	timing measure.Timing
}

// absence is why an item gives no problem.
type absence struct {
	status  store.Status
	message string
}

// problem loads an item as its files are now.
func (c *camera) problem(ctx context.Context, recipe store.Recipe) (*tuner.Problem, *absence) {
	if !c.has(recipe.Origin) {
		return nil, &absence{store.Missing, fmt.Sprintf("there is no %s: if it has moved, name its new path to `autotune track`", recipe.Origin)}
	}
	w, err := c.open(ctx, recipe)
	if err != nil {
		return nil, &absence{store.LoadError, err.Error()}
	}
	problems, err := tuner.NewProblems([]*tuner.Workload{w}, c.device.Info().Target, tuner.Limits{})
	if err != nil {
		return nil, &absence{store.LoadError, err.Error()}
	}
	return problems[0], nil
}

func choiceOf(schedule space.Schedule) store.Choice {
	if schedule == nil {
		return store.Unpinned
	}
	return store.Pinned
}

// recordAbsence keeps the item's recipe and pin, for when it comes back.
func (c *camera) recordAbsence(i item, schedule space.Schedule, why *absence) (*store.Snapshot, error) {
	text, err := json.Marshal(schedule)
	if err != nil {
		return nil, err
	}
	s := &store.Snapshot{
		Run: c.run, Problem: i.Problem, Environment: tuner.Environment(c.device), Choice: choiceOf(schedule), Schedule: string(text),
		Recipe: i.recipe, Status: why.status, Message: why.message,
	}
	return s, c.db.AddSnapshot(s, nil, nil)
}

// record takes a snapshot of one schedule, or with nil of the default, and stores it.
func (c *camera) record(ctx context.Context, p *tuner.Problem, recipe store.Recipe, schedule space.Schedule, choice store.Choice) (*store.Snapshot, error) {
	if schedule == nil {
		schedule = p.Default
	}
	taken, err := p.Take(ctx, c.device, schedule, c.timing)
	if err != nil {
		return nil, err
	}
	s, files := &taken.Snapshot, store.Files{}
	if s.Recipe, err = c.gather(p, recipe, files); err != nil {
		return nil, err
	}
	if s.Run, s.Choice = c.run, choice; s.Status == store.OK {
		code := machineCode{Code: taken.Binary.Code}
		for _, kernel := range taken.Binary.Program.Kernels {
			code.Names = append(code.Names, kernel.Name)
		}
		if s.BinaryHash, err = c.codeFile(s, code, files); err != nil {
			return nil, err
		}
	}
	return s, c.db.AddSnapshot(s, taken.Source, files)
}

// machineCode is the content of a snapshot's binary file. Names are its kernels' symbols.
type machineCode struct {
	Names []string `json:"names"`
	Code  []byte   `json:"code"`
}

// codeFile stores one binary for each kernel, as two builds of it need not be equal in every byte.
func (c *camera) codeFile(s *store.Snapshot, code machineCode, files store.Files) (string, error) {
	if hash, err := c.db.BinaryOf(s.Kernel); hash != "" || err != nil {
		return hash, err
	}
	content, err := json.Marshal(code)
	return files.Add(content), err
}

// rebuild builds a snapshot's source again. If its toolchain is not this one, that
// would hide what the toolchain changed, so the stored machine code is taken.
func rebuild(ctx context.Context, db *store.Store, device *measure.Device, s *store.Snapshot) (*measure.Binary, error) {
	source, err := db.Source(s.SourceHash)
	if err != nil {
		return nil, err
	}
	binary := new(measure.Binary)
	if err := json.Unmarshal([]byte(source.Program), &binary.Program); err != nil {
		return nil, err
	}
	binary.Program.Source = source.Text
	if info := device.Info(); info.Compiler == s.Compiler && info.Flags == s.Flags {
		return device.Build(ctx, binary.Program)
	}
	content, err := db.File(s.BinaryHash)
	var code machineCode
	if err == nil {
		err = json.Unmarshal(content, &code)
	}
	binary.Code = code.Code
	for i := range min(len(code.Names), len(binary.Program.Kernels)) {
		binary.Program.Kernels[i].Name = code.Names[i]
	}
	return binary, err
}
