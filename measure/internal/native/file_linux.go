package native

import (
	"errors"
	"fmt"
	"os"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

func newAnonymousFile() (*os.File, error) {
	fd, err := unix.MemfdCreate("autotune", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	return os.NewFile(uintptr(fd), "autotune"), nil
}

// Load links the shared library in code into this process.
func Load(code []byte) (*Library, error) {
	file, err := AnonymousFile(code)
	if err != nil {
		return nil, err
	}
	// The loader tells libraries apart by path, so the descriptor stays taken until Close.
	path := fmt.Sprintf("/proc/self/fd/%d", file.Fd())
	if isLoaded(path) { // an earlier library, which could not be unloaded, still has the name
		defer file.Close()
		return Load(code)
	}
	handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	// The threads of an OpenMP runtime outlive the library that brought it in.
	for _, runtime := range []string{"libgomp.so.1", "libomp.so.5", "libomp.so"} {
		isLoaded(runtime)
	}
	return &Library{handle, file}, nil
}

// isLoaded also keeps a library that is there from ever being unloaded.
func isLoaded(name string) bool {
	const noLoad = 4 // RTLD_NOLOAD
	handle, _ := purego.Dlopen(name, purego.RTLD_NOW|noLoad)
	return handle != 0
}
