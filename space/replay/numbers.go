package replay

import (
	"fmt"
	"regexp"
	"strings"
)

// A notation is a way of writing numbers.
type notation struct {
	pattern *regexp.Regexp
	plain   *strings.Replacer
}

func newNotation(decimal, thousands string) notation {
	group := `[` + thousands + ` '’\x{a0}\x{202f}]`
	return notation{
		regexp.MustCompile(`^[-+]?(?:\d*|[1-9]\d{0,2}(?:` + group + `\d{3})+)(?:[` + decimal + `]\d+)?(?:[eE][-+]?\d+)?$`),
		strings.NewReplacer(decimal, ".", thousands, "", " ", "", "'", "", "’", "", "\u00a0", "", "\u202f", ""),
	}
}

var decimalPoint, decimalComma = newNotation(".", ","), newNotation(",", ".")

func isPlainInteger(cell string) bool { return strings.Trim(cell, "0123456789") == "" }

// normaliseNumbers rewrites every number with a decimal point and no grouping. A cell such as 1,024
// could be either, so the whole table decides: one cell such as 0,5 or 12.75 settles it.
func (t *table) normaliseNumbers() error {
	var point, comma string // the first cell that can only be read that way
	anyComma := false
	for _, r := range t.rows {
		for _, cell := range r.cells {
			if isPlainInteger(cell) {
				continue
			}
			asPoint, asComma := decimalPoint.pattern.MatchString(cell), decimalComma.pattern.MatchString(cell)
			switch {
			case asPoint && asComma:
				anyComma = anyComma || strings.Contains(cell, ",")
			case asPoint && point == "":
				point = fmt.Sprintf("%s on line %d", cell, r.line)
			case asComma && comma == "":
				comma = fmt.Sprintf("%s on line %d", cell, r.line)
			}
		}
	}
	if point != "" && comma != "" {
		return fmt.Errorf("%s has a decimal point but %s has a decimal comma: use one throughout", point, comma)
	}
	chosen := decimalPoint
	if comma != "" || point == "" && anyComma && t.semicolons {
		chosen = decimalComma
	}
	for _, r := range t.rows {
		for i, cell := range r.cells {
			if !isPlainInteger(cell) && chosen.pattern.MatchString(cell) {
				r.cells[i] = chosen.plain.Replace(cell)
			}
		}
	}
	return nil
}
