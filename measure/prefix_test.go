package measure_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/measure"
	"github.com/autotune/autotune/workloads"
)

func TestWorkersRunUnderTheirPrefix(t *testing.T) {
	testenv.CC(t)
	testenv.Isolate(t)
	script := filepath.Join(t.TempDir(), "tool")
	if err := os.WriteFile(script, []byte(`echo "$2" >"$0.log"; "$@"`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AUTOTUNE_WORKER_PREFIX", "sh "+script)
	device := must(measure.Open(t.Context(), measure.Options{Device: "cpu"}))
	defer device.Close()
	g := must(workloads.Load(t.Context(), "saxpy", map[string]string{"n": "33"}))
	program := must(must(compiler.New(g, compiler.Options{Target: device.Info().Target})).Lower(nil))
	session := must(device.NewSession(t.Context(), g, measure.SessionOptions{}))
	defer session.Close()
	result := must(session.Verify(t.Context(), must(device.Build(t.Context(), program))))
	if role := strings.TrimSpace(string(must(os.ReadFile(script + ".log")))); result.Status != measure.StatusOK || role != "worker" {
		t.Errorf("the tool started %q, with the result %+v", role, result)
	}
}
