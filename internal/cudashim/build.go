package cudashim

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/autotune/autotune/compiler"
)

//go:embed host
var hostFiles embed.FS

// Optimizing would take longer than the small runs save, and could drop a faulty access.
var flags = strings.Fields("-std=c++17 -O0 -g1 -w -fno-exceptions -fno-strict-aliasing " +
	"-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all")

// executable is where a program ended up, or why it did not build.
type executable struct {
	path        string
	firstKernel int
	err         error
}

type builder struct {
	folder string
	built  map[string]executable // by source
	count  int
}

// buildAll makes one executable of programs. If that fails it finds out whose fault it is.
func (b *builder) buildAll(ctx context.Context, programs []*compiler.Program) error {
	if err := os.CopyFS(b.folder, hostFiles); err != nil {
		return err
	}
	if b.build(ctx, programs) == nil {
		return nil
	}
	if err := b.build(ctx, nil); err != nil {
		return cmp.Or(ctx.Err(), errors.Join(ErrUnavailable, err))
	}
	for i, p := range programs {
		if err := b.build(ctx, programs[i:i+1]); err != nil {
			b.built[p.Source] = executable{err: err}
		}
	}
	return nil
}

func (b *builder) build(ctx context.Context, programs []*compiler.Program) error {
	b.count++
	path := filepath.Join(b.folder, fmt.Sprint("run", b.count))
	for i, p := range programs {
		if err := os.WriteFile(filepath.Join(b.folder, fmt.Sprintf("program%d.cu", i)), []byte(p.Source), 0o600); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(b.folder, "main.cc"), []byte(mainFile(programs)), 0o600); err != nil {
		return err
	}
	command := append(strings.Fields(cmp.Or(strings.TrimSpace(os.Getenv("CXX")), "c++")), flags...)
	cmd := exec.CommandContext(ctx, command[0], append(command[1:], "main.cc", "-o", path)...)
	cmd.Dir, cmd.Env = b.folder, append(os.Environ(), "TMPDIR="+b.folder, "LC_ALL=C")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if log, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("the C++ compiler failed: %w\n%s", err, log)
	}
	// Some kernels and containers keep a sanitizer from starting, which an empty call shows.
	if _, err := execute(ctx, path, appendInts(nil, 0, 0)); err != nil {
		return err
	}
	first := 0
	for _, p := range programs {
		b.built[p.Source] = executable{path: path, firstKernel: first}
		first += len(p.Kernels)
	}
	return nil
}

// mainFile gives each program a namespace, and lists all their kernels.
func mainFile(programs []*compiler.Program) string {
	var text, table strings.Builder
	text.WriteString("#include \"host/device.h\"\n")
	for i, p := range programs {
		fmt.Fprintf(&text, "namespace device::program%d {\n", i)
		for _, k := range p.Kernels { // extern "C" names ignore namespaces
			fmt.Fprintf(&text, "#define %s %[1]s__%d\n", k.Name, i)
		}
		fmt.Fprintf(&text, "#include \"program%d.cu\"\n", i)
		for _, k := range p.Kernels {
			args := make([]string, len(k.Args))
			for j := range args {
				args[j] = fmt.Sprintf("a[%d]", j)
			}
			fmt.Fprintf(&text, "#undef %s\nvoid call__%[1]s(const ::shim::Argument *a) { %[1]s__%d(%s); }\n", k.Name, i, strings.Join(args, ", "))
			shared := "nullptr, 0"
			if k.SharedBytes > 0 {
				shared = fmt.Sprintf("device::program%d::arena_%s, sizeof device::program%[1]d::arena_%[2]s", i, k.Name)
			}
			if k.SharedBytes > compiler.StaticSharedLimit {
				fmt.Fprintf(&text, "__align__(1024) unsigned char arena_%s[%d];\n", k.Name, k.SharedBytes)
			}
			fmt.Fprintf(&table, "  {device::program%d::call__%s, %s},\n", i, k.Name, shared)
		}
		text.WriteString("}\n")
	}
	fmt.Fprintf(&text, "const shim::Kernel kernels[] = {\n%s  {}};\n#include \"host/runtime.h\"\n", &table)
	return text.String()
}
