package workloads

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/workloads/internal/cut"
	"github.com/autotune/autotune/workloads/internal/language"
	"github.com/autotune/autotune/workloads/internal/onnx"
)

const modelExtension = ".onnx"

// Model is an ONNX model, cut into fusions. It acts as a folder with a workload file for each.
type Model struct {
	Path string `json:"model"`
	// Dimensions holds the values that its dynamic dimensions were given.
	Dimensions map[string]int64 `json:"dimensions"`
	Fusions    []Fusion         `json:"fusions"`
	LeftOut    []LeftOut        `json:"left_out"`
}

// Fusion is a distinct part of a model.
type Fusion struct {
	// Name is the same for as long as the fusion's operators and shapes are.
	Name string `json:"name"`
	// Origin is the path that Open takes.
	Origin string `json:"origin"`
	// Count is how often one run of the model calls it, and Nodes names a node of each call.
	Count     int      `json:"count"`
	Nodes     []string `json:"nodes"`
	Operators []string `json:"operators"`
	// Text is its workload file.
	Text string `json:"text"`
}

// LeftOut lists the nodes of one operator that are in no fusion for one reason.
type LeftOut = cut.LeftOut

// IsModel reports whether path names an ONNX model.
func IsModel(path string) bool { return strings.EqualFold(filepath.Ext(path), modelExtension) }

// lastModel spares each fusion of a model from cutting it again.
var lastModel struct {
	sync.Mutex
	key   string
	model *Model
}

// OpenModel cuts the model at path. Set gives its dynamic dimensions; other names in it are ignored.
// The result is shared, and must not be changed.
func OpenModel(ctx context.Context, path string, set map[string]string) (*Model, error) {
	lastModel.Lock()
	defer lastModel.Unlock()
	key := path
	if info, err := os.Stat(path); err == nil {
		key = fmt.Sprint(path, info.Size(), info.ModTime())
	}
	if key == lastModel.key && lastModel.model.hasDimensions(set) {
		return lastModel.model, nil
	}
	m, err := cutModel(ctx, path, set)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	lastModel.key, lastModel.model = key, m
	return m, nil
}

func (m *Model) hasDimensions(set map[string]string) bool {
	for name, extent := range m.Dimensions {
		if set[name] != strconv.FormatInt(extent, 10) {
			return false
		}
	}
	return true
}

var notInName = regexp.MustCompile(`[^\pL\pN]+`)

// FusionPrefix starts the name of every fusion of the model at path.
func FusionPrefix(path string) string {
	stem := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
	return fmt.Sprintf("%.40s-", cmp.Or(notInName.ReplaceAllString(stem, "_"), "model"))
}

func cutModel(ctx context.Context, path string, set map[string]string) (*Model, error) {
	file, err := onnx.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	plan, err := cut.Model(ctx, file, set)
	if err != nil {
		return nil, err
	}
	m := &Model{Path: path, Dimensions: plan.Dimensions, Fusions: []Fusion{}, LeftOut: append([]LeftOut{}, plan.LeftOut...)}
	for _, f := range plan.Fusions {
		name := FusionPrefix(path) + f.Name
		m.Fusions = append(m.Fusions, Fusion{name, filepath.Join(path, name+extension), len(f.Nodes), f.Nodes, f.Operators, f.Text})
	}
	return m, nil
}

// isFusion reports whether path goes through a model's file, and not through a folder that is named like one.
func isFusion(path string) bool {
	info, err := os.Stat(filepath.Dir(path))
	return IsModel(filepath.Dir(path)) && (err != nil || !info.IsDir())
}

func openFusion(ctx context.Context, path string, set map[string]string) (*Workload, error) {
	m, err := OpenModel(ctx, filepath.Dir(path), set)
	if err != nil {
		return nil, err
	}
	name := strings.TrimSuffix(filepath.Base(path), extension)
	var names []string
	for _, f := range m.Fusions {
		if names = append(names, f.Name); f.Name == name {
			return run(ctx, language.File{Path: f.Origin, Text: f.Text, Set: set})
		}
	}
	return nil, fmt.Errorf("%s has no fusion %q%s at these dimensions: `autotune fusions` lists those that it has", m.Path, name, suggest.Hint(name, names))
}

// CheckSettings returns an *UnknownSettingError if set names something that is no dimension of the model.
func (m *Model) CheckSettings(set map[string]string) error {
	return language.CheckSettings(m.Path, set, slices.Sorted(maps.Keys(m.Dimensions)))
}

// Notes says how many fusions the model has, and names each operator that is left out.
func (m *Model) Notes() []string {
	calls := 0
	for _, f := range m.Fusions {
		calls += f.Count
	}
	notes := []string{fmt.Sprintf("%s: distinct fusions: %d; calls of them in one run: %d", m.Path, len(m.Fusions), calls)}
	for _, left := range m.LeftOut {
		notes = append(notes, fmt.Sprintf("left out: %s x%d, first at %.80q: %s", printable(left.Operator), len(left.Nodes), left.Nodes[0], printable(left.Reason)))
	}
	return notes
}

// printable keeps text from a model from steering a terminal.
func printable(text string) string {
	if slices.ContainsFunc([]rune(text), func(r rune) bool { return !unicode.IsPrint(r) || r == unicode.ReplacementChar }) {
		return strconv.Quote(text)
	}
	return text
}

// Write saves each fusion in folder as NAME.star. It refuses to replace a file that was edited.
func (m *Model) Write(folder string) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return fmt.Errorf("cannot make the folder for the fusions: %w", err)
	}
	for _, f := range m.Fusions {
		path := filepath.Join(folder, f.Name+extension)
		if earlier, err := os.ReadFile(path); err == nil && string(earlier) != f.Text {
			return fmt.Errorf("%s was edited, or written for other dimensions: remove it, or give another folder", path)
		}
		if err := os.WriteFile(path, []byte(f.Text), 0o666); err != nil {
			return fmt.Errorf("cannot write the fusion: %w", err)
		}
	}
	return nil
}
