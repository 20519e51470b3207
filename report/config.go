package report

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/jsonfile"
	"github.com/autotune/autotune/internal/plaintext"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/store"
)

const (
	// Fields may be added within a format. It rises only when a reader would misunderstand a file.
	exportFormat   = 1
	configName     = "schedules.json"
	maxConfigBytes = 256 << 20
)

// Config is the content of an export's schedules.json.
type Config struct {
	Schema  string     `json:"$schema,omitempty"`
	Format  int        `json:"format"`
	Kernels []Exported `json:"kernels"`
	// General holds the kernels that the launcher uses at sizes that were not tuned.
	General []General `json:"general,omitempty"`
}

// Exported is a winner with all that is needed to build and call it.
type Exported struct {
	*Winner
	// Source is the name of the file, beside the config, that holds the kernels.
	Source     string          `json:"source"`
	Launches   store.Launches  `json:"launches"`
	Program    json.RawMessage `json:"program"`
	Provenance Provenance      `json:"provenance"`
}

// General is a kernel that takes its sizes as arguments. It has not been timed.
type General struct {
	// Problem has only the sizes that the workload's structure fixes.
	store.Problem
	Target   string          `json:"target"`
	Schedule space.Schedule  `json:"schedule"`
	Source   string          `json:"source"`
	Program  json.RawMessage `json:"program"`
}

// Provenance says where a result came from.
type Provenance struct {
	// Origin is the built-in name or the path that the workload was loaded by. Early exports lack it.
	Origin     string `json:"origin,omitempty"`
	GraphHash  string `json:"graph_hash"`
	SourceHash string `json:"source_hash"`
	DataHash   string `json:"data_hash,omitempty"`
	Run        string `json:"run"`
	MeasuredAt string `json:"measured_at"`
	Revision   string `json:"tuner_revision"`
	GitCommit  string `json:"git_commit,omitempty"`
	GitDirty   bool   `json:"git_dirty,omitempty"`
}

// Set gives the entry's sizes and types, as the loaders of workloads take them.
func (e *Exported) Set() map[string]string { return settingsOf(e.Problem) }

// Label names the entry's problem and device.
func (e *Exported) Label() string {
	return strings.TrimSpace(e.Workload+" "+e.Settings()) + " on " + cmp.Or(e.DeviceName(), e.Target)
}

// HasCUDA reports whether the config has a workload's kernel for any GPU.
func (c *Config) HasCUDA(workload string) bool {
	return slices.ContainsFunc(c.Kernels, func(e Exported) bool { return strings.EqualFold(e.Workload, workload) && e.IsCUDA() })
}

// ReadConfig reads a schedules.json, given its path or its folder's. Every
// entry of the result has a workload, a target and a schedule.
func ReadConfig(path string) (*Config, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, configName)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the config: %w; name the %s that `autotune export` wrote", err, configName)
	}
	defer file.Close()
	config, err := decodeConfig(io.LimitReader(file, maxConfigBytes))
	if err != nil {
		return nil, fmt.Errorf("the config %s: %w", path, err)
	}
	return config, nil
}

func decodeConfig(from io.Reader) (*Config, error) {
	content, err := io.ReadAll(from)
	if err != nil {
		return nil, err
	}
	text, err := plaintext.Decode(content)
	if err != nil {
		return nil, err
	}
	// The format goes first, since a later one may give any field another shape.
	var header struct {
		Format int `json:"format"`
	}
	switch err := jsonfile.Decode([]byte(text), &header); {
	case err != nil:
		return nil, err
	case header.Format > exportFormat:
		return nil, fmt.Errorf("it has format %d, and this autotune reads format %d: install a newer one", header.Format, exportFormat)
	case header.Format < 1:
		return nil, fmt.Errorf(`it has no "format": %d, so it is not a %s: make one with `+"`autotune export`", exportFormat, configName)
	}
	config := new(Config)
	if err := jsonfile.Decode([]byte(text), config); err != nil {
		return nil, err
	}
	return config, config.tidy()
}

func (c *Config) tidy() error {
	if len(c.Kernels) == 0 {
		return errors.New(`it lists no "kernels": export it again`)
	}
	seen := map[string]*Exported{}
	for i := range c.Kernels {
		e := &c.Kernels[i]
		if err := e.tidy(); err != nil {
			return fmt.Errorf("kernel %d %w", i+1, err)
		}
		if earlier := seen[e.Label()]; earlier != nil && !maps.Equal(earlier.Schedule, e.Schedule) {
			return fmt.Errorf("it has two schedules for %s: keep one", e.Label())
		}
		seen[e.Label()] = e
	}
	return nil
}

func (e *Exported) tidy() error {
	switch {
	case e.Winner == nil || e.Workload == "":
		return errors.New(`has no "workload": add its name`)
	case e.Schedule == nil:
		return errors.New(`has no "schedule": add its knobs, or export it again`)
	case len(e.Sizes) > 0 && slices.Min(slices.Collect(maps.Values(e.Sizes))) < 0:
		return errors.New("has a negative size: correct it")
	}
	e.Target = strings.ToLower(strings.TrimSpace(e.Target))
	if kind, _, _ := strings.Cut(e.Target, ":"); kind != "cpu" && kind != "cuda" {
		return fmt.Errorf(`has the "target" %q: write one such as cpu:avx2 or cuda:sm_90`, e.Target)
	}
	for name, elem := range e.Types {
		e.Types[name] = strings.ToLower(strings.TrimSpace(elem))
	}
	return nil
}
