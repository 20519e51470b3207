package language

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.starlark.net/resolve"
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/internal/suggest"
)

const sliceAdvice = "tensors cannot be sliced; write x[1:, :] as compute([rows - 1, cols], lambda i, j: x[i + 1, j]), and add an axis with reshape"

// advice says what to write instead of Python that Starlark or this language lacks. A rule applies when
// Starlark's message and the line that it points to both match.
var advice = []struct{ message, line, text string }{
	{`'@'`, ``, "there is no @ operator; write matmul(a, b)"},
	{`got '?\*\*`, ``, "there is no ** operator; write power(x, 2)"},
	{`does not associate`, ``, "comparisons do not chain, and & binds tighter than they do; write (0 <= i) & (i < n)"},
	{`^got '[:,.]'`, `\w\[[^\]]*(:|\.\.\.)`, sliceAdvice},
	{`invalid slice operand tensor`, ``, sliceAdvice},
	{`index: got NoneType`, ``, "None cannot add an axis; use reshape, or keepdims=True"},
	{`(tensor|element) value does not support item assignment`, ``, "tensors cannot be assigned to; build a new one with compute or where, and update an input with output(name, value, alias=x)"},
	{`^got `, `^\s*(import|from)\s`, "there is no import; exp, matmul and the other functions are already defined"},
	{`^got `, `\sis\s`, "there is no `is`; write == or !="},
	{`^got `, `^\s*assert\s`, `there is no assert; write if not condition: fail("why")`},
	{`unexpected input character '[“”‘’]'`, ``, `this is a typographic quote; retype it as "`},
	{`unexpected input character '\\u00a0'`, ``, "this is a no-break space; retype it as a space"},
	{`unexpected input character '[−–—]'`, ``, "this is a typographic dash; retype it as -"},
	{`unexpected input character '\\x1b'`, ``, "this is a terminal's colour code; copy the text without colours"},
	{`^got indent`, ``, "this line is indented, but the one before does not end in a colon; remove the spaces"},
	{`^unindent does not match`, ``, "this line's indentation matches no line before it; indent with spaces alone, as a tab counts as 8"},
	{`^undefined: (np|numpy|torch|math)\b`, ``, "there are no modules; call exp, matmul and the other functions by their bare names"},
	{`^undefined: (sum|mean|var|transpose|reshape)\b`, ``, "this is a method of tensors, as in x.sum(axis=0); in index notation, use reduce_sum"},
	{`^undefined: (relu|clip|clamp)\b`, ``, "there is no such function; use maximum and minimum, as in maximum(x, 0)"},
	{`^undefined: ((b?float|u?int)\d+|[iu](16|32|64)\b)`, ``, "the types are f16, bf16, f32, f64, i8, u8, i32, i64 and boolean"},
	{`^undefined: (a(rc)?(sin|cos|tan2?))\b`, ``, "there are no inverse trigonometric functions; write a polynomial for the range that you need"},
	{`len: value of type tensor|got tensor, want (iterable|sequence)|tensor value is not iterable`, ``, "a tensor is not a list; x.shape has its extents, and compute visits its elements"},
	{`got element, want int|cannot convert element to`, ``, "this needs a plain integer; int(n) gives the value of a size, but an index can only pick from a tensor, or choose with where"},
}

// explain turns an error of Starlark's into one with a position and, where one is known, a fix.
func explain(err error, file File, predeclared starlark.StringDict) error {
	var (
		syntaxError  syntax.Error
		unresolved   resolve.ErrorList
		runtimeError *starlark.EvalError
		at           syntax.Position
		message      string
	)
	switch {
	case errors.As(err, &runtimeError):
		message = strings.TrimPrefix(runtimeError.Msg, "Starlark computation cancelled: ")
		for _, frame := range runtimeError.CallStack {
			if frame.Pos.Line > 0 {
				at = frame.Pos
			}
		}
	case errors.As(err, &syntaxError):
		at, message = syntaxError.Pos, syntaxError.Msg
	case errors.As(err, &unresolved):
		at, message = unresolved[0].Pos, unresolved[0].Msg
		if name, ok := strings.CutPrefix(message, "undefined: "); ok && !strings.Contains(name, " ") {
			message += suggest.Hint(name, slices.DeleteFunc(predeclared.Keys(), func(key string) bool { return key[0] == '$' }))
		}
	}
	if at.Line == 0 {
		return fmt.Errorf("%s: %w", file.Path, err)
	}
	lines := strings.Split(file.Text, "\n")
	line := lines[min(int(at.Line), len(lines))-1]
	for _, rule := range advice {
		if regexp.MustCompile(rule.message).MatchString(message) && regexp.MustCompile(rule.line).MatchString(line) {
			message = rule.text
			break
		}
	}
	return &graph.Error{Position: position(at), Err: errors.New(cmp.Or(recipeFor(message), message))}
}
