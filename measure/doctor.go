package measure

import (
	"context"
	"errors"
	"fmt"

	"github.com/autotune/autotune/compiler"
	"github.com/autotune/autotune/internal/setup"
	"github.com/autotune/autotune/measure/internal/cpu"
)

// Finding is a device or tool that works, or one that is missing with the way to get it.
type Finding struct {
	Subject string `json:"subject"`
	OK      bool   `json:"ok"`
	Detail  string `json:"detail"`
	Fix     string `json:"fix,omitempty"`
}

// Doctor tries every device and toolchain.
func Doctor(ctx context.Context) []Finding {
	host, _ := compiler.ParseTarget("cpu")
	name, _ := cpu.Model()
	findings := []Finding{
		finding("cpu", fmt.Sprintf("%s, %s, %d threads", name, host.Arch, host.Processors), nil),
		toolchainFinding(ctx, "C compiler", host, 0),
	}
	system, err := findGPUs(ctx)
	findings = append(findings, finding("CUDA driver", system.Driver, err))
	target, _ := compiler.ParseTarget("cuda")
	if err == nil {
		target = system.GPUs[0].Target
		for ordinal, gpu := range system.GPUs {
			detail := fmt.Sprintf("%s, %s, %d multiprocessors, %s", gpu.Name, gpu.Target.Arch, gpu.Target.Processors, gpu.UUID)
			findings = append(findings, finding(fmt.Sprintf("cuda:%d", ordinal), detail, nil))
		}
	}
	nvdisasm, err := setup.Nvdisasm()
	return append(findings, toolchainFinding(ctx, "NVRTC", target, system.Version), finding("nvdisasm", nvdisasm, err))
}

func toolchainFinding(ctx context.Context, subject string, target compiler.Target, cudaDriver int) Finding {
	t, err := newToolchain(ctx, target, ToolchainOptions{}, cudaDriver)
	if err != nil {
		return finding(subject, "", err)
	}
	defer t.Close()
	return finding(subject, fmt.Sprintf("%s (%s)", t.Version(), t.compiler.Path), nil)
}

func finding(subject, detail string, err error) Finding {
	var missing *SetupError
	switch {
	case errors.As(err, &missing):
		return Finding{Subject: subject, Detail: missing.Problem, Fix: missing.Fix}
	case err != nil:
		return Finding{Subject: subject, Detail: err.Error()}
	}
	return Finding{Subject: subject, OK: true, Detail: detail}
}
