package native

import (
	"fmt"
	"math"
	"os"
	"strings"
)

// AvailableMemory is the bytes that the machine can still give. Only Linux tells; elsewhere there is no end to them.
func AvailableMemory() (bytes int64) {
	info, _ := os.ReadFile("/proc/meminfo")
	for _, field := range []string{"MemAvailable:", "SwapFree:"} {
		var kib int64
		_, rest, _ := strings.Cut(string(info), field)
		if _, err := fmt.Sscan(rest, &kib); err != nil {
			return math.MaxInt64
		}
		bytes += kib << 10
	}
	return bytes
}

// MemoryIsShort reports whether the system might end even a modest process for want of memory.
func MemoryIsShort() bool { return AvailableMemory() < 512<<20 }
