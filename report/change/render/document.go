package render

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxCodeLines keeps a diff within what a pull request's comment can hold.
const maxCodeLines = 120

// document is plain text or Markdown. Whatever it is given stays text.
type document struct {
	strings.Builder
	markdown bool
}

var (
	markup    = regexp.MustCompile("[\\\\`*_{}\\[\\]<>|~#&!$@]")
	backticks = regexp.MustCompile("`{3,}")
	command   = regexp.MustCompile("`(autotune|git) [\\w -]*`")
	listStart = regexp.MustCompile(`^(\d*)([-+=.)])`)
)

// printable keeps a terminal from obeying the text.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\t' {
			return ' '
		}
		return r
	}, text)
}

// inline gives one line. Our own commands stay code in Markdown.
func (d *document) inline(text string) string {
	if text = printable(text); !d.markdown {
		return text
	}
	var escaped strings.Builder
	for {
		span := command.FindStringIndex(text)
		if span == nil {
			return escaped.String() + markup.ReplaceAllString(text, `\$0`)
		}
		escaped.WriteString(markup.ReplaceAllString(text[:span[0]], `\$0`) + text[span[0]:span[1]])
		text = text[span[1]:]
	}
}

func (d *document) gap() {
	if d.Len() > 0 {
		d.WriteString("\n")
	}
}

func (d *document) heading(format string, args ...any) {
	if d.gap(); d.markdown {
		d.WriteString("### ")
	}
	d.WriteString(d.inline(fmt.Sprintf(format, args...)) + "\n")
}

// item gives a line that cannot open a list of its own.
func (d *document) item(text string) string {
	if text = d.inline(strings.TrimSpace(text)); d.markdown {
		return listStart.ReplaceAllString(text, `$1\$2`)
	}
	return text
}

func (d *document) paragraph(format string, args ...any) {
	d.gap()
	d.WriteString(d.item(fmt.Sprintf(format, args...)) + "\n")
}

func (d *document) list(items []string) {
	if len(items) > 0 {
		d.gap()
	}
	for _, item := range items {
		d.WriteString("- " + d.item(item) + "\n")
	}
}

// table takes its header as the first row.
func (d *document) table(rows [][]string) {
	d.gap()
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			row[i] = d.inline(cell)
			widths[i] = max(widths[i], utf8.RuneCountInString(row[i]))
		}
	}
	for r, row := range rows {
		if d.markdown {
			d.WriteString("| " + strings.Join(row, " | ") + " |\n")
			if r == 0 {
				d.WriteString(strings.Repeat("|---", len(row)) + "|\n")
			}
			continue
		}
		var line string
		for i, cell := range row {
			line += fmt.Sprintf("%-*s", widths[i]+2, cell)
		}
		d.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// diff is folded in Markdown. The title must be our own text.
func (d *document) diff(title, text string) {
	if text == "" {
		return
	}
	lines := strings.Split(strings.TrimSuffix(text, "\n"), "\n")
	if more := len(lines) - maxCodeLines; more > 0 {
		lines = append(lines[:maxCodeLines], fmt.Sprintf("... and %d more lines, which --json has", more))
	}
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	d.gap()
	if text = strings.Join(lines, "\n"); !d.markdown {
		d.WriteString(title + "\n" + text + "\n")
		return
	}
	fence := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		fence = max(fence, run+"`")
	}
	fmt.Fprintf(d, "<details><summary>%s</summary>\n\n%sdiff\n%s\n%[2]s\n\n</details>\n", title, fence, text)
}
