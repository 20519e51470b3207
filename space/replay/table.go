package replay

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/autotune/autotune/internal/spreadsheet"
)

// A table is the data of a spreadsheet, without the titles, notes and empty rows around it.
type table struct {
	header     []string
	rows       []row
	time       int     // the column
	seconds    float64 // per unit of that column
	semicolons bool
}

type row struct {
	line  int
	cells []string
}

var timeHeading = regexp.MustCompile(`^(?:(?:kernel|run|execution|median|mean)[ _-]?)?(?:time|duration)(?:[ _/(\[-]+(?:in )?([a-zµμ]+)[)\]]?)?$`)

// readTable takes as the header the first row that, under some separator, has a time column and another.
func readTable(data []byte) (*table, error) {
	data = bytes.ReplaceAll(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	for _, separator := range ",;\t|" {
		reader := csv.NewReader(bytes.NewReader(data))
		reader.Comma, reader.FieldsPerRecord, reader.LazyQuotes = separator, -1, true
		reader.TrimLeadingSpace = separator != '\t'
		t := &table{semicolons: separator == ';'}
		if t.findHeader(reader) {
			return t, t.readRows(reader, bytes.HasSuffix(data, []byte("\n")))
		}
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(data), []byte("\n"))
	return nil, fmt.Errorf("no column is named time_ms (or time, time_us, time_s): the header should name the knobs and then the time, but the file begins %.80q", first)
}

func (t *table) findHeader(reader *csv.Reader) bool {
	const titleRows = 50
	for range titleRows {
		cells, err := readCells(reader)
		if err != nil {
			return false
		}
		for column, cell := range cells {
			match := timeHeading.FindStringSubmatch(strings.ToLower(cell))
			if match != nil && timeUnits[match[1]] > 0 && filled(cells) > 1 {
				t.header, t.time, t.seconds = cells, column, timeUnits[match[1]]
				return true
			}
		}
	}
	return false
}

func (t *table) readRows(reader *csv.Reader, endsInNewline bool) error {
	lastWidth := len(t.header)
	for {
		cells, err := readCells(reader)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if filled(cells) == 0 || strings.HasPrefix(cells[0], "#") || slices.Equal(cells, t.header) {
			continue
		}
		if seconds := t.unitIn(cells); seconds > 0 && len(t.rows) == 0 {
			t.seconds = seconds
			continue
		}
		line, _ := reader.FieldPos(0)
		if len(cells) > len(t.header) && filled(cells[len(t.header):]) > 0 {
			return fmt.Errorf("line %d has %d cells but the header has %d: quote any cell that holds the separator", line, len(cells), len(t.header))
		}
		lastWidth = len(cells)
		t.rows = append(t.rows, row{line, append(cells, make([]string, max(0, len(t.header)-len(cells)))...)})
	}
	if lastWidth < len(t.header) && !endsInNewline {
		return fmt.Errorf("line %d stops after %d of %d cells: if the file was cut short, copy it again", t.rows[len(t.rows)-1].line, lastWidth, len(t.header))
	}
	return nil
}

// unitIn gives the seconds per unit if the row is one of units, such as "-,-,(ms)", and otherwise 0.
func (t *table) unitIn(cells []string) float64 {
	if t.time >= len(cells) || cells[t.time] == "" {
		return 0
	}
	return timeUnits[strings.ToLower(strings.Trim(cells[t.time], "()[]"))]
}

func readCells(reader *csv.Reader) ([]string, error) {
	cells, err := reader.Read()
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); strings.HasPrefix(cells[i], "'") && spreadsheet.LooksLikeFormula(cells[i][1:]) {
			cells[i] = cells[i][1:]
		}
	}
	return cells, err
}

func filled(cells []string) int {
	n := 0
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
