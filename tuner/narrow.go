package tuner

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

func narrow(problems []*Problem, knobs []string) error {
	choices := map[string][]space.Value{}
	for _, text := range knobs {
		name, values, err := space.ParseKnob(text)
		if err != nil {
			return fmt.Errorf("--knob: %w", err)
		}
		name = strings.ToLower(name)
		choices[name] = append(choices[name], values...)
	}
	var known []string
	for _, p := range problems {
		for _, knob := range p.Space.Knobs() {
			known = append(known, strings.ToLower(knob.Name))
			values, chosen := choices[strings.ToLower(knob.Name)]
			if !chosen && p.evades(knob.Name, choices) {
				values = []space.Value{space.Bool(false)}
			} else if !chosen {
				continue
			}
			narrowed, err := p.Space.Narrow(knob.Name, values)
			if err != nil {
				return fmt.Errorf("--knob: %s: %w", p.Workload, err)
			}
			p.Space, p.Narrowed, p.narrowedKnobs = narrowed, true, append(p.narrowedKnobs, knob.Name)
		}
	}
	return allKnown(maps.Keys(choices), known, "--knob: there is no knob")
}

// evades reports whether a knob would cut a kernel whose own knobs were chosen. Its pieces have other knobs, and so would escape the choice.
func (p *Problem) evades(knob string, choices map[string][]space.Value) bool {
	kernel, cuts := strings.CutSuffix(knob, "cut")
	if _, generated := p.Candidates.(*compiler.Compiler); !cuts || !generated {
		return false
	}
	return slices.ContainsFunc(p.Space.Knobs(), func(other space.Knob) bool {
		own, within := strings.CutPrefix(other.Name, kernel)
		return within && !strings.Contains(own, ".") && own != "registerize" && choices[other.Name] != nil
	})
}

func (p *Problem) restricted() bool { return p.Narrowed || p.Deterministic }

// within is allows, as the database takes it.
func (p *Problem) within() store.Within {
	knobs := slices.DeleteFunc(p.Space.Knobs(), func(knob space.Knob) bool { return !slices.Contains(p.narrowedKnobs, knob.Name) })
	return store.Within{Knobs: knobs, Deterministic: p.Deterministic}
}

// allows reports whether a trial may win this run.
func (p *Problem) allows(t store.Trial) bool {
	if !p.restricted() {
		return true
	}
	if p.Deterministic && !t.Deterministic && t.SourceHash != "" {
		return false
	}
	schedule, err := report.ScheduleOf(t)
	return !p.Narrowed || err == nil && p.Space.Check(schedule) == nil
}

