// Package t1 reads T1 problem descriptions, the JSON format of Kernel Tuner and KTT.
//
// Value lists, conditions and sizes are Python expressions, evaluated in a sandbox. A [Scope] offers
// the same expressions to other formats.
package t1

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/autotune/autotune/internal/jsonfile"
	"github.com/autotune/autotune/internal/plaintext"
	"github.com/autotune/autotune/space"
)

// Problem is a whole T1 file.
type Problem struct {
	Space *space.Space
	// Scope has the parameters and ProblemSize.
	Scope *Scope
	// Defaults are as the file has them, which may be incomplete or break its conditions.
	Defaults space.Schedule
	// ProblemSize holds numbers, and expressions as texts.
	ProblemSize []space.Value
	Kernel      Kernel
}

type configuration struct {
	ConfigurationSpace struct {
		TuningParameters []parameter
		// A condition also lists its parameters, but real files get that list wrong.
		Conditions []struct{ Expression string }
	}
	KernelSpecification struct{ ProblemSize json.RawMessage }
}

type parameter struct {
	Name    string
	Values  json.RawMessage // a Python expression in a string, or a JSON list
	Default json.RawMessage
}

// ReadSpace reads a T1 file's parameters and conditions, and ProblemSize if they refer to it.
func ReadSpace(path string) (*space.Space, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := plaintext.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	p, err := parseSpace([]byte(text), nil)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return p.Space, nil
}

// Parse reads all of a T1 file. The entries of sizes, by axis, replace those of its ProblemSize.
func Parse(text string, sizes map[int]int64) (*Problem, error) {
	p, err := parseSpace([]byte(text), sizes)
	if err != nil {
		return nil, err
	}
	var file struct{ KernelSpecification *Kernel }
	if err := jsonfile.Decode([]byte(text), &file); err != nil {
		return nil, err
	}
	if file.KernelSpecification == nil {
		return nil, errors.New("it has no KernelSpecification: add one that names the kernel and its arguments (`autotune space` needs none)")
	}
	p.Kernel = *file.KernelSpecification
	return p, nil
}

func parseSpace(data []byte, sizes map[int]int64) (*Problem, error) {
	var file configuration
	if err := jsonfile.Decode(data, &file); err != nil {
		return nil, err
	}
	if len(file.ConfigurationSpace.TuningParameters) == 0 {
		return nil, errors.New("this is not a T1 problem: it has no ConfigurationSpace with TuningParameters")
	}
	p := &Problem{Scope: NewScope(), Defaults: space.Schedule{}}
	p.readSize(file.KernelSpecification.ProblemSize, sizes)
	for i, parameter := range file.ConfigurationSpace.TuningParameters {
		if parameter.Name == "" {
			return nil, fmt.Errorf("tuning parameter %d has no Name: give it that of its macro", i+1)
		}
		values, err := p.Scope.values(parameter.Values)
		if err != nil {
			return nil, fmt.Errorf("the Values of parameter %s: %w", parameter.Name, err)
		}
		p.Scope.AddKnob(space.Knob{Name: parameter.Name, Values: values})
		if given, err := listFromJSON(parameter.Default); err == nil && len(given) > 0 {
			p.Defaults[parameter.Name] = given[0]
		}
	}
	var conditions []string
	for _, condition := range file.ConfigurationSpace.Conditions {
		conditions = append(conditions, condition.Expression)
	}
	var err error
	p.Space, err = p.Scope.Space(conditions)
	return p, err
}

// readSize leaves a ProblemSize that makes no sense undefined, for whatever needs it to complain.
func (p *Problem) readSize(data json.RawMessage, replacements map[int]int64) {
	sizes, err := p.Scope.values(data)
	if err != nil {
		if sizes, err = listFromJSON(data); err != nil {
			return
		}
	}
	p.ProblemSize = slices.Clone(sizes)
	for axis, size := range sizes {
		if number, err := p.Scope.Constant(Expression(size.String())); err == nil {
			p.ProblemSize[axis] = number
			if whole := space.Int(number.Int()); whole.Float() == number.Float() {
				p.ProblemSize[axis] = whole
			}
		}
		if replacement, given := replacements[axis]; given {
			p.ProblemSize[axis] = space.Int(replacement)
		}
	}
	p.Scope.names.Constants["ProblemSize"] = pythonList(p.ProblemSize)
}
