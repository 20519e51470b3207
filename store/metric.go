package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/space"
)

// The metrics of a trial besides space.Time. Times are in seconds, and energy is in joules for one call.
const (
	Registers    = "registers"
	SpillBytes   = "spill_bytes"
	SharedBytes  = "shared_bytes"
	ScratchBytes = "scratch_bytes"
	CodeBytes    = "code_bytes"
	CompileTime  = "compile_time"
	MaxError     = "max_error"
	Energy       = "energy"
)

// A metric is a column of trials that can be minimised or bounded.
type metric struct {
	name    string
	aliases []string // the first is the one to suggest
	sql     string
}

var metrics = []metric{
	{space.Time, []string{"time"}, "trials.time_us / 1e6"},
	{Registers, []string{"registers", "regs"}, "registers"},
	{SpillBytes, []string{"spills", "spill"}, "spill_bytes"},
	{SharedBytes, []string{"shared", "shared_memory", "smem"}, "shared_bytes"},
	{ScratchBytes, []string{"scratch", "scratch_memory"}, "scratch_bytes"},
	{CodeBytes, []string{"code_size", "code"}, "code_bytes"},
	{CompileTime, []string{"compile_time", "compile"}, "compile_ms / 1e3"},
	{MaxError, []string{"error"}, "max_error"},
	{Energy, []string{"energy"}, "energy_j"},
}

func metricNamed(given string) (metric, error) {
	name := strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(given)))
	var known []string
	for _, m := range metrics {
		if m.name == name || slices.Contains(m.aliases, name) {
			return m, nil
		}
		known = append(known, m.aliases[0])
	}
	return metric{}, fmt.Errorf("unknown metric %q%s: choose from %s", given, suggest.Hint(name, known), strings.Join(known, ", "))
}

func (r *Resources) byName() map[string]**int64 {
	return map[string]**int64{
		Registers: &r.Registers, SpillBytes: &r.SpillBytes, SharedBytes: &r.SharedBytes, ScratchBytes: &r.ScratchBytes, CodeBytes: &r.CodeBytes,
	}
}

// Metrics gives what a passing trial measured, by name. What was not measured is absent.
func (t Trial) Metrics() map[string]float64 {
	if t.Status != OK {
		return nil
	}
	values := map[string]float64{space.Time: t.Median / 1e6}
	for name, value := range t.Others {
		values[name] = value
	}
	for name, amount := range t.byName() {
		if *amount != nil {
			values[name] = float64(**amount)
		}
	}
	if t.CompileMS != nil {
		values[CompileTime] = *t.CompileMS / 1e3
	}
	if t.MaxError != nil {
		values[MaxError] = *t.MaxError
	}
	if t.EnergyJ != nil {
		values[Energy] = *t.EnergyJ
	}
	return values
}

// SetMetrics is the reverse of Metrics, except that it leaves the time alone.
func (t *Trial) SetMetrics(values map[string]float64) {
	resources := t.byName()
	t.Others = Others{}
	for name, value := range values {
		switch amount := resources[name]; {
		case amount != nil:
			*amount = new(int64(value))
		case name == CompileTime:
			t.CompileMS = new(value * 1e3)
		case name == MaxError:
			t.MaxError = new(value)
		case name == Energy:
			t.EnergyJ = new(value)
		case name != space.Time:
			t.Others[name] = value
		}
	}
}
