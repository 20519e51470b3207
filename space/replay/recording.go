// Package replay reads tuning results that were recorded elsewhere and scores searches on them.
//
// A recording lists the configurations of one kernel on one device with what each measured.
// Replaying it needs no device: the search sees the list of configurations and only those results
// that it asks for.
package replay

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/autotune/autotune/space"
)

// A Recording holds one result for each of its configurations. The time and compile_time are in
// seconds; the other metrics are as the file gave them, under their names in lower case.
type Recording struct {
	Name           string // the file's name without its extensions
	Kernel, Device string // if the file says
	Settings       string // its sizes and types, as in "n=64,dtype=f32", if the file says
	Knobs          []string
	Results        []space.Result
	Details        []Detail // one for each result, or none
}

// A Detail is what a file says of a result that a search has no use for.
type Detail struct {
	Failure string    // T4's word for it: compile, runtime, timeout, correctness or constraints; empty if not known
	Samples []float64 // in seconds
}

// Detail gives the detail of result i.
func (r *Recording) Detail(i int) Detail {
	if i < len(r.Details) {
		return r.Details[i]
	}
	return Detail{}
}

const compileTime = "compile_time"

func scaled(values []float64, factor float64) (products []float64) {
	for _, x := range values {
		products = append(products, x*factor)
	}
	return products
}

// Read reads a CSV file, a Kernel Tuner cache or T4 results, gzipped or not, going by the content.
// Where a configuration appears twice, its first success counts.
func Read(path string) (*Recording, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	r, err := parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r.Name = strings.TrimSuffix(filepath.Base(path), ".gz")
	r.Name = strings.TrimSuffix(r.Name, filepath.Ext(r.Name))
	return r, nil
}

func parse(data []byte) (*Recording, error) {
	data, err := plainText(data)
	if err != nil {
		return nil, err
	}
	read := readCSV
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("{")) {
		read = readJSON
	}
	r, err := read(data)
	if err != nil {
		return nil, err
	}
	if len(r.Results) == 0 {
		return nil, errors.New("the file holds no results")
	}
	r.dropRepeats()
	return r, nil
}

// plainText undoes gzip, byte-order marks and UTF-16.
func plainText(data []byte) ([]byte, error) {
	const largest = 2 << 30
	if bytes.HasPrefix(data, []byte("PK\x03\x04")) {
		return nil, errors.New("this is a workbook or a zip archive: save the sheet as CSV, or unpack it")
	}
	if bytes.HasPrefix(data, []byte{0x1f, 0x8b}) {
		unzipped, err := gzip.NewReader(bytes.NewReader(data))
		if err == nil {
			data, err = io.ReadAll(io.LimitReader(unzipped, largest))
		}
		if err != nil {
			return nil, fmt.Errorf("the gzip data is cut short or damaged (%w): copy the file again", err)
		}
		if len(data) == largest {
			return nil, errors.New("the file unpacks to 2 GiB or more: split it")
		}
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

func (r *Recording) dropRepeats() {
	index := make(map[string]int, len(r.Results))
	kept, details := r.Results[:0], make([]Detail, 0, len(r.Results))
	for n, result := range r.Results {
		key := result.Schedule.String()
		if i, repeated := index[key]; !repeated {
			index[key] = len(kept)
			kept, details = append(kept, result), append(details, r.Detail(n))
		} else if kept[i].Failed {
			kept[i], details[i] = result, r.Detail(n)
		}
	}
	r.Results, r.Details = kept, details
}

// timeUnits gives seconds per unit. Kernel Tuner's files, and so most others, mean milliseconds by none.
var timeUnits = map[string]float64{
	"": 1e-3, "ms": 1e-3, "msec": 1e-3, "milliseconds": 1e-3, "miliseconds": 1e-3,
	"s": 1, "sec": 1, "seconds": 1,
	"us": 1e-6, "µs": 1e-6, "μs": 1e-6, "usec": 1e-6, "microseconds": 1e-6,
	"ns": 1e-9, "nsec": 1e-9, "nanoseconds": 1e-9,
}
