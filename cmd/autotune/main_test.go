package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jmoiron/sqlx"

	"github.com/autotune/autotune/internal/testenv"
)

// TestMain makes the test binary the real program when the tests start it again.
func TestMain(m *testing.M) {
	if os.Getenv("AUTOTUNE_TEST_AS_MAIN") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// user runs the program in a folder of their own, on a machine without a GPU unless the test provides one.
type user struct {
	t   *testing.T
	dir string
	env []string
}

func newUser(t *testing.T) *user {
	testenv.CC(t)
	testenv.Isolate(t)
	t.Setenv("AUTOTUNE_CUDA_DRIVER", filepath.Join(t.TempDir(), "no-driver.so"))
	return &user{t: t, dir: t.TempDir()}
}

func (u *user) path(name string) string { return filepath.Join(u.dir, name) }

func (u *user) write(name, text string) { must(u.t, os.WriteFile(u.path(name), []byte(text), 0o666)) }

func (u *user) read(name string) string {
	u.t.Helper()
	content, err := os.ReadFile(u.path(name))
	must(u.t, err)
	return string(content)
}

func (u *user) command(line string) *exec.Cmd {
	self, err := os.Executable()
	must(u.t, err)
	cmd := exec.Command(self, strings.Fields(line)...)
	cmd.Dir, cmd.Env = u.dir, append(append(os.Environ(), "AUTOTUNE_TEST_AS_MAIN=1"), u.env...)
	return cmd
}

func (u *user) try(line string) (stdout, stderr string, status int) {
	var out, errs bytes.Buffer
	cmd := u.command(line)
	cmd.Stdout, cmd.Stderr = &out, &errs
	_ = cmd.Run()
	return out.String(), errs.String(), cmd.ProcessState.ExitCode()
}

// run expects success, and each of wants on standard output.
func (u *user) run(line string, wants ...string) string {
	u.t.Helper()
	stdout, stderr, status := u.try(line)
	if status != 0 || strings.ContainsAny(stderr, "\r\x1b") {
		u.t.Fatalf("%s: status %d\n%s%q", line, status, stdout, stderr)
	}
	for _, want := range wants {
		if !strings.Contains(stdout, want) {
			u.t.Errorf("%s: the output lacks %q:\n%s", line, want, stdout)
		}
	}
	return stdout
}

func (u *user) decode(line string, into any) {
	u.t.Helper()
	must(u.t, json.Unmarshal([]byte(u.run(line+" --json")), into))
}

func (u *user) ask(query string) (answer string) {
	u.t.Helper()
	db, err := sqlx.Open("sqlite", u.path("results/autotune.db"))
	must(u.t, err)
	defer db.Close()
	must(u.t, db.Get(&answer, query))
	return answer
}
