package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/autotune/autotune/internal/testenv"
	"github.com/autotune/autotune/report"
)

// oddWorkload updates in place, gathers, draws random numbers, and has a size that no input tells.
const (
	oddName     = "9*\\\"$(x)'é??.star"
	oddWorkload = `n, k = size("n", 4), size("int", 2)
x, at = input("x */ ??/\\", f32, [n + 1]), input("lambda", i32, [n], range=(0, n + 1))
total = input("NULL", f32, [n])
output("total", total + compute([n], lambda i: x[at[i]]) * scalar("\"by\"", i32, 2), alias=total)
output("noise", rand([k]))`
)

func (u *user) execute(env []string, program string, args ...string) string {
	u.t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = u.dir, append(os.Environ(), env...)
	log, err := cmd.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s %s: %v\n%s", program, args, err, log)
	}
	return string(log)
}

func TestAnExportNeedsNoAutotune(t *testing.T) {
	u := userWithExamples(t)
	must(t, os.CopyFS(u.dir, os.DirFS("testdata/export")))
	u.write("sums.star", scaledSums)
	u.write(oddName, oddWorkload)
	u.run("tune sums.star gemm.json " + oddName + " --set rows=3,cols=2,problem_size_x=2 --trials 1")
	u.run("tune sums.star gemm.json --set rows=64,cols=40,problem_size_x=3 --trials 1")
	must(t, os.Remove(u.path(oddName)))
	u.run("export --out kernels --name my", "my.h")
	if log := u.execute([]string{"CFLAGS=-O1 -Wall -Wextra"}, "sh", "kernels/build.sh"); log != "" {
		t.Errorf("the build is not quiet:\n%s", log)
	}
	link := []string{"-Wall", "-Wextra", "-Werror", "-pedantic", "-Ikernels", "kernels/build/libmy.a", "-lm", "-pthread", "-o"}
	u.execute(nil, testenv.CC(t), slices.Concat([]string{"-std=c99", "caller.c"}, link, []string{"c"})...)

	for name, check := range map[string]func(*user){
		"the config meets its schema": expectSchema,
		"an unchanged generator gives no warning": func(u *user) {
			if _, stderr, status := u.try("compile sums.star --set rows=3 --config kernels"); status != 0 || stderr != "" {
				u.t.Errorf("status %d: %s", status, stderr)
			}
			u.refused("compile gemm.json --set problem_size_x=5 --config kernels", "right only where it was tuned")
		},
		"C": func(u *user) { u.execute(nil, "./c", "tuned") },
		"C on an older processor": func(u *user) {
			if config, _ := report.ReadConfig(u.path("kernels")); runtime.GOARCH != "amd64" || config.Kernels[0].Target == "cpu:sse2" {
				u.t.Skip("the kernels need no AVX")
			}
			u.execute(nil, testenv.Tool(u.t, "qemu-x86_64"), "-cpu", "Nehalem", "./c", "general")
		},
		"C++ with threads": func(u *user) {
			u.execute(nil, testenv.CXX(u.t), slices.Concat([]string{"caller.cpp"}, link, []string{"cxx"})...)
			u.execute(nil, "./cxx")
		},
		"PyTorch": func(u *user) {
			u.execute([]string{"PYTHONPATH=kernels", "CC=absent"}, testenv.Python(u.t), "caller.py")
		},
	} {
		t.Run(name, func(t *testing.T) { check(&user{t: t, dir: u.dir}) })
	}
}

func expectSchema(u *user) {
	schema, err := jsonschema.NewCompiler().Compile(u.path("kernels/schedules.schema.json"))
	must(u.t, err)
	validate := func(text string) error {
		config, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		must(u.t, err)
		return schema.Validate(config)
	}
	exported := u.read("kernels/schedules.json")
	must(u.t, validate(exported))
	must(u.t, validate(firstConfig(u.t)))
	for _, field := range []string{`"schedule"`, `"time_us"`, `"grid"`, `"source_hash"`, `"f32"`} {
		if validate(strings.ReplaceAll(exported, field, `"other"`)) == nil {
			u.t.Errorf("the schema lets a config without %s pass", field)
		}
	}
}

func TestExportsAreStableAndHeedLimits(t *testing.T) {
	u := newUser(t)
	u.run("tune saxpy --set n=4096 --trials 4")
	smallest := u.ask("SELECT min(code_bytes) FROM trials WHERE status = 'ok'")
	u.run("export --limit code_size<=" + smallest + " --out first")
	units, _ := filepath.Glob(u.path("first/src/cpu/saxpy_*.c"))
	must(t, os.MkdirAll(u.path("second/src/cpu"), 0o777))
	must(t, os.Link(units[0], u.path("second/src/cpu/outdated.c")))
	u.write("second/src/cpu/mine.c", "// By hand.")
	u.run("export --limit code_size<=" + smallest + " --out second")
	if _, err := os.Stat(u.path("second/src/cpu/outdated.c")); err == nil || u.read("second/src/cpu/mine.c") == "" {
		t.Error("an export must remove the outdated units of an earlier one, and nothing else")
	}
	must(t, fs.WalkDir(os.DirFS(u.path("first")), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && u.read(filepath.Join("first", path)) != u.read(filepath.Join("second", path)) {
			t.Errorf("%s differs between two exports", path)
		}
		return err
	}))
	if config := u.read("first/schedules.json"); !strings.Contains(config, `"code_bytes": `+smallest+"\n") {
		t.Errorf("the export is not of the kernel of %s bytes:\n%s", smallest, config)
	}
	u.refused("export --out third --name my-kernels", "cannot name a library")
}
