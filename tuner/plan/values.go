package plan

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/autotune/autotune/internal/plaintext"
	"github.com/autotune/autotune/internal/suggest"
)

// key is a name that a table may have, and what reads its value.
type key struct {
	name string
	read func(value any) error
}

// placed is an error that already says where in the plan it is.
type placed struct{ error }

// readTable takes a key in any letter case, and in the singular or the plural.
func readTable(table map[string]any, keys []key) error {
	var names []string
	for _, k := range keys {
		names = append(names, k.name)
	}
	stem := func(name string) string { return strings.TrimSuffix(strings.ToLower(name), "s") }
	seen := map[string]string{}
	for _, given := range slices.Sorted(maps.Keys(table)) {
		i := slices.IndexFunc(names, func(name string) bool { return stem(name) == stem(given) })
		if i < 0 {
			return fmt.Errorf("unknown key %q%s; the keys here are: %s", given, suggest.Hint(given, names), strings.Join(names, ", "))
		}
		if earlier, twice := seen[names[i]]; twice && names[i] != "workloads" {
			return fmt.Errorf("%s and %s are the same key: keep one", earlier, given)
		}
		seen[names[i]] = given
		if err := keys[i].read(table[given]); errors.As(err, &placed{}) {
			return err
		} else if err != nil {
			return fmt.Errorf("%s: %w", given, err)
		}
	}
	return nil
}

func into[T any](field *T, read func(any) (T, error)) func(any) error {
	return func(value any) (err error) {
		*field, err = read(value)
		return err
	}
}

func items(value any) []any {
	if list, isList := value.([]any); isList {
		return list
	}
	return []any{value}
}

// listOf takes a single value for a list of one.
func listOf[T any](read func(any) (T, error)) func(any) ([]T, error) {
	return func(value any) (list []T, err error) {
		for _, item := range items(value) {
			one, err := read(item)
			if err != nil {
				return nil, err
			}
			list = append(list, one)
		}
		if len(list) == 0 {
			return nil, errors.New("the list is empty: give it a value, or leave it out")
		}
		return list, nil
	}
}

// tableOf reads a table whose keys are the user's own names.
func tableOf[T any](example string, read func(any) (T, error)) func(any) (map[string]T, error) {
	return func(value any) (_ map[string]T, err error) {
		table, isTable := value.(map[string]any)
		if !isTable {
			return nil, wanted("a table, as in "+example, value)
		}
		values := map[string]T{}
		for _, name := range slices.Sorted(maps.Keys(table)) {
			if values[name], err = read(table[name]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		return values, nil
	}
}

func wanted(what string, value any) error {
	found := fmt.Sprint(value)
	switch v := value.(type) {
	case string:
		found = strconv.Quote(v)
	case []any:
		found = "a list"
	case map[string]any:
		found = "a table"
	}
	return fmt.Errorf("give %s, not %s", what, found)
}

func text(value any) (string, error) {
	if s, _ := value.(string); strings.TrimSpace(s) != "" {
		return strings.TrimSpace(s), nil
	}
	return "", wanted("a text in quotes", value)
}

func boolean(value any) (bool, error) {
	if b, ok := value.(bool); ok {
		return b, nil
	}
	return false, wanted("true or false", value)
}

func integer(value any) (int64, error) {
	if n, ok := value.(int64); ok {
		return n, nil
	}
	return 0, wanted("a whole number", value)
}

func count(value any) (int, error) {
	if n, _ := value.(int64); n >= 1 && n <= math.MaxInt32 {
		return int(n), nil
	}
	return 0, wanted("a whole number, 1 or more", value)
}

func weight(value any) (float64, error) {
	w, _ := value.(float64)
	if n, whole := value.(int64); whole {
		w = float64(n)
	}
	if w >= 1e-12 && w <= 1e12 {
		return w, nil
	}
	return 0, wanted("a number above 0, and at most 1e12", value)
}

// word spells a value as the command line would.
func word(value any) (string, error) {
	switch v := value.(type) {
	case string:
		return text(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case int64, bool:
		return fmt.Sprint(v), nil
	}
	return "", wanted("a number or a text", value)
}

func duration(value any) (time.Duration, error) {
	s, _ := value.(string)
	if span, ok := plaintext.Duration(s); ok && span > 0 {
		return span, nil
	}
	return 0, wanted(`a time with its unit, as in "90s", "20m" or "8h"`, value)
}

func cacheMode(value any) (string, error) {
	s, _ := text(value)
	if s = strings.ToLower(s); s == "cold" || s == "warm" {
		return s, nil
	}
	return "", wanted(`"cold" or "warm"`, value)
}

func device(value any) (string, error) {
	s, err := text(value)
	if err != nil {
		return "", err
	}
	return ParseDevice(s)
}

// ParseDevice gives the name of a device, or of all GPUs, in its usual spelling.
func ParseDevice(given string) (string, error) {
	name := strings.ToLower(strings.TrimSpace(given))
	known := []string{"auto", "cpu", "cuda", "cuda:all"}
	number, isGPU := strings.CutPrefix(name, "cuda:")
	if _, err := strconv.ParseUint(number, 10, 31); isGPU && err == nil || slices.Contains(known, name) {
		return name, nil
	}
	return "", fmt.Errorf("unknown device %q: use auto, cpu, cuda, cuda:N or cuda:all", given)
}

// endTime also takes TOML's own times and dates, which have no quotes.
func endTime(value any) (string, error) {
	s := fmt.Sprint(value)
	if moment, ok := value.(time.Time); ok {
		s = moment.Format(time.RFC3339)
	}
	_, err := ParseEnd(s, time.Now())
	return s, err
}

// ParseEnd reads a date and time, or a time of day, which means the next one after now.
// Without an offset it is in the time zone of now.
func ParseEnd(given string, now time.Time) (time.Time, error) {
	s := strings.ToUpper(strings.TrimSpace(given))
	for _, layout := range []string{"15:04", "15:04:05", "3PM", "3:04PM"} {
		if clock, err := time.Parse(layout, strings.ReplaceAll(s, " ", "")); err == nil {
			for day := now.Day(); ; day++ {
				if end := time.Date(now.Year(), now.Month(), day, clock.Hour(), clock.Minute(), clock.Second(), 0, now.Location()); end.After(now) {
					return end, nil
				}
			}
		}
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04"} {
		if end, err := time.ParseInLocation(layout, strings.Replace(s, " ", "T", 1), now.Location()); err == nil {
			return end, nil
		}
	}
	return time.Time{}, wanted(`a time of day or a date and time, as in "07:00" or "2030-01-31 07:00"`, given)
}
