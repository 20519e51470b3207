package cpu

import (
	"cmp"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// Model returns the processor's name, and details that tell apart models of one name.
func Model() (name, details string) {
	name, _ = unix.Sysctl("machdep.cpu.brand_string")
	return cmp.Or(name, runtime.GOARCH+" processor"), fmt.Sprint(runtime.NumCPU())
}
