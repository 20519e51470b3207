// Package spreadsheet keeps users' text from being evaluated by the programs that open CSV files.
package spreadsheet

import "strings"

// LooksLikeFormula reports whether a cell needs an apostrophe before it to be read back as the same text.
func LooksLikeFormula(cell string) bool {
	return strings.IndexAny(strings.TrimLeft(cell, " \t\r\n"), "=+-@'") == 0
}

// Text puts an apostrophe before what a spreadsheet would evaluate.
func Text(cell string) string {
	if LooksLikeFormula(cell) {
		return "'" + cell
	}
	return cell
}
