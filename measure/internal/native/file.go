package native

import (
	"errors"
	"os"

	"github.com/ebitengine/purego"
)

// AnonymousFile returns a file that holds data and has no name, so nothing is left
// of it however the process ends.
func AnonymousFile(data []byte) (*os.File, error) {
	file, err := newAnonymousFile()
	if err != nil {
		return nil, err
	}
	if _, err := file.WriteAt(data, 0); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Library is a shared library that was loaded from memory.
type Library struct {
	Handle uintptr
	file   *os.File
}

// Close unloads the library.
func (l *Library) Close() error {
	return errors.Join(purego.Dlclose(l.Handle), l.file.Close())
}
