package irtext

import (
	"strconv"
	"strings"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
)

// How tightly the operators bind.
const (
	selectLevel = iota
	orLevel
	andLevel
	compareLevel
	sumLevel
	productLevel
	unaryLevel
	operandLevel
)

type operator struct {
	text  string
	level int
}

var operators = map[ir.Op]operator{
	ir.Or: {"||", orLevel}, ir.And: {"&&", andLevel},
	ir.Eq: {"==", compareLevel}, ir.Ne: {"!=", compareLevel}, ir.Lt: {"<", compareLevel}, ir.Le: {"<=", compareLevel},
	ir.Add: {"+", sumLevel}, ir.Sub: {"-", sumLevel},
	ir.Mul: {"*", productLevel}, ir.Div: {"/", productLevel}, ir.FloorDiv: {"//", productLevel}, ir.Mod: {"%", productLevel},
}

var functions = map[ir.Op]string{
	ir.Quot: "quot", ir.Rem: "rem", ir.Pow: "pow", ir.Min: "min", ir.Max: "max", ir.Neg: "neg", ir.Abs: "abs",
	ir.Floor: "floor", ir.Exp: "exp", ir.Decay: "decay", ir.Weight: "weight", ir.Log: "log", ir.Sqrt: "sqrt", ir.Rsqrt: "rsqrt", ir.Tanh: "tanh", ir.Erf: "erf",
	ir.Sigmoid: "sigmoid", ir.Gate: "gate", ir.Sin: "sin", ir.Cos: "cos", ir.RoundF16: "round_f16", ir.RoundBF16: "round_bf16",
	ir.Gap: "gap", ir.Pin: "pin", ir.Random: "random", ir.Splat: "splat", ir.Ramp: "ramp", ir.Pack: "pack", ir.Lane: "lane", ir.Permute: "permute",
	ir.Funnel: "funnel", ir.Pick: "pick", ir.Words: "words", ir.PairBF16: "pair_bf16", ir.DotBF16: "dot_bf16", ir.DotI16: "dot_i16", ir.DotBytes: "dot_bytes",
	ir.FoldAdd: "fold_add", ir.FoldMin: "fold_min", ir.FoldMax: "fold_max",
}

var loopWords = map[ir.LoopKind]string{
	ir.Serial: "for", ir.Unrolled: "unroll", ir.Vector: "vector", ir.BlockLoop: "block", ir.ThreadLoop: "thread", ir.LaneLoop: "lane",
}

var memoryWords = map[ir.Memory]string{
	ir.Auto: "alloc", ir.Global: "global", ir.Shared: "shared", ir.Private: "private", ir.Register: "register",
}

var foldWords = map[ir.Op]string{ir.Add: "add", ir.Min: "min", ir.Max: "max"}

// spelled finds the key that table spells as word.
func spelled[K comparable](table map[K]string, word string) (key K, ok bool) {
	for k, w := range table {
		if w == word {
			return k, true
		}
	}
	return key, false
}

// axisPrefix is the letter that the axes of a kind of loop start with, and that its head leaves out.
func axisPrefix(kind ir.LoopKind) string {
	if kind == ir.BlockLoop {
		return "b"
	}
	return "t"
}

func hardwareAxis(name string) (ir.Axis, bool) {
	for a := ir.BlockX; a <= ir.ThreadZ; a++ {
		if a.String() == name {
			return a, true
		}
	}
	return ir.NoAxis, false
}

// reserved reports whether name is a value that no definition can take.
func reserved(name string) bool {
	_, hardware := hardwareAxis(name)
	return hardware || name == "true" || name == "false" || name == "inf" || name == "nan"
}

// PrintType spells t, as in f32 or f32x8.
func PrintType(t ir.Type) string {
	if t.Lanes == 1 {
		return t.Elem.String()
	}
	return t.Elem.String() + "x" + strconv.Itoa(t.Lanes)
}

func parseType(word string) (ir.Type, bool) {
	if elem, ok := graph.ParseDType(word); ok {
		return ir.Type{Elem: elem, Lanes: 1}, true
	}
	x := strings.LastIndexByte(word, 'x')
	if x < 0 {
		return ir.Type{}, false
	}
	elem, ok := graph.ParseDType(word[:x])
	lanes, err := strconv.Atoi(word[x+1:])
	return ir.Type{Elem: elem, Lanes: lanes}, ok && err == nil && lanes >= 1 && lanes <= maxLanes
}

func isDigit(c byte) bool { return c >= '0' && c <= '9' }

func startsName(c byte) bool { return c == '_' || c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' }

func continuesName(c byte) bool { return startsName(c) || isDigit(c) || c == '.' }

// legalName is hint with whatever the scanner would not take as part of a name replaced.
func legalName(hint string) string {
	name := []byte(hint)
	for i, c := range name {
		if !continuesName(c) {
			name[i] = '_'
		}
	}
	if len(name) == 0 || !startsName(name[0]) {
		return "_" + string(name)
	}
	return string(name)
}

// label spells text that must survive as it is.
func label(text string) string {
	if legalName(text) == text {
		return text
	}
	return strconv.Quote(text)
}
