package measure

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"runtime"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/cpu"
	"github.com/autotune/autotune/measure/internal/cuda"
	"github.com/autotune/autotune/measure/internal/worker"
)

func (d *Device) openAny(ctx context.Context, options Options) error {
	system, err := findGPUs(ctx)
	if err == nil {
		if err = d.openGPU(ctx, options, system, 0); err == nil || ctx.Err() != nil {
			return err
		}
		options.Notify(fmt.Sprintf("using the CPU instead of %s, because of this: %v", system.GPUs[0].Name, err))
	} else if system.Installed {
		options.Notify(fmt.Sprintf("using the CPU, because of this: %v", err))
	}
	return d.openCPU(ctx, options)
}

func (d *Device) openCPU(ctx context.Context, options Options) error {
	target, err := compiler.ParseTarget("cpu")
	if err != nil {
		return err
	}
	target.Processors = cmp.Or(options.Threads, min(target.Processors, cpu.MaxThreads))
	if d.toolchain, err = NewToolchain(ctx, target, options.Toolchain); err != nil {
		return err
	}
	library, err := cpu.BuildRuntime(ctx, target.Arch, d.toolchain.Version())
	if err != nil {
		d.toolchain.Close()
		return err
	}
	name, details := cpu.Model()
	digest := sha256.Sum256([]byte(name + "/" + target.Arch + "/" + details))
	cache := cmp.Or(options.Cache, Warm)
	d.config.CPU = &cpu.Config{Runtime: library, Threads: target.Processors, Cold: cache == Cold}
	d.info = Info{
		ID: fmt.Sprintf("CPU-%x", digest[:6]), Kind: "cpu", Name: name, Driver: runtime.GOOS, Target: target,
		Method: fmt.Sprintf("%s/%s/threads=%d", cpu.Method, cache, target.Processors), Cache: cache, Threads: target.Processors,
	}
	return nil
}

// GPUs names every CUDA device as Options.Device does, or returns a *SetupError if there is none.
func GPUs(ctx context.Context) (names []string, err error) {
	system, err := findGPUs(ctx)
	if err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	for ordinal := range system.GPUs {
		names = append(names, fmt.Sprint("cuda:", ordinal))
	}
	return names, nil
}

// findGPUs returns at least one GPU, or an error.
func findGPUs(ctx context.Context) (cuda.System, error) {
	system, err := worker.DescribeCUDA(ctx)
	if err == nil && len(system.GPUs) == 0 {
		err = errors.New("it lists no device")
	}
	switch {
	case err == nil:
		return system, nil
	case system.Installed:
		return system, &SetupError{
			Problem: fmt.Sprintf("the CUDA driver has no GPU to offer (%v)", err),
			Fix:     "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use --device cpu",
		}
	}
	return system, &SetupError{
		Problem: fmt.Sprintf("no CUDA driver (%v)", err),
		Fix:     "install NVIDIA's driver, set AUTOTUNE_CUDA_DRIVER to its libcuda.so.1, or use --device cpu",
	}
}

func (d *Device) openCUDA(ctx context.Context, options Options, ordinal int) error {
	system, err := findGPUs(ctx)
	if err != nil {
		return err
	}
	if last := len(system.GPUs) - 1; ordinal > last {
		return &SetupError{
			Problem: fmt.Sprintf("there is no device cuda:%d", ordinal),
			Fix:     fmt.Sprintf("the last is cuda:%d, and `autotune doctor` lists them", last),
		}
	}
	return d.openGPU(ctx, options, system, ordinal)
}

func (d *Device) openGPU(ctx context.Context, options Options, system cuda.System, ordinal int) (err error) {
	gpu := system.GPUs[ordinal]
	if d.toolchain, err = newToolchain(ctx, gpu.Target, options.Toolchain, system.Version); err != nil {
		return err
	}
	timer, err := d.toolchain.compiler.Compile(ctx, cuda.TimerSource)
	if err != nil {
		d.toolchain.Close()
		return &SetupError{Problem: fmt.Sprintf("%s cannot build the timer (%v)", d.toolchain.Version(), err), Fix: setup.NVRTCFix}
	}
	cache := cmp.Or(options.Cache, Cold)
	d.config.CUDA = &cuda.Config{UUID: gpu.UUID, Timer: timer.Code, Cold: cache == Cold}
	d.info = Info{
		ID: gpu.UUID, Kind: "cuda", Name: gpu.Name, Driver: system.Driver, Target: gpu.Target,
		Method: fmt.Sprintf("%s/%s", cuda.Method, cache), Cache: cache,
	}
	return nil
}
