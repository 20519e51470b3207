package kernels_test

import (
	"log"
	"os"
	"testing"
)

// TestMain keeps the examples from waiting for other tuners and for a quiet machine.
func TestMain(m *testing.M) {
	locks, err := os.MkdirTemp("", "locks")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(locks)
	os.Setenv("AUTOTUNE_LOCK_DIR", locks)
	os.Setenv("AUTOTUNE_PATIENCE", "off")
	m.Run()
}
