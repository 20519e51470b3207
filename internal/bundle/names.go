package bundle

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// pythonWords are keywords, and what the generated module's signatures and bodies rely on.
var pythonWords = strings.Fields(`False None True and as assert async await break class continue def del elif else except
	finally for from global if import in is lambda nonlocal not or pass raise return try while with yield
	torch self float int str tuple annotations`)

// ownFunctions are the header's own names, and those that a namespace of torch.ops has already.
var ownFunctions = strings.Fields("status type random options last_error last_kernel name")

var notAlphanumeric = regexp.MustCompile(`[^A-Za-z0-9]+`)

// scope hands out identifiers that are valid in Python, and in C after a prefix.
type scope map[string]bool

// declare also reserves the name with each of the suffixes.
func (s scope) declare(text string, suffixes ...string) string {
	const longest = 60
	base := notAlphanumeric.ReplaceAllString(text, "_")
	base = cmp.Or(strings.Trim(base[:min(len(base), longest)], "_"), "unnamed")
	if base[0] <= '9' {
		base = "n" + base
	}
	if slices.Contains(pythonWords, base) {
		base += "_"
	}
	name := base
	isTaken := func(suffix string) bool { return s[name+suffix] }
	for n := 2; s[name] || slices.ContainsFunc(suffixes, isTaken); n++ {
		name = fmt.Sprintf("%s_%d", strings.TrimSuffix(base, "_"), n)
	}
	s[name] = true
	for _, suffix := range suffixes {
		s[name+suffix] = true
	}
	return name
}

// cString quotes any text in printable ASCII. The result is also safe in a line comment of C or Python.
func cString(text string) string {
	quoted := []byte{'"'}
	for _, b := range []byte(text) {
		if b < ' ' || b > '~' || strings.IndexByte(`"\?`, b) >= 0 {
			quoted = fmt.Appendf(quoted, `\%03o`, b)
		} else {
			quoted = append(quoted, b)
		}
	}
	return string(append(quoted, '"'))
}

var plainWord = regexp.MustCompile(`^[\w=,./+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func pythonStrings(identifiers []string) string {
	return pythonList(identifiers, cString)
}

func pythonList[T any](items []T, spell func(T) string) string {
	return "[" + joined(items, spell) + "]"
}

func joined[T any](items []T, spell func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = spell(item)
	}
	return strings.Join(texts, ", ")
}
