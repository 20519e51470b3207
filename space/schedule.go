package space

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Schedule gives knobs their values, by name. In JSON it is an object.
type Schedule map[string]Value

// String lists the knobs in alphabetical order, as in "a=1,b=on". ParseSchedule reads it back.
func (s Schedule) String() string {
	settings := make([]string, 0, len(s))
	for _, name := range s.names() {
		settings = append(settings, name+"="+s[name].quoted())
	}
	return strings.Join(settings, ",")
}

func (s Schedule) names() []string { return slices.Sorted(maps.Keys(s)) }

// SpeltAs returns the schedule with its knobs' names in the letter case that names has them in.
func (s Schedule) SpeltAs(names []string) Schedule {
	respelt := make(Schedule, len(s))
	for name, v := range s {
		if i := slices.IndexFunc(names, func(other string) bool { return strings.EqualFold(name, other) }); i >= 0 && !slices.Contains(names, name) {
			name = names[i]
		}
		respelt[name] = v
	}
	return respelt
}

var setting = regexp.MustCompile(`^([^=,;\s]+)\s*=\s*("(?:[^"\\]|\\.)*"|[^=,;\s"]+)(?:[,;\s]+|$)`)

// ParseSchedule reads settings such as "block=128, unroll=on". It knows no knobs, so 1 stays an
// integer: Space.Resolve makes it a switch where the knob is one.
func ParseSchedule(text string) (Schedule, error) {
	schedule := Schedule{}
	for rest := strings.Trim(text, ",; \t\r\n"); rest != ""; {
		match := setting.FindStringSubmatch(rest)
		if match == nil {
			return nil, fmt.Errorf("cannot read the schedule at %q: write one value for each knob, as in block_x=128,registerize=on", rest)
		}
		name, value := match[1], ParseValue(match[2])
		if earlier, set := schedule[name]; set && earlier != value {
			return nil, fmt.Errorf("the schedule sets %s to both %s and %s: keep one", name, earlier, value)
		}
		schedule[name] = value
		rest = rest[len(match[0]):]
	}
	return schedule, nil
}
