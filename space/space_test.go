package space_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/autotune/autotune/space"
)

func ints(name string, values ...int64) space.Knob {
	knob := space.Knob{Name: name}
	for _, n := range values {
		knob.Values = append(knob.Values, space.Int(n))
	}
	return knob
}

func onOff(name string) space.Knob {
	return space.Knob{Name: name, Values: []space.Value{space.Bool(false), space.Bool(true)}}
}

// digits returns n knobs k0, k1... of the values 0 to 9.
func digits(n int) (knobs []space.Knob, names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("k", i))
		knobs = append(knobs, ints(names[i], 0, 1, 2, 3, 4, 5, 6, 7, 8, 9))
	}
	return knobs, names
}

func pair(name, a, b string, holds func(a, b int64) bool) space.Constraint {
	return space.Constraint{Name: name, Knobs: []string{a, b}, Holds: func(v []space.Value) bool { return holds(v[0].Int(), v[1].Int()) }}
}

// oneInAThousand looks at all its knobs at once, so that nothing can be pruned or counted apart.
func oneInAThousand(names []string) space.Constraint {
	return space.Constraint{Name: "rare", Knobs: names, Holds: func(values []space.Value) bool {
		var hash int64
		for _, v := range values {
			hash = (hash*37 + v.Int()) % 1000
		}
		return hash == 7
	}}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func tiling() *space.Space {
	return must(space.New(
		[]space.Knob{ints("block", 32, 64, 96, 128), ints("rows", 1, 4, 16), ints("tile", 1, 2, 3, 64), onOff("unroll")},
		[]space.Constraint{
			pair("tile divides block", "tile", "block", func(tile, block int64) bool { return block%tile == 0 }),
			pair("at most 1024 threads", "block", "rows", func(block, rows int64) bool { return block*rows <= 1024 }),
		}))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func randomProblem(rng *rand.Rand) (knobs []space.Knob, constraints []space.Constraint) {
	knobs, names := digits(1 + rng.IntN(6))
	for i := range knobs {
		knobs[i].Values = knobs[i].Values[:1+rng.IntN(4)]
	}
	for i := range rng.IntN(5) {
		modulus, salt := 2+rng.Int64N(4), rng.Int64N(5)
		c := space.Constraint{Name: fmt.Sprint("c", i), Holds: func(values []space.Value) bool {
			sum := salt
			for _, v := range values {
				sum = sum*7 + v.Int()
			}
			return sum%modulus != 0
		}}
		for range 1 + rng.IntN(3) {
			c.Knobs = append(c.Knobs, names[rng.IntN(len(names))])
		}
		constraints = append(constraints, c)
	}
	return knobs, constraints
}

func bruteForce(knobs []space.Knob, constraints []space.Constraint, partial space.Schedule) (valid []string) {
	if len(knobs) > 0 {
		for _, v := range knobs[0].Values {
			partial[knobs[0].Name] = v
			valid = append(valid, bruteForce(knobs[1:], constraints, partial)...)
		}
		return valid
	}
	for _, c := range constraints {
		var values []space.Value
		for _, name := range c.Knobs {
			values = append(values, partial[name])
		}
		if !c.Holds(values) {
			return nil
		}
	}
	return []string{partial.String()}
}

func TestRandomSpacesAgreeWithBruteForce(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 500 {
		knobs, constraints := randomProblem(rng)
		want := bruteForce(knobs, constraints, space.Schedule{})
		s, err := space.New(knobs, constraints)
		if (err != nil) != (len(want) == 0) {
			t.Fatalf("%d valid schedules, but New gave %v", len(want), err)
		}
		if err != nil {
			continue
		}
		var got []string
		for schedule := range s.All() {
			got = append(got, schedule.String())
		}
		slices.Sort(got)
		slices.Sort(want)
		if n, exact := s.Count(); !slices.Equal(got, want) || !exact || n.Int64() != int64(len(want)) {
			t.Fatalf("counted %v (exact %v) and listed %v, want %v", n, exact, got, want)
		}
		if drawn := s.Sample(rng).String(); !slices.Contains(want, drawn) {
			t.Fatalf("sampled the invalid %s", drawn)
		}
	}
}

func TestSamplesOfASparseSpaceAreUniform(t *testing.T) {
	knobs, names := digits(4)
	s := must(space.New(knobs, []space.Constraint{{Name: "sum is 2", Knobs: names, Holds: func(v []space.Value) bool {
		return v[0].Int()+v[1].Int()+v[2].Int()+v[3].Int() == 2
	}}}))
	rng, counts := rand.New(rand.NewPCG(2, 2)), map[string]int{}
	for range 5000 {
		counts[s.Sample(rng).String()]++
	}
	if drawn := slices.Collect(maps.Values(counts)); len(drawn) != 10 || slices.Min(drawn) < 420 || slices.Max(drawn) > 580 {
		t.Errorf("want 10 schedules about 500 times each, got %v", counts)
	}
}

func TestVastSpacesAreCountedExactlyWhenTheirPartsAreSmall(t *testing.T) {
	knobs, names := digits(40)
	var pairs, chain []space.Constraint
	for i := 1; i < len(names); i++ {
		chain = append(chain, pair("ascending", names[i-1], names[i], func(a, b int64) bool { return a <= b }))
		if i%2 == 1 {
			pairs = append(pairs, chain[i-1])
		}
	}
	for want, constraints := range map[*big.Int][]space.Constraint{
		new(big.Int).Exp(big.NewInt(55), big.NewInt(20), nil): pairs,
		new(big.Int).Binomial(49, 9):                          chain,
	} {
		if n, exact := must(space.New(knobs, constraints)).Count(); !exact || n.Cmp(want) != 0 {
			t.Errorf("counted %v (exact %v), want %v", n, exact, want)
		}
	}
}

func TestASwitchBetweenSetsOfKnobsIsCountedExactly(t *testing.T) {
	const sets, each = 6, 5
	knobs, names := digits(sets * each)
	knobs = append(knobs, ints("set", 0, 1, 2, 3, 4, 5))
	var constraints []space.Constraint
	for i, name := range names {
		own := int64(i % sets)
		constraints = append(constraints, pair("idle", "set", name, func(set, value int64) bool { return set == own || value == 0 }))
		if i >= sets {
			constraints = append(constraints, pair("ascending", names[i-sets], name, func(a, b int64) bool { return a <= b }))
		}
	}
	want := sets * new(big.Int).Binomial(9+each, each).Int64()
	if n, exact := must(space.New(knobs, constraints)).Count(); !exact || n.Int64() != want {
		t.Errorf("counted %v (exact %v), want %v", n, exact, want)
	}
}

func TestAVastSparseSpaceIsEstimatedAndSearched(t *testing.T) {
	knobs, names := digits(12)
	s := must(space.New(knobs, []space.Constraint{oneInAThousand(names)}))
	n, exact := s.Count()
	if estimate, _ := n.Float64(); exact || math.Abs(estimate/1e9-1) > 0.3 {
		t.Errorf("counted %v (exact %v), want an estimate near 1e9", n, exact)
	}
	for _, strategy := range space.Strategies() {
		if got := explore(t, s, strategy, space.Options{}, 30, 4, bowl); len(got) != 30 {
			t.Errorf("%s stopped after %d", strategy, len(got))
		}
	}
}

func TestAnEmptySpaceBlamesOnlyTheConstraintsThatClash(t *testing.T) {
	knobs, _ := digits(3)
	_, err := space.New(knobs, []space.Constraint{
		pair("below", "k0", "k1", func(a, b int64) bool { return a < b }),
		pair("innocent", "k1", "k2", func(a, b int64) bool { return a != b }),
		pair("above", "k0", "k1", func(a, b int64) bool { return a > b }),
	})
	wantError(t, err, `together: "below", "above";`, "k0 (now 0, 1")
}

func TestClashingPinsAreBlamedWithoutASearchForEachOtherConstraint(t *testing.T) {
	knobs, names := digits(40)
	judged := 0
	constraints := []space.Constraint{
		pair("first needs on", "first", "side", func(_, side int64) bool { return side == 1 }),
		pair("last needs off", "last", "side", func(_, side int64) bool { return side == 0 }),
	}
	for i := range names[1:] {
		constraints = append(constraints, space.Constraint{Name: names[i], Knobs: []string{"side", names[i], names[i+1]},
			Holds: func(v []space.Value) bool { judged++; return v[1] != v[2] }})
	}
	_, err := space.New(append(knobs, ints("side", 0, 1), ints("first", 1), ints("last", 1)), constraints)
	wantError(t, err, `together: "first needs on", "last needs off";`)
	if judged > 3e6 { // the search that finds no point takes half of that
		t.Errorf("the other constraints were judged %d times", judged)
	}
}

func TestMalformedSpacesAreRefused(t *testing.T) {
	_, err := space.New([]space.Knob{ints("a")}, nil)
	wantError(t, err, "a has no values")
	_, err = space.New([]space.Knob{ints("a", 1), ints("a", 2)}, nil)
	wantError(t, err, "two knobs are named a")
	_, err = space.New([]space.Knob{ints("a", 1)}, []space.Constraint{pair("odd", "a", "b", nil)})
	wantError(t, err, `constraint "odd"`, `unknown knob "b"`)
}

func TestNarrowTakesValuesAsUsersTypeThem(t *testing.T) {
	for text, want := range map[string]string{
		"block=128,64":        "[128 64]",
		" Block = 256, 256.0": "[256]",
		"block=[32, 64]":      "[32 64]",
		"unroll=1":            "[on]",
		"unroll=FALSE, Yes":   "[off on]",
		"unroll=2":            "write on or off",
		"block=big":           "such as 32, 64",
		"block=1.5":           "cannot be 1.5",
		"blok=32":             "block",
		"block":               "as in block=128,256",
		"block=32,tile=2":     "one knob",
		"block=2048":          `the constraint "at most 1024 threads"`,
		"tile=0":              `the constraint "tile divides block"`,
	} {
		var narrowed *space.Space
		name, values, err := space.ParseKnob(text)
		if err == nil {
			narrowed, err = tiling().Narrow(name, values)
		}
		if want[0] != '[' {
			wantError(t, err, want)
		} else if err != nil || !strings.Contains(fmt.Sprint(narrowed.Knobs()), want) {
			t.Errorf("%q: got error %v, want the values %s", text, err, want)
		}
	}
}

func TestCheckSaysWhyAScheduleIsOutside(t *testing.T) {
	check := func(text string) error { return tiling().Check(must(space.ParseSchedule(text))) }
	if err := check(" BLOCK = 96; rows=4 tile=3, unroll=True,"); err != nil {
		t.Error(err)
	}
	wantError(t, check("block=32,rows=4,tile=3,unroll=0"), `"tile divides block" rules out block=32,tile=3`)
	wantError(t, check("block=33,rows=4,tile=1,unroll=0"), "choose from 32, 64, 96, 128")
	wantError(t, check("block=32,tile=1,unroll=0"), "rows is not set")
}

func TestSchedulesSurviveTextAndJSON(t *testing.T) {
	want := space.Schedule{
		"a": space.Int(-3), "b": space.Bool(true), "c": space.Float(2), "d": space.Float(1e-9), "e": space.Text("row"),
		"f": space.Text("on"), "g": space.Text(`x=1, "y"`), "h": space.Text(""), "i": space.Int(math.MaxInt64),
	}
	var decoded space.Schedule
	if err := json.Unmarshal(must(json.Marshal(want)), &decoded); err != nil || !maps.Equal(decoded, want) {
		t.Errorf("JSON gave %v, %v", decoded, err)
	}
	if parsed, err := space.ParseSchedule(want.String()); err != nil || !maps.Equal(parsed, want) {
		t.Errorf("%s gave %v, %v", want, parsed, err)
	}
	for text, complaint := range map[string]string{"a=1,2": `at "2"`, "a": "block_x=128", "a=": "block_x=128", "a=1,a=2": "both 1 and 2"} {
		_, err := space.ParseSchedule(text)
		wantError(t, err, complaint)
	}
}

func TestAListedSpaceHoldsExactlyItsSchedules(t *testing.T) {
	schedules := []space.Schedule{must(space.ParseSchedule("a=1,b=x")), must(space.ParseSchedule("a=2,b=y")), must(space.ParseSchedule("a=1,b=x"))}
	s := must(space.Of([]string{"a", "b"}, schedules))
	if got := fmt.Sprint(slices.Collect(s.All())); got != "[a=1,b=x a=2,b=y]" {
		t.Errorf("listed %s", got)
	}
	narrowed := must(s.Narrow("b", []space.Value{space.Text("y"), space.Text("z")}))
	if got := fmt.Sprint(slices.Collect(narrowed.All())); got != "[a=2,b=y]" {
		t.Errorf("narrowed to %s", got)
	}
}
