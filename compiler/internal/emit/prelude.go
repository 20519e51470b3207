package emit

import (
	"embed"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

// The prelude is a list of templates, each under a heading such as
//
//	//: min,max float vector avx2,avx512
//
// The first word lists the operations that the template defines; "type" defines the
// type itself. The others are conditions on the type and the target, and a comma
// means "or". The first template that fits is used, so special cases come first.
// The helper op_V, or op_A_V if a second type is involved, expands these:
//
//	$op    the operation             $self  the helper's whole name
//	$V     its type, as f32x8        $A     the second type
//	$T     the element, as f32       $N     the lanes, and $x their suffix, as x8
//	$D     twice the lanes           $+1    the lanes plus one, and so on
//	$I $U  signed and unsigned integers of the same layout
//	$H     the type of half the lanes  $W     the same bytes as 64-bit words
//	$M     the mask of a masked access  $G     the second type with half the lanes
//	$B     the bytes in all, and $bits those of one lane in bits
//	$S $P  x86's suffixes for such integers and floats; $L is Arm's for the lanes
//	$least $most   the ends of an integer's range
//	$libm(op)      the C library's function
//	$<text>        the text once for each lane, with # for its number
//
// A helper that a template names is defined before it.
//
//go:embed prelude
var preludeFiles embed.FS

const typePattern = `(b?f16|[fiu](?:32|64)|[iu](?:8|16))(?:x([0-9]+))?`

var (
	// word leaves out what follows a digit or a dot, as in 1e5f or cvt.f32.
	word       = regexp.MustCompile(`[.\w]+`)
	helperName = regexp.MustCompile(`^(?:([a-z]+)_)?(?:(` + typePattern + `)_)?(` + typePattern + `)$`)
	variable   = regexp.MustCompile(`\$(libm\(\w+\)|self|least|most|bits|op|[A-Zx]|\+[1-5])`)
	eachLane   = regexp.MustCompile(`\$<([^>]*)>`)
)

type template struct {
	ops        []string
	conditions [][]string
	text       string
}

var templates = sync.OnceValue(func() (all []template) {
	files, _ := preludeFiles.ReadDir("prelude") // embedded, so it cannot fail
	for _, file := range files {
		text, _ := preludeFiles.ReadFile("prelude/" + file.Name())
		for _, section := range strings.Split(string(text), "\n//: ")[1:] {
			heading, body, _ := strings.Cut(section, "\n")
			var lists [][]string
			for _, field := range strings.Fields(heading) {
				lists = append(lists, strings.Split(field, ","))
			}
			all = append(all, template{lists[0], lists[1:], strings.TrimSpace(body)})
		}
	}
	return all
})

// helper is an expanded template.
type helper struct {
	text  string
	needs []string
}

// prelude defines the helpers that kernels names, and those that they need: types first.
func (t *target) prelude(kernels string) (string, error) {
	var types, functions strings.Builder
	defined := map[string]bool{}
	var define func(names []string) error
	define = func(names []string) error {
		for _, name := range names {
			if defined[name] {
				continue
			}
			defined[name] = true
			h, err := t.helper(name)
			if err == nil {
				err = define(h.needs)
			}
			switch {
			case err != nil:
				return err
			case strings.Contains(name, "_"):
				functions.WriteString("\n" + h.text + "\n")
			default:
				types.WriteString(h.text + "\n")
			}
		}
		return nil
	}
	err := define(mentioned(kernels))
	if functions.Len() > 0 {
		types.WriteString("#define INLINE " + t.inline + "\n")
	}
	return "\n" + types.String() + functions.String(), err
}

// mentioned lists the helpers and types that text names.
func mentioned(text string) (names []string) {
	seen := map[string]bool{}
	for w := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '.' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		// Most words are ruled out without the pattern: a helper's last part starts with a letter and has a digit.
		last := w[strings.LastIndexByte(w, '_')+1:]
		if len(last) < 2 || last[0] < 'a' || !strings.ContainsAny(last, "1368") {
			continue
		}
		if !seen[w] && helperName.MatchString(w) {
			names = append(names, w)
		}
		seen[w] = true
	}
	return names
}

func (t *target) helper(name string) (helper, error) {
	if h, ok := t.helpers.Load(name); ok {
		return h.(helper), nil
	}
	i := t.instance(name)
	for _, candidate := range templates() {
		if i.fits(candidate) {
			text := i.expand(candidate.text)
			h := helper{text, mentioned(text)}
			t.helpers.Store(name, h)
			return h, nil
		}
	}
	return helper{}, fmt.Errorf("cannot print %s for %s: the operation is not defined on that type", name, t.arch)
}

// instance is a helper's name, taken apart into what templates ask for.
type instance struct {
	target *target
	lanes  int
	tags   map[string]bool
	values map[string]string
}

func (t *target) instance(name string) instance {
	parts := helperName.FindStringSubmatch(name)
	op, other, otherElem, elem := parts[1], parts[2], parts[3], parts[6]
	if op == "" {
		op = "type"
	}
	lanes, _ := strconv.Atoi(parts[7])
	lanes = max(lanes, 1)
	bits, _ := strconv.Atoi(strings.TrimLeft(elem, "bfiu"))
	x, bytes := laneSuffix(lanes), bits*lanes/8
	kind := map[byte]string{'b': "float", 'f': "float", 'i': "int signed", 'u': "int"}[elem[0]]
	size := "vector"
	switch {
	case lanes == 1:
		size = "scalar"
	case bytes > t.registerBytes:
		size = "vector wide"
	case bytes >= 16:
		size = "vector native"
	}
	least, most := "0", "255"
	if elem[0] == 'i' {
		most = strconv.FormatUint(1<<(bits-1)-1, 10)
		least = "(-" + most + " - 1)"
	}
	return instance{
		target: t, lanes: lanes,
		tags: set(fmt.Sprintf("%s %s %s %s %dbit %dB from:%s", elem, x, kind, size, bits, bytes, otherElem)),
		values: map[string]string{
			"op": op, "self": name, "V": elem + x, "A": other, "T": elem, "N": strconv.Itoa(lanes), "x": x, "D": strconv.Itoa(2 * lanes),
			"I": fmt.Sprint("i", bits, x), "U": fmt.Sprint("u", bits, x), "M": fmt.Sprint("i", max(bits, 32), x),
			"G": otherElem + laneSuffix(lanes/2), "W": "u64" + laneSuffix(bytes/8), "H": elem + laneSuffix(lanes/2), "B": strconv.Itoa(bytes), "bits": strconv.Itoa(bits), "least": least, "most": most,
			"S": map[int]string{8: "b", 16: "w", 32: "d", 64: "q"}[bits], "P": map[int]string{32: "ps", 64: "pd"}[bits],
			"L": map[int]string{32: "4s", 64: "2d"}[bits],
		},
	}
}

func (i instance) fits(t template) bool {
	holds := func(tag string) bool { return i.tags[tag] || i.target.tags[tag] }
	fails := func(options []string) bool { return !slices.ContainsFunc(options, holds) }
	return slices.Contains(t.ops, i.values["op"]) && !slices.ContainsFunc(t.conditions, fails)
}

func (i instance) expand(text string) string {
	text = eachLane.ReplaceAllStringFunc(text, func(match string) string {
		copies := make([]string, i.lanes)
		for lane := range copies {
			copies[lane] = strings.ReplaceAll(match[2:len(match)-1], "#", strconv.Itoa(lane))
		}
		return strings.Join(copies, ", ")
	})
	text = strings.ReplaceAll(text, "($op)", "("+i.values["op"]+")")
	text = variable.ReplaceAllStringFunc(text, func(match string) string {
		if op, ok := strings.CutPrefix(match, "$libm("); ok {
			return i.target.libm(strings.TrimSuffix(op, ")"), i.values["T"])
		}
		if more, err := strconv.Atoi(match[1:]); err == nil {
			return strconv.Itoa(i.lanes + more)
		}
		return i.values[match[1:]]
	})
	return word.ReplaceAllStringFunc(text, spell)
}

// spell gives a type that C has a name for that name.
func spell(tag string) string {
	switch tag {
	case "f32":
		return "float"
	case "f64":
		return "double"
	case "i32":
		return "int"
	}
	return tag
}

func laneSuffix(lanes int) string {
	if lanes <= 1 {
		return ""
	}
	return "x" + strconv.Itoa(lanes)
}
