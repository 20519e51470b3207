package testenv

import (
	"cmp"
	"os"
	"testing"
)

// Python returns the interpreter in $AUTOTUNE_TEST_PYTHON, which has PyTorch and a C++ compiler beside it.
func Python(t testing.TB) string {
	t.Helper()
	path := os.Getenv("AUTOTUNE_TEST_PYTHON")
	if path == "" {
		Missing(t, "AUTOTUNE_TEST_PYTHON does not name a Python with PyTorch")
	}
	return Tool(t, path)
}

// NVCC returns the path of the CUDA compiler: $NVCC, or the one on the path.
func NVCC(t testing.TB) string {
	t.Helper()
	return Tool(t, cmp.Or(os.Getenv("NVCC"), "nvcc"))
}
