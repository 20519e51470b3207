package tuner

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/report"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// These end the names of the knobs that run pieces in place of a generated kernel.
const cutKnob, rowsKnob, repackKnob = "cut", "whole_rows", "repack"

var toggleKnobs = []string{cutKnob, rowsKnob, repackKnob}

// pieceKnob matches the knobs of such pieces, without the name of their kernel.
var pieceKnob = regexp.MustCompile(`^([sr]\d+|rows)\.`)

const halvesKnob, wordsKnob = "tf32x3", "lane_k"

// changesArithmetic reports whether a choice for a knob holds for every kernel that has none of its own.
func changesArithmetic(knob string) bool {
	return unprefixed(knob) == halvesKnob || unprefixed(knob) == wordsKnob
}

// unprefixed is a knob's name without that of its kernel.
func unprefixed(knob string) string { return knob[strings.LastIndexByte(knob, '.')+1:] }

func parseChoices(knobs []string) (map[string][]space.Value, error) {
	choices := map[string][]space.Value{}
	for _, text := range knobs {
		name, values, err := space.ParseKnob(text)
		if err != nil {
			return nil, fmt.Errorf("--knob: %w", err)
		}
		name = strings.ToLower(name)
		choices[name] = append(choices[name], values...)
	}
	return choices, nil
}

func narrow(problems []*Problem, knobs []string) error {
	choices, err := parseChoices(knobs)
	if err != nil {
		return err
	}
	var known []string
	for _, p := range problems {
		for _, knob := range p.Space.Knobs() {
			known = append(known, strings.ToLower(knob.Name))
			values, chosen := choices[strings.ToLower(knob.Name)]
			if shared := unprefixed(knob.Name); !chosen && changesArithmetic(shared) {
				values, chosen = choices[shared]
				known = append(known, shared)
			}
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

// havingKnobs is g, or a compiler of plainer kernels if only that has the knobs that --knob names, and room for their values.
func havingKnobs(g generator, knobs []string) (_ generator, plainer bool) {
	c, generated := g.(*compiler.Compiler)
	if !generated || len(knobs) == 0 {
		return g, false
	}
	choices, err := parseChoices(knobs)
	if err != nil {
		return g, false // narrow reports it
	}
	// Other names are for other workloads.
	maps.DeleteFunc(choices, func(name string, _ []space.Value) bool { return changesArithmetic(name) || !anyTierHas(c, name) })
	if allows(c.Space(), choices) {
		return g, false
	}
	for plain := range c.Plainer() {
		if allows(plain.Space(), choices) {
			return plain, true
		}
	}
	return g, false
}

// anyTierHas plans plainer kernels only for a knob that those of c lack.
func anyTierHas(c *compiler.Compiler, knob string) bool {
	if _, has := c.Default()[knob]; has {
		return true
	}
	for plain := range c.Plainer() {
		if _, has := plain.Default()[knob]; has {
			return true
		}
	}
	return false
}

// allows narrows in the order that narrow does, so the two agree.
func allows(s *space.Space, choices map[string][]space.Value) bool {
	named := 0
	for _, knob := range s.Knobs() {
		if values, chosen := choices[knob.Name]; chosen {
			var err error
			if s, err = s.Narrow(knob.Name, values); err != nil {
				return false
			}
			named++
		}
	}
	return named == len(choices)
}

// evades reports whether a knob would replace a kernel whose own knobs were chosen. Its pieces have other knobs, and so would escape the choice.
func (p *Problem) evades(knob string, choices map[string][]space.Value) bool {
	toggle := unprefixed(knob)
	if _, generated := p.Candidates.(*compiler.Compiler); !generated || !slices.Contains(toggleKnobs, toggle) {
		return false
	}
	kernel := strings.TrimSuffix(knob, toggle)
	var whole, piece bool
	for name := range choices {
		if own, within := strings.CutPrefix(name, kernel); within && own != "registerize" {
			_, has := p.Default[name]
			whole = whole || has && !strings.Contains(own, ".")
			piece = piece || has && pieceKnob.MatchString(own)
		}
	}
	return whole && !piece
}

// nearestAllowed is s with each value that --knob rules out replaced by the first that it names.
func (p *Problem) nearestAllowed(s space.Schedule) space.Schedule {
	s = maps.Clone(s)
	for _, knob := range p.within().Knobs {
		if !slices.Contains(knob.Values, s[knob.Name]) {
			s[knob.Name] = knob.Values[0]
		}
	}
	return s
}

func (p *Problem) restricted() bool { return p.Narrowed || p.Deterministic }

// within is allows, as the database takes it.
func (p *Problem) within() store.Within {
	knobs := slices.DeleteFunc(p.Space.Knobs(), func(knob space.Knob) bool { return !slices.Contains(p.narrowedKnobs, knob.Name) })
	return store.Within{Knobs: knobs, Defaults: p.Default, Deterministic: p.Deterministic}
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
	return !p.Narrowed || err == nil && p.Space.Check(p.withNewKnobs(schedule)) == nil
}

// withNewKnobs gives a stored schedule the defaults of the knobs that came after it.
func (p *Problem) withNewKnobs(stored space.Schedule) space.Schedule {
	if len(stored) >= len(p.Default) {
		return stored
	}
	schedule := maps.Clone(p.Default)
	maps.Copy(schedule, stored)
	return schedule
}
