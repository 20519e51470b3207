// Package cuda runs programs on a GPU through the driver API, inside a worker.
// A context belongs to the thread that made it current, and a worker answers all
// requests on one thread.
package cuda

import (
	"cmp"
	"fmt"
	"os"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/native"
)

// Types of cuda.h.
type (
	status  int32   // CUresult
	address uint64  // CUdeviceptr
	handle  uintptr // a context, module, function, stream, event or graph
)

// driver holds the symbols that the macros of cuda.h choose. The exception is
// cuEventElapsedTime, whose second version is missing from drivers before 12.8.
type driver struct {
	Init             func(flags uint32) status                          `c:"cuInit"`
	DriverGetVersion func(version *int32) status                        `c:"cuDriverGetVersion"`
	GetErrorName     func(s status, name **byte) status                 `c:"cuGetErrorName"`
	GetErrorString   func(s status, text **byte) status                 `c:"cuGetErrorString"`
	DeviceGetCount   func(count *int32) status                          `c:"cuDeviceGetCount"`
	DeviceGet        func(device *int32, ordinal int32) status          `c:"cuDeviceGet"`
	DeviceGetName    func(name *byte, length, device int32) status      `c:"cuDeviceGetName"`
	DeviceGetUUID    func(uuid *byte, device int32) status              `c:"cuDeviceGetUuid_v2"`
	DeviceGetAttr    func(value *int32, attribute, device int32) status `c:"cuDeviceGetAttribute"`

	ContextRetain  func(context *handle, device int32) status `c:"cuDevicePrimaryCtxRetain"`
	ContextRelease func(device int32) status                  `c:"cuDevicePrimaryCtxRelease_v2"`
	ContextSet     func(context handle) status                `c:"cuCtxSetCurrent"`

	ModuleLoadData    func(module *handle, image *byte) status                               `c:"cuModuleLoadData"`
	ModuleUnload      func(module handle) status                                             `c:"cuModuleUnload"`
	ModuleGetFunction func(function *handle, module handle, name string) status              `c:"cuModuleGetFunction"`
	ModuleGetGlobal   func(memory *address, size *uint64, module handle, name string) status `c:"cuModuleGetGlobal_v2"`
	FuncSetAttribute  func(function handle, attribute, value int32) status                   `c:"cuFuncSetAttribute"`
	LaunchKernel      func(function handle, gridX, gridY, gridZ, blockX, blockY, blockZ, sharedBytes uint32,
		stream handle, params *unsafe.Pointer, extra uintptr) status `c:"cuLaunchKernel"`

	MemGetInfo        func(free, total *uint64) status                                 `c:"cuMemGetInfo_v2"`
	MemAlloc          func(memory *address, size uint64) status                        `c:"cuMemAlloc_v2"`
	MemFree           func(memory address) status                                      `c:"cuMemFree_v2"`
	HostAlloc         func(memory *unsafe.Pointer, size uint64, flags uint32) status   `c:"cuMemHostAlloc"`
	HostFree          func(memory unsafe.Pointer) status                               `c:"cuMemFreeHost"`
	HostDevicePointer func(memory *address, host unsafe.Pointer, flags uint32) status  `c:"cuMemHostGetDevicePointer_v2"`
	Upload            func(to address, from *byte, size uint64) status                 `c:"cuMemcpyHtoD_v2"`
	Download          func(to *byte, from address, size uint64) status                 `c:"cuMemcpyDtoH_v2"`
	CopyAsync         func(to, from address, size uint64, stream handle) status        `c:"cuMemcpyDtoDAsync_v2"`
	SetAsync          func(to address, value uint8, size uint64, stream handle) status `c:"cuMemsetD8Async"`

	StreamCreate      func(stream *handle, flags uint32) status             `c:"cuStreamCreate"`
	StreamDestroy     func(stream handle) status                            `c:"cuStreamDestroy_v2"`
	StreamSynchronize func(stream handle) status                            `c:"cuStreamSynchronize"`
	EventCreate       func(event *handle, flags uint32) status              `c:"cuEventCreate"`
	EventDestroy      func(event handle) status                             `c:"cuEventDestroy_v2"`
	EventRecord       func(event, stream handle) status                     `c:"cuEventRecord"`
	EventElapsedTime  func(milliseconds *float32, start, end handle) status `c:"cuEventElapsedTime"`

	BeginCapture     func(stream handle, mode int32) status                      `c:"cuStreamBeginCapture_v2"`
	EndCapture       func(stream handle, graph *handle) status                   `c:"cuStreamEndCapture"`
	GraphDestroy     func(graph handle) status                                   `c:"cuGraphDestroy"`
	GraphInstantiate func(executable *handle, graph handle, flags uint64) status `c:"cuGraphInstantiateWithFlags"`
	GraphLaunch      func(executable, stream handle) status                      `c:"cuGraphLaunch"`
	GraphExecDestroy func(executable handle) status                              `c:"cuGraphExecDestroy"`
}

// Constants of cuda.h.
const (
	attributeMaxThreads  = 1
	attributeMaxBlockX   = 2 // y and z follow
	attributeMaxGridX    = 5 // y and z follow
	attributeProcessors  = 16
	attributeL2Bytes     = 38
	attributeMajor       = 75
	attributeMinor       = 76
	attributeSharedOptIn = 97

	functionMaxDynamicShared = 8
	hostAllocDeviceMap       = 2
	captureThreadLocal       = 1

	invalidValue status = 1
	outOfMemory  status = 2
	notFound     status = 500
)

// faults are the statuses that a program can bring about. The rest, such as an
// uncorrectable memory error or a device that is gone, are the machine's.
var faults = map[status]backend.FaultKind{
	outOfMemory: backend.OutOfMemory,
	200:         backend.Unloadable, // invalid image
	notFound:    backend.Unloadable, // no such kernel or variable
	700:         backend.Crashed,    // illegal address
	701:         backend.Crashed,    // too many registers for the block
	702:         backend.Hung,       // stopped by the display's watchdog
	710:         backend.Crashed,    // assertion
	714:         backend.Crashed,    // stack overflow
	715:         backend.Crashed,    // illegal instruction
	716:         backend.Crashed,    // misaligned address
	717:         backend.Crashed,    // wrong address space
	718:         backend.Crashed,    // wrong program counter
	719:         backend.Crashed,    // any other exception
}

func openDriver() (*driver, error) {
	// Blocking launches would stall behind the gate that timing queues them at.
	os.Unsetenv("CUDA_LAUNCH_BLOCKING")
	library, err := purego.Dlopen(cmp.Or(os.Getenv("AUTOTUNE_CUDA_DRIVER"), "libcuda.so.1"), purego.RTLD_NOW|purego.RTLD_GLOBAL)
	if err != nil {
		return nil, err
	}
	d := &driver{}
	if err := native.Bind(d, library); err != nil {
		return nil, fmt.Errorf("the driver is too old: %w", err)
	}
	return d, d.check("starting the driver", d.Init(0))
}

// check turns a status into nil, a *backend.Fault or an error of the machine.
func (d *driver) check(doing string, s status) error {
	if s == 0 {
		return nil
	}
	var name, text *byte
	message := fmt.Sprintf("%s: CUDA error %d", doing, s)
	if d.GetErrorName(s, &name) == 0 && d.GetErrorString(s, &text) == 0 {
		message = fmt.Sprintf("%s: %s (%s)", doing, unix.BytePtrToString(text), unix.BytePtrToString(name))
	}
	if kind, isFault := faults[s]; isFault {
		return &backend.Fault{Kind: kind, Detail: message}
	}
	return backend.Unavailablef("%s", message)
}

// inOrder runs steps until one fails.
func (d *driver) inOrder(doing string, steps ...func() status) error {
	for _, step := range steps {
		if err := d.check(doing, step()); err != nil {
			return err
		}
	}
	return nil
}
