package arena

import (
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// makeResident can only hint. The checks that come before timing take the page faults.
func makeResident(data []byte, _ bool) { _ = unix.Madvise(data, unix.MADV_WILLNEED) }

// discard leaves the pages to be dropped when the file is closed.
func discard(*os.File, Extent) {}

func physicalMemory() int64 {
	size, err := unix.SysctlUint64("hw.memsize")
	if err != nil {
		return math.MaxInt64 / 2
	}
	return int64(size)
}
