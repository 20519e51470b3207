package store

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// Sizes gives the value of each of a workload's sizes.
type Sizes map[string]int64

// Types gives the value of each of a workload's type parameters.
type Types map[string]string

// Samples are the times of single calls, in microseconds and in the order taken.
type Samples []float64

// Others holds the metrics of an imported trial that have no column.
type Others map[string]float64

// Launches is the geometry of the kernel starts that make up one call.
type Launches []Launch

// Launch is one start of a kernel. On the CPU, Grid[0] counts tasks.
type Launch struct {
	Kernel      string   `json:"kernel"`
	Grid        [3]int64 `json:"grid"`
	Block       [3]int64 `json:"block"`
	SharedBytes int64    `json:"shared_bytes"`
}

// Value stores the sizes as a JSON object.
func (s Sizes) Value() (driver.Value, error) { return encode(s, len(s), "{}") }

// Value stores the types as a JSON object.
func (t Types) Value() (driver.Value, error) { return encode(t, len(t), "{}") }

// Value stores the samples as a JSON list, or as NULL if there are none.
func (s Samples) Value() (driver.Value, error) { return encode(s, len(s), nil) }

// Value stores the metrics as a JSON object, or as NULL if there are none.
func (o Others) Value() (driver.Value, error) { return encode(o, len(o), nil) }

// Value stores the launches as a JSON list.
func (l Launches) Value() (driver.Value, error) { return encode(l, len(l), "[]") }

// Scan reads what Value stored.
func (s *Sizes) Scan(column any) error { return decode(column, s) }

// Scan reads what Value stored.
func (t *Types) Scan(column any) error { return decode(column, t) }

// Scan reads what Value stored.
func (s *Samples) Scan(column any) error { return decode(column, s) }

// Scan reads what Value stored.
func (l *Launches) Scan(column any) error { return decode(column, l) }

// Scan reads what Value stored.
func (o *Others) Scan(column any) error { return decode(column, o) }

func encode(value any, length int, empty driver.Value) (driver.Value, error) {
	if length == 0 {
		return empty, nil
	}
	text, err := json.Marshal(value)
	return string(text), err
}

func decode[T any](column any, into *T) error {
	var zero T
	*into = zero
	switch text := column.(type) {
	case nil:
		return nil
	case string:
		return json.Unmarshal([]byte(text), into)
	}
	return fmt.Errorf("expected JSON text, found %T", column)
}
