package arena

import (
	"math"
	"os"

	"golang.org/x/sys/unix"
)

// makeResident asks for huge pages and takes the page faults now. Each piece of
// advice is only an optimization, which older kernels refuse.
func makeResident(data []byte, writable bool) {
	populate := unix.MADV_POPULATE_READ
	if writable {
		populate = unix.MADV_POPULATE_WRITE
	}
	if len(data)%hugePage == 0 {
		_ = unix.Madvise(data, unix.MADV_HUGEPAGE)
		// Most systems give shared memory no huge pages on a fault, but do when
		// asked to collapse a range that has a page in it.
		for start := 0; start < len(data); start += hugePage {
			_ = unix.Madvise(data[start:start+1], populate)
		}
		_ = unix.Madvise(data, unix.MADV_COLLAPSE)
	}
	_ = unix.Madvise(data, populate)
}

func discard(file *os.File, extent Extent) {
	_ = unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, extent.Offset, extent.Length)
}

func physicalMemory() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return math.MaxInt64 / 2
	}
	return int64(info.Totalram) * int64(info.Unit)
}
