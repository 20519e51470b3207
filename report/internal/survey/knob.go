package survey

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

// Knob is one column of the trials' schedules.
type Knob struct {
	Name string
	// Values holds those that were tried, in rising order.
	Values []space.Value

	// chosen holds places in Values, and absent for a trial that lacks the knob.
	chosen []int32
	key    string // the name in JSON
	places map[string]int32
}

const absent = -1

// At gives a row's place in Values, or -1 if it lacks the knob.
func (k *Knob) At(row int) int { return int(k.chosen[row]) }

// Schedule gives a row's knobs.
func (s *Survey) Schedule(row int) space.Schedule {
	schedule := space.Schedule{}
	for _, k := range s.Knobs {
		if place := k.At(row); place != absent {
			schedule[k.Name] = k.Values[place]
		}
	}
	return schedule
}

// addSchedule decodes JSON only for what it has not seen, as decoding all of it would take most of the report's time.
func (s *Survey) addSchedule(row int, t *store.Trial) error {
	if s.addFamiliar(t.Schedule) {
		return nil
	}
	var settings map[string]json.RawMessage
	if err := json.Unmarshal([]byte(t.Schedule), &settings); err != nil {
		return fmt.Errorf("trial %d has a damaged schedule: %w", t.ID, err)
	}
	for name := range settings {
		if i, known := s.knobNamed(name); !known {
			key, _ := json.Marshal(name) // every string has a JSON form
			k := &Knob{Name: name, key: string(key) + ":", places: map[string]int32{}, chosen: make([]int32, row, max(row, s.room))}
			for earlier := range k.chosen {
				k.chosen[earlier] = absent
			}
			s.Knobs = slices.Insert(s.Knobs, i, k)
		}
	}
	for _, k := range s.Knobs {
		place, err := k.placeOf(string(settings[k.Name]))
		if err != nil {
			return fmt.Errorf("trial %d has a damaged schedule: %w", t.ID, err)
		}
		k.chosen = append(k.chosen[:row], place)
	}
	return nil
}

func (s *Survey) knobNamed(name string) (int, bool) {
	return slices.BinarySearchFunc(s.Knobs, name, func(k *Knob, name string) int { return strings.Compare(k.Name, name) })
}

// addFamiliar reads a schedule that has just the known knobs. If it fails, some columns may be a row too long.
func (s *Survey) addFamiliar(text string) bool {
	rest, ok := strings.CutPrefix(text, "{")
	for _, k := range s.Knobs {
		if !ok || !strings.HasPrefix(rest, k.key) {
			return false
		}
		rest = rest[len(k.key):]
		end := strings.IndexByte(rest, ',')
		if end < 0 {
			end = max(len(rest)-1, 0)
		}
		place, err := k.placeOf(rest[:end]) // this fails on a text that was cut at a comma of its own
		ok = err == nil && place != absent
		k.chosen, rest = append(k.chosen, place), rest[min(end+1, len(rest)):]
	}
	return ok && rest == ""
}

func (k *Knob) placeOf(text string) (int32, error) {
	if text == "" {
		return absent, nil
	}
	if place, known := k.places[text]; known {
		return place, nil
	}
	var value space.Value
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return 0, err
	}
	k.places[strings.Clone(text)], k.Values = int32(len(k.Values)), append(k.Values, value)
	return int32(len(k.Values) - 1), nil
}

// finishKnobs sorts the values, and gives a knob that an older trial lacks its default, as the compiler does.
func (s *Survey) finishKnobs() error {
	var defaults map[string]json.RawMessage
	if err := json.Unmarshal([]byte(cmp.Or(s.study.DefaultSchedule, "{}")), &defaults); err != nil {
		return fmt.Errorf("%s has a damaged default schedule: %w", s.study.Label(), err)
	}
	for _, k := range s.Knobs {
		fallback := int32(absent)
		if slices.Contains(k.chosen, absent) {
			var err error
			if fallback, err = k.placeOf(string(defaults[k.Name])); err != nil {
				return err
			}
		}
		k.sortValues(fallback)
	}
	return nil
}

func (k *Knob) sortValues(fallback int32) {
	order := func(a, b space.Value) int {
		return cmp.Or(cmp.Compare(a.Float(), b.Float()), cmp.Compare(a.String(), b.String()))
	}
	sorted := slices.Compact(slices.SortedFunc(slices.Values(k.Values), order))
	moved := make([]int32, len(k.Values))
	for i, value := range k.Values {
		place, _ := slices.BinarySearchFunc(sorted, value, order)
		moved[i] = int32(place)
	}
	for row, place := range k.chosen {
		if place == absent {
			place = fallback
		}
		if place != absent {
			k.chosen[row] = moved[place]
		}
	}
	k.Values, k.places = sorted, nil
}
