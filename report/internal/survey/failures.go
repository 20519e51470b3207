package survey

import (
	"cmp"
	"slices"
	"strings"

	"github.com/autotune/autotune/store"
)

// A Failure is the trials that ended with one status and, numbers aside, one message.
type Failure struct {
	Status store.Status `json:"status"`
	Count  int          `json:"count"`
	// Cause is the telling line of Message, which is that of the first such trial, at Row.
	Cause   string `json:"cause"`
	Message string `json:"message"`
	Row     int    `json:"-"`
	// Common lists the settings that all of them have, and that chance does not explain.
	Common []string `json:"common"`
}

type cause struct {
	status  store.Status
	pattern string
}

const (
	mostCauses            = 30
	longestLine, mostText = 200, 4000
)

func (s *Survey) causeOf(row int, t *store.Trial) int32 {
	line := tellingLine(t.Message)
	key := cause{t.Status, withoutNumbers(line)}
	if s.byCause[key] == 0 && len(s.causes) >= mostCauses {
		key.pattern, line = "\x00", "other causes"
	}
	if s.byCause[key] == 0 {
		s.causes = append(s.causes, &Failure{Status: t.Status, Cause: line, Message: clip(t.Message, mostText), Row: row, Common: []string{}})
		s.byCause[key] = int32(len(s.causes))
	}
	s.causes[s.byCause[key]-1].Count++
	return s.byCause[key]
}

// tellingLine passes over what a compiler says before its first error, and the file name in front of that.
func tellingLine(message string) string {
	if at := strings.Index(message, "error: "); at >= 0 {
		message = message[at:]
	}
	line, _, _ := strings.Cut(strings.TrimSpace(message), "\n")
	return clip(line, longestLine)
}

func clip(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return strings.ToValidUTF8(text[:n], "") + "…"
}

// withoutNumbers drops the words that start with a digit, and the signs and points among them.
func withoutNumbers(line string) string {
	inNumber := false
	return strings.Map(func(r rune) rune {
		inNumber = r >= '0' && r <= '9' || inNumber && (r >= 'a' && r <= 'f' || r == 'x' || strings.ContainsRune(".+-", r))
		if inNumber || r == '-' {
			return -1
		}
		return r
	}, line)
}

// Failures lists the causes, the most frequent first.
func (s *Survey) Failures() []*Failure {
	if len(s.causes) > 0 {
		for _, k := range s.Knobs {
			s.blame(k)
		}
	}
	return slices.SortedStableFunc(slices.Values(s.causes), func(a, b *Failure) int { return cmp.Compare(b.Count, a.Count) })
}

func (s *Survey) blame(k *Knob) {
	const leastCount, chance = 3, 0.005
	// For each cause, how likely it is that so many trials would agree on the knob by chance.
	likelihoods, tried := slices.Repeat([]float64{1}, len(s.causes)), make([]float64, len(k.Values)+1)
	for _, place := range k.chosen {
		tried[place+1]++
	}
	differ := make([]bool, len(s.causes))
	for row, t := range s.Trials {
		if i := t.cause - 1; i >= 0 && row != s.causes[i].Row {
			differ[i] = differ[i] || k.At(row) != k.At(s.causes[i].Row)
			likelihoods[i] *= tried[k.At(row)+1] / float64(len(s.Trials))
		}
	}
	for i, f := range s.causes {
		if place := k.At(f.Row); !differ[i] && f.Count >= leastCount && likelihoods[i] < chance && place != absent {
			f.Common = append(f.Common, k.Name+"="+k.Values[place].String())
		}
	}
}
