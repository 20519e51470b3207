package sandbox

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// capResources has the system end this process when it is out of processor time or, on Linux, address space.
func capResources() error {
	if err := lower(unix.RLIMIT_CORE, 0); err != nil {
		return err
	}
	if err := lower(unix.RLIMIT_CPU, uint64(maxCPUTime/time.Second)); err != nil {
		return err
	}
	// The Go runtime has reserved far more address space than it uses, so the cap counts from here.
	var pages uint64
	if status, err := os.ReadFile("/proc/self/statm"); err == nil {
		if _, err := fmt.Sscan(string(status), &pages); err != nil {
			return err
		}
		return lower(unix.RLIMIT_AS, pages*uint64(os.Getpagesize())+2*maxMemory)
	}
	return nil
}

func lower(resource int, to uint64) error {
	var limit unix.Rlimit
	if err := unix.Getrlimit(resource, &limit); err != nil {
		return err
	}
	to = min(to, limit.Cur)
	return unix.Setrlimit(resource, &unix.Rlimit{Cur: to, Max: to})
}
