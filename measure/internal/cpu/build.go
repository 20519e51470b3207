package cpu

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/build"
)

//go:embed runtime/runtime.c
var runtimeSource string

// BuildRuntime returns the runtime as a shared library, from the user's cache
// folder if this compiler has built it before.
func BuildRuntime(ctx context.Context, arch, compilerVersion string) ([]byte, error) {
	path := ""
	if folder, err := os.UserCacheDir(); err == nil {
		key := sha256.Sum256([]byte(arch + compilerVersion + runtimeSource))
		path = filepath.Join(folder, "autotune", fmt.Sprintf("runtime-%x", key[:8]))
	}
	// The file starts with a checksum of the rest, so a torn write is only a miss.
	if cached, err := os.ReadFile(path); err == nil && len(cached) > sha256.Size {
		if sum := sha256.Sum256(cached[sha256.Size:]); bytes.HasPrefix(cached, sum[:]) {
			return cached[sha256.Size:], nil
		}
	}
	cc, err := build.NewCC(ctx, arch, []string{"-O2", "-std=gnu11", "-pthread"}, build.Limits{Time: time.Minute, MemoryBytes: 4 << 30})
	if err != nil {
		return nil, err
	}
	defer cc.Close()
	output, err := cc.Compile(ctx, runtimeSource)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if err != nil {
		return nil, &setup.Error{Problem: fmt.Sprintf("%s cannot build the CPU runtime (%v)", cc.Path, err), Fix: setup.CCFix}
	}
	if path != "" && os.MkdirAll(filepath.Dir(path), 0o700) == nil {
		sum := sha256.Sum256(output.Code)
		_ = os.WriteFile(path, append(sum[:], output.Code...), 0o600) // without a cache it is built each time
	}
	return output.Code, nil
}
