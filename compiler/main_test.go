package compiler

import (
	"flag"
	"runtime/debug"
	"testing"
)

// TestMain trades memory for time: lowering keeps little alive, so it would collect very often. Benchmarks keep the usual setting.
func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() == "" {
		debug.SetGCPercent(1000)
		debug.SetMemoryLimit(1 << 30)
	}
	m.Run()
}
