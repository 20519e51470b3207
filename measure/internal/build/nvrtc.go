package build

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/native"
)

// NewNVRTC finds an NVRTC that builds cubins for arch (sm_NN). With a driver's
// version (13020 for CUDA 13.2; 0 for none), it picks one whose cubins the driver loads.
func NewNVRTC(ctx context.Context, setting, arch string, driver int, flags []string, limits Limits) (*Compiler, error) {
	paths, err := setup.NVRTC(setting)
	if err != nil {
		return nil, err
	}
	flags = slices.Concat([]string{"--gpu-architecture=" + arch, "--ptxas-options=-v"}, flags)
	var refusals []string
	for _, path := range paths {
		c := newCompiler(path, job{NVRTC: path, Flags: flags}, limits)
		if err = c.probeNVRTC(ctx, driver); err == nil {
			return c, nil
		}
		c.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		refusals = append(refusals, fmt.Sprintf("%s: %v", path, err))
	}
	return nil, &setup.Error{Problem: fmt.Sprintf("no usable NVRTC for %s (%s)", arch, strings.Join(refusals, "; ")), Fix: setup.NVRTCFix}
}

func (c *Compiler) probeNVRTC(ctx context.Context, driver int) error {
	r, err := c.probe(ctx, "")
	if err != nil {
		return err
	}
	c.Version = fmt.Sprintf("NVRTC %d.%d", r.Version.Major, r.Version.Minor)
	// Cubins, unlike PTX, load on any driver of the same major version.
	if driver != 0 && int(r.Version.Major) > driver/1000 {
		return fmt.Errorf("%s is too new for a CUDA %d driver", c.Version, driver/1000)
	}
	_, err = c.probe(ctx, `extern "C" __global__ void probe() {}`)
	return err
}

type nvrtcVersion struct{ Major, Minor int32 }

// nvrtc is the library, as loaded in a builder. Functions return an nvrtcResult.
type nvrtc struct {
	version nvrtcVersion

	Version        func(major, minor *int32) int32                                                        `c:"nvrtcVersion"`
	ErrorString    func(status int32) string                                                              `c:"nvrtcGetErrorString"`
	CreateProgram  func(program *uintptr, source, name string, headers int32, texts, names uintptr) int32 `c:"nvrtcCreateProgram"`
	CompileProgram func(program uintptr, count int32, options **byte) int32                               `c:"nvrtcCompileProgram"`
	AddName        func(program uintptr, name string) int32                                               `c:"nvrtcAddNameExpression"`
	LoweredName    func(program uintptr, name string, symbol **byte) int32                                `c:"nvrtcGetLoweredName"`
	DestroyProgram func(program *uintptr) int32                                                           `c:"nvrtcDestroyProgram"`
	LogSize        func(program uintptr, size *uint64) int32                                              `c:"nvrtcGetProgramLogSize"`
	Log            func(program uintptr, into *byte) int32                                                `c:"nvrtcGetProgramLog"`
	PTXSize        func(program uintptr, size *uint64) int32                                              `c:"nvrtcGetPTXSize"`
	PTX            func(program uintptr, into *byte) int32                                                `c:"nvrtcGetPTX"`
	CubinSize      func(program uintptr, size *uint64) int32                                              `c:"nvrtcGetCUBINSize"`
	Cubin          func(program uintptr, into *byte) int32                                                `c:"nvrtcGetCUBIN"`
}

func openNVRTC(path string) (*nvrtc, error) {
	// Beside a driver, recent versions keep a cache, and a hit there prints no resource report.
	os.Setenv("CUDA_CACHE_DISABLE", "1")
	library, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	n := &nvrtc{}
	if err := native.Bind(n, library); err != nil {
		return nil, err
	}
	if err := n.check(n.Version(&n.version.Major, &n.version.Minor)); err != nil {
		return nil, err
	}
	// NVRTC opens this by its bare name, which fails in some wheels unless it is loaded
	// already. If it is nowhere, the first compile says so.
	builtins := fmt.Sprintf("libnvrtc-builtins.so.%d.%d", n.version.Major, n.version.Minor)
	_, _ = purego.Dlopen(filepath.Join(filepath.Dir(path), builtins), purego.RTLD_NOW|purego.RTLD_GLOBAL)
	return n, nil
}

func (n *nvrtc) check(status int32) error {
	if status != 0 {
		return errors.New(n.ErrorString(status))
	}
	return nil
}

func (n *nvrtc) compile(unit Unit, flags []string) (r result, err error) {
	var program uintptr
	if err := n.check(n.CreateProgram(&program, unit.Source, "kernel.cu", 0, 0, 0)); err != nil {
		return r, err
	}
	defer n.DestroyProgram(&program)
	if unit.Kernel != "" {
		if err := n.check(n.AddName(program, unit.Kernel)); err != nil {
			return r, err
		}
		if folder, missing := setup.CUDAInclude(); missing == nil { // for cuda_fp16.h and the like
			unit.Options = append(unit.Options, "-I"+folder)
		}
	}
	flags = slices.Concat(flags, unit.Options)
	if v := n.version; v.Major > 12 || v.Minor >= 9 {
		flags = append(flags, "--no-cache") // the cache also starts the driver, in every builder
	}
	options := make([]*byte, len(flags))
	for i, flag := range flags {
		options[i] = native.CString(flag)
	}
	failure := n.check(n.CompileProgram(program, int32(len(options)), &options[0]))
	runtime.KeepAlive(options)

	fetch := func(sizeOf func(uintptr, *uint64) int32, get func(uintptr, *byte) int32) []byte {
		var size uint64
		err = errors.Join(err, n.check(sizeOf(program, &size)))
		data := make([]byte, size+1)
		err = errors.Join(err, n.check(get(program, &data[0])))
		return data[:size]
	}
	r.Log = string(bytes.TrimRight(fetch(n.LogSize, n.Log), "\x00"))
	if failure != nil {
		r.Rejected, r.Log = true, r.Log+failure.Error()
		return r, nil
	}
	r.PTX = string(bytes.TrimRight(fetch(n.PTXSize, n.PTX), "\x00"))
	if unit.Kernel != "" {
		var symbol *byte
		err = errors.Join(err, n.check(n.LoweredName(program, unit.Kernel, &symbol)))
		r.Symbol = unix.BytePtrToString(symbol)
	}
	r.Code = fetch(n.CubinSize, n.Cubin)
	return r, err
}
