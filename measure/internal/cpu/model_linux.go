package cpu

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strings"
)

// Model returns the processor's name, and details that tell apart models of one name.
func Model() (name, details string) {
	text, _ := os.ReadFile("/proc/cpuinfo")
	fields, processors := map[string]string{}, 0
	for line := range strings.Lines(string(text)) {
		key, value, _ := strings.Cut(line, ":")
		if key = strings.TrimSpace(key); key == "processor" {
			processors++
		}
		fields[key] = cmp.Or(fields[key], strings.TrimSpace(value))
	}
	details = fmt.Sprint(processors)
	for _, key := range []string{"cpu family", "model", "stepping", "cache size", "CPU implementer", "CPU part"} {
		details += "/" + fields[key]
	}
	return cmp.Or(fields["model name"], strings.TrimSpace(runtime.GOARCH+" processor "+fields["CPU part"])), details
}
