package handwritten

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/answer"
	"github.com/autotune/autotune/internal/suggest"
	"github.com/autotune/autotune/internal/tensor"
	"github.com/autotune/autotune/space"
	"github.com/autotune/autotune/space/t1"
)

// element is a type of T1. One that a graph lacks is stored as the same bits.
type element struct {
	stored      graph.DType
	c           string
	least, most float64
	pairs       bool
}

var elements = map[string]element{
	"bool":   {graph.Bool, "", 0, 1, false},
	"int8":   {graph.I8, "", math.MinInt8, math.MaxInt8, false},
	"uint8":  {graph.U8, "", 0, math.MaxUint8, false},
	"int16":  {graph.U8, "short", math.MinInt16, math.MaxInt16, true},
	"uint16": {graph.U8, "unsigned short", 0, math.MaxUint16, true},
	"int32":  {graph.I32, "", math.MinInt32, math.MaxInt32, false},
	"uint32": {graph.I32, "unsigned", 0, math.MaxUint32, false},
	"int64":  {graph.I64, "", math.MinInt64, math.MaxInt64, false},
	"uint64": {graph.I64, "unsigned long long", 0, math.MaxInt64, false},
	"half":   {stored: graph.F16}, "float": {stored: graph.F32}, "double": {stored: graph.F64},
}

var (
	otherSpellings = map[string]string{"int": "int32", "uint": "uint32", "float16": "half", "float32": "float", "float64": "double"}
	vectorType     = regexp.MustCompile(`^(half|float|double|int|uint)([234])$`)
)

func parseElement(name string) (e element, lanes int64, err error) {
	name, lanes = strings.ToLower(strings.TrimSpace(name)), 1
	if match := vectorType.FindStringSubmatch(name); match != nil {
		name, lanes = match[1], int64(match[2][0]-'0')
	}
	name, err = choose("Type", cmp.Or(otherSpellings[name], name), slices.Sorted(maps.Keys(elements))...)
	return elements[name], lanes, err
}

func (e element) check(value space.Value) error {
	if x := value.Float(); !e.stored.IsFloat() && (x != math.Trunc(x) || x < e.least || x > e.most) {
		return fmt.Errorf("its Type cannot hold %s: give a whole number from %.0f to %.0f", value, e.least, e.most)
	}
	return nil
}

func (t *translator) declareArguments() error {
	spec := t.problem.Kernel
	var names []string
	for i := range spec.Arguments {
		a := &spec.Arguments[i]
		if a.Name = cmp.Or(a.Name, fmt.Sprint("argument", i+1)); slices.Contains(names, a.Name) {
			return fmt.Errorf("two arguments are named %q: rename one", a.Name)
		}
		names = append(names, a.Name)
		if err := t.declareArgument(*a); err != nil {
			return fmt.Errorf("argument %d, %q: %w", i+1, a.Name, err)
		}
	}
	for i, r := range spec.ReferenceArguments {
		if _, written := t.Expectations[r.TargetName]; !written {
			return fmt.Errorf("reference %d is for %q%s, which is no array that the kernel writes: correct its TargetName",
				i+1, r.TargetName, suggest.Hint(r.TargetName, names))
		}
	}
	if !slices.ContainsFunc(slices.Collect(maps.Values(t.Expectations)), func(e Expectation) bool { return e.Source != answer.Nobody }) {
		return errors.New(`no argument is written, so nothing could be checked: give the results "AccessType": "WriteOnly" or "ReadWrite"`)
	}
	return t.Graph.Validate()
}

func (t *translator) declareArgument(a t1.Argument) error {
	e, lanes, err := parseElement(a.Type)
	if err != nil {
		return err
	}
	if a.MemoryType == "" && a.Size == "" {
		a.MemoryType = "Scalar"
	}
	memory, err := choose("MemoryType", cmp.Or(a.MemoryType, "Vector"), "Scalar", "Vector", "Symbol")
	if err != nil {
		return err
	}
	// Kernel Tuner passes an array that it puts in constant memory as well, and KTT does not.
	symbol := memory == "Symbol" || memory == "Vector" && strings.EqualFold(a.MemType, "Constant") && t.IsCUDA()
	t.Arguments = append(t.Arguments, Argument{Name: a.Name, Passed: memory != "Symbol", Symbol: symbol, CType: e.c})
	switch {
	case memory == "Scalar" && lanes > 1:
		return fmt.Errorf("a %s cannot be passed by value: pass its parts as scalars", a.Type)
	case memory == "Scalar":
		return t.declareScalar(a, e)
	case memory == "Symbol":
		a.Size = cmp.Or(a.Size, "1")
	}
	if symbol {
		a.AccessType = "ReadOnly"
	}
	input, err := t.declareArray(a, e, lanes)
	if err != nil {
		return err
	}
	return t.declareWrite(a, e, input)
}

func (t *translator) declareScalar(a t1.Argument, e element) error {
	t.settable = append(t.settable, a.Name)
	source := cmp.Or(t1.Expression(t.set[a.Name]), a.FillValue)
	if source == "" {
		return errors.New("a scalar needs a FillValue")
	}
	value, err := t.Scope.Constant(source)
	if err = cmp.Or(err, e.check(value)); err != nil {
		return err
	}
	if e.pairs {
		e.stored = graph.I32
	}
	if e.stored.IsInteger() {
		value = space.Int(tensor.Wrap(e.stored, value.Int()))
	}
	scalar, err := t.Graph.NewScalar(a.Name, e.stored, value.Float())
	if err != nil {
		return err
	}
	return t.Graph.AddInput(scalar)
}

func (t *translator) declareArray(a t1.Argument, e element, lanes int64) (*graph.Value, error) {
	if a.Size == "" {
		return nil, errors.New("an array needs a Size: give its number of elements")
	}
	size, err := t.Scope.Constant(a.Size)
	if err != nil {
		return nil, fmt.Errorf("its Size, %w", err)
	}
	if x := size.Float(); x < 1 || x > graph.MaxElements || x != math.Trunc(x) {
		return nil, fmt.Errorf("its Size comes to %s: give a whole number of elements, from 1 to %d", size, int64(graph.MaxElements))
	}
	count := size.Int() * lanes
	if e.pairs {
		count *= 2
	}
	input, err := t.Graph.Input(a.Name, e.stored, graph.Int(count))
	if err != nil {
		return nil, err
	}
	if strings.EqualFold(strings.TrimSpace(a.FillType), "Random") {
		return input, t.randomize(input, a.FillValue, e)
	}
	t.Fills[a.Name], err = t.fill(a.Fill, e, count)
	return input, err
}

// randomize draws from 0 up to the FillValue. Integers have at least two values.
func (t *translator) randomize(input *graph.Value, bound t1.Expression, e element) error {
	value, err := t.Scope.Constant(cmp.Or(bound, "0"))
	if err != nil {
		return fmt.Errorf("its FillValue, %w", err)
	}
	if e.stored.IsFloat() {
		end := cmp.Or(value.Float(), 1)
		return t.Graph.SetRange(input, graph.Float(min(0, end)), graph.Float(max(0, end)))
	}
	end := int64(min(max(cmp.Or(value.Float(), 100), 2), e.most+1, math.MaxInt32))
	if !e.pairs {
		return t.Graph.SetRange(input, graph.Int(0), graph.Int(end))
	}
	stream := uint64(len(t.Arguments))
	t.Fills[input.Name()] = Fill{recipe: fmt.Sprint("random below ", end), pairs: true, series: func(i int64) (space.Value, error) {
		return space.Int(int64(rand.NewPCG(stream, uint64(i)).Uint64() % uint64(end))), nil
	}}
	return nil
}

// mostGeneratorWork bounds the characters of a generator times its elements.
const mostGeneratorWork = 1 << 32

func (t *translator) fill(f t1.Fill, e element, count int64) (Fill, error) {
	kind, err := choose("FillType", cmp.Or(f.FillType, "Constant"), "Constant", "Random", "Generator", "BinaryRaw")
	switch {
	case err != nil:
		return Fill{}, fmt.Errorf("%w (BinaryRaw reads raw elements or a .npy file)", err)
	case kind == "Random":
		return Fill{}, errors.New("it cannot be Random: give a Constant, a Generator or a BinaryRaw file")
	case kind == "Constant":
		value, err := t.Scope.Constant(cmp.Or(f.FillValue, "0"))
		fill := Constant(value)
		fill.pairs = e.pairs
		return fill, cmp.Or(err, e.check(value))
	case f.DataSource == "":
		return Fill{}, fmt.Errorf("the FillType %s needs a DataSource", kind)
	case kind == "BinaryRaw":
		return FromFile(t.Folder, string(f.DataSource)), nil
	case float64(len(f.DataSource))*float64(count) > mostGeneratorWork:
		return Fill{}, errors.New("its generator would run for too long: give the data as a BinaryRaw file")
	}
	series, err := t.Scope.Series(f.DataSource)
	if err == nil {
		_, err = series(0)
	}
	return Fill{recipe: strconv.Quote(string(f.DataSource)), series: series, pairs: e.pairs}, err
}

func isMarkedOutput(a t1.Argument) bool { return space.ParseValue(string(a.Output)).Bool() }

// declareWrite decides what judges an array. Where the file says which arrays are results, the others are scratch.
func (t *translator) declareWrite(a t1.Argument, e element, input *graph.Value) error {
	spec := t.problem.Kernel
	access, err := choose("AccessType", cmp.Or(a.AccessType, "ReadWrite"), "ReadOnly", "WriteOnly", "ReadWrite")
	if err != nil || access == "ReadOnly" && !isMarkedOutput(a) {
		return err
	}
	expectation := Expectation{Answer: answer.Answer{Source: answer.Baseline, WriteOnly: access == "WriteOnly"}}
	isResult := isMarkedOutput(a) || !slices.ContainsFunc(spec.Arguments, isMarkedOutput) && (access == "WriteOnly" || len(spec.ReferenceArguments) == 0)
	if i := slices.IndexFunc(spec.ReferenceArguments, func(r t1.Reference) bool { return r.TargetName == a.Name }); i >= 0 {
		r := spec.ReferenceArguments[i]
		expectation.Source = answer.Given
		if expectation.Fill, err = t.fill(r.Fill, e, t.Graph.Eval(input.Shape()[0])); err == nil {
			expectation.Tolerance, err = t.tolerance(r, e)
		}
		if err != nil {
			return fmt.Errorf("its reference: %w", err)
		}
	} else if !isResult {
		expectation = Expectation{Answer: answer.Answer{Source: answer.Nobody}}
	}
	return t.Write(input, expectation)
}

// tolerance follows KTT, which compares integers exactly.
func (t *translator) tolerance(r t1.Reference, e element) (*answer.Tolerance, error) {
	method, err := choose("ValidationMethod", cmp.Or(r.ValidationMethod, "SideBySideComparison"), "SideBySideComparison", "SideBySideRelativeComparison", "AbsoluteDifference")
	if err != nil || r.ValidationThreshold == "" || !e.stored.IsFloat() {
		return nil, err
	}
	threshold, err := t.Scope.Constant(r.ValidationThreshold)
	switch x := threshold.Float(); {
	case err != nil:
		return nil, err
	case x < 0:
		return nil, errors.New("a ValidationThreshold cannot be negative")
	case method == "AbsoluteDifference":
		return &answer.Tolerance{Total: x}, nil
	case method == "SideBySideRelativeComparison":
		return &answer.Tolerance{Relative: x, Absolute: min(x, 1e-4)}, nil
	default:
		return &answer.Tolerance{Absolute: x}, nil
	}
}
