// Package jsonfile decodes users' JSON with errors that name the place.
package jsonfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// Decode is json.Unmarshal with a line and column in its errors.
func Decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		if syntax.Offset >= int64(len(data)) {
			return fmt.Errorf("%s: the JSON ends early or badly; if the file was cut short, copy it again", place(data, syntax.Offset))
		}
		return fmt.Errorf("%s: this is not JSON: %w", place(data, syntax.Offset), err)
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The field's path also has the names of embedded Go types, which the file does not.
		field := mismatch.Field[strings.LastIndexByte(mismatch.Field, '.')+1:]
		return fmt.Errorf("%s: %q cannot be a JSON %s", place(data, mismatch.Offset), field, mismatch.Value)
	}
	return err
}

func place(data []byte, offset int64) string {
	before := data[:min(offset, int64(len(data)))]
	return fmt.Sprintf("line %d, column %d", bytes.Count(before, []byte("\n"))+1, len(before)-bytes.LastIndexByte(before, '\n')-1)
}
