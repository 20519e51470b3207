package cpu

import (
	"structs"
	"unsafe"

	"github.com/ebitengine/purego"

	"github.com/autotune/autotune/measure/internal/backend"
	"github.com/autotune/autotune/measure/internal/native"
)

// These mirror the structs of runtime.c.
type (
	launch struct {
		_        structs.HostLayout
		function uintptr
		args     *unsafe.Pointer
		tasks    int64
	}
	buffer struct {
		_        structs.HostLayout
		data     *byte
		bytes    int64
		name     *byte
		original *byte
	}
	call struct {
		_             structs.HostLayout
		launches      *launch
		launchCount   int64
		buffers       *buffer
		bufferCount   int64
		scratch       *byte
		scratchStride int64
	}
)

func (d *device) translate(request *backend.Call) (*call, error) {
	buffers := make([]buffer, len(request.Buffers))
	for i, b := range request.Buffers {
		buffers[i] = buffer{data: &d.slabs[b.Slab][b.Start], bytes: b.Bytes, name: native.CString(b.Name)}
	}
	for _, restore := range request.Restores {
		buffers[restore.To].original = buffers[restore.From].data
	}
	launches := make([]launch, len(request.Launches))
	for i, l := range request.Launches {
		function, err := purego.Dlsym(d.modules[request.Module].Handle, l.Kernel)
		if err != nil {
			return nil, backend.Faultf(backend.Unloadable, "the library has no kernel %s", l.Kernel)
		}
		args := make([]unsafe.Pointer, len(l.Args))
		for j, arg := range l.Args {
			args[j] = unsafe.Pointer(&l.Args[j].Bits)
			if arg.IsBuffer {
				args[j] = unsafe.Pointer(buffers[arg.Buffer].data)
			}
		}
		launches[i] = launch{function: function, args: unsafe.SliceData(args), tasks: l.Grid[0]}
	}
	return &call{
		launches: unsafe.SliceData(launches), launchCount: int64(len(launches)),
		buffers: unsafe.SliceData(buffers), bufferCount: int64(len(buffers)),
		scratch: buffers[request.ThreadScratch].data, scratchStride: request.ThreadBytes,
	}, nil
}
