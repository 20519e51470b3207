// Package native loads shared libraries and binds their functions, without cgo.
package native

import (
	"fmt"
	"reflect"

	"github.com/ebitengine/purego"
)

// Bind points every func field of *functions that has a `c` tag at the symbol which the tag names.
func Bind(functions any, library uintptr) error {
	table := reflect.ValueOf(functions).Elem()
	for i := range table.NumField() {
		name, tagged := table.Type().Field(i).Tag.Lookup("c")
		if !tagged {
			continue
		}
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return fmt.Errorf("the library has no %s", name)
		}
		purego.RegisterFunc(table.Field(i).Addr().Interface(), address)
	}
	return nil
}

// CString returns a copy of text that ends in a zero byte.
func CString(text string) *byte { return &append([]byte(text), 0)[0] }
