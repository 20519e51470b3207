package native

import (
	"errors"
	"os"

	"github.com/ebitengine/purego"
)

func newAnonymousFile() (*os.File, error) {
	file, err := os.CreateTemp("", "autotune-")
	if err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// Load links the shared library in code into this process.
func Load(code []byte) (*Library, error) {
	file, err := os.CreateTemp("", "autotune-*.so")
	if err != nil {
		return nil, err
	}
	defer os.Remove(file.Name())
	if _, err := file.Write(code); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	handle, err := purego.Dlopen(file.Name(), purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Library{handle, file}, nil
}
