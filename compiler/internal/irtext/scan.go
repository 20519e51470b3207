package irtext

import (
	"fmt"
	"strconv"
	"strings"
)

// Error is a fault in the text, at a line and column that count from 1.
type Error struct {
	Line, Column int
	Message      string
}

func (e *Error) Error() string { return fmt.Sprintf("%d:%d: %s", e.Line, e.Column, e.Message) }

type tokenKind uint8

const (
	endToken tokenKind = iota
	nameToken
	numberToken
	stringToken
	signToken
)

type token struct {
	kind         tokenKind
	text         string
	line, column int
}

func (t token) String() string {
	switch {
	case t.kind == endToken:
		return "the end of the text"
	case t.text == ";":
		return "the end of the statement"
	}
	return strconv.Quote(t.text)
}

// fail abandons the parse; Parse turns the panic into its error.
func (t token) fail(format string, args ...any) {
	panic(&Error{t.line, t.column, fmt.Sprintf(format, args...)})
}

// endsLine reports whether a newline after t ends the statement.
func (t token) endsLine() bool { return t.kind != signToken || strings.Contains(")]}", t.text) }

var signs = strings.Fields(":+ += -= *= == != <= >= && || // + - * / % & | ! ~ < > = ? : ; , ' ( ) [ ] { }")

func scan(text string) []token {
	var tokens []token
	brackets := 0
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		rest := strings.TrimLeft(line, " \t\r")
		for rest != "" && rest[0] != '#' {
			t := scanToken(rest, token{line: i + 1, column: len(line) - len(rest) + 1})
			switch t.text {
			case "(", "[":
				brackets++
			case ")", "]":
				brackets--
			}
			tokens = append(tokens, t)
			rest = strings.TrimLeft(rest[len(t.text):], " \t\r")
		}
		if brackets == 0 && len(tokens) > 0 && tokens[len(tokens)-1].endsLine() {
			tokens = append(tokens, token{signToken, ";", i + 1, len(line) + 1})
		}
	}
	return append(tokens, token{line: len(lines), column: len(lines[len(lines)-1]) + 1})
}

// scanToken fills in t with the token that text starts with.
func scanToken(text string, t token) token {
	switch c := text[0]; {
	case startsName(c):
		t.kind, t.text = nameToken, text[:wordLength(text)]
	case isDigit(c):
		n := wordLength(text)
		if text[n-1] == 'e' && n < len(text) && (text[n] == '+' || text[n] == '-') {
			n += 1 + wordLength(text[n+1:])
		}
		t.kind, t.text = numberToken, text[:n]
	case c == '"':
		quoted, err := strconv.QuotedPrefix(text)
		if err != nil {
			t.fail("this string is malformed or has no closing quote")
		}
		t.kind, t.text = stringToken, quoted
	default:
		for _, sign := range signs {
			if strings.HasPrefix(text, sign) {
				t.kind, t.text = signToken, sign
				return t
			}
		}
		t.fail("unexpected character %q", []rune(text)[0])
	}
	return t
}

func wordLength(text string) int {
	n := 0
	for n < len(text) && continuesName(text[n]) {
		n++
	}
	return n
}
