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
	handle, err := purego.Dlopen(fmt.Sprintf("/proc/self/fd/%d", file.Fd()), purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return &Library{handle, file}, nil
}
