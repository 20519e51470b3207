package cuda

import (
	"unsafe"

	"github.com/autotune/autotune/measure/internal/backend"
)

type module struct {
	handle    handle
	functions map[string]handle
	hasRun    bool
}

// launch is ready to be queued.
type launch struct {
	backend.Launch
	function handle
	params   []unsafe.Pointer
}

func (d *device) Load(id int, code []byte) error {
	m := &module{functions: map[string]handle{}}
	if err := d.check("loading the cubin", d.ModuleLoadData(&m.handle, unsafe.SliceData(code))); err != nil {
		return err
	}
	d.modules[id] = m
	return nil
}

func (d *device) Unload(id int) error {
	m := d.modules[id]
	delete(d.modules, id)
	return d.check("unloading a cubin", d.ModuleUnload(m.handle))
}

func (d *device) Run(call *backend.Call) error {
	launches, err := d.prepare(call)
	if err != nil {
		return err
	}
	for _, b := range call.Buffers {
		if err := d.send(b); err != nil {
			return err
		}
	}
	if err := d.runOnce(call, launches); err != nil {
		return err
	}
	for _, b := range call.Buffers {
		if err := d.fetch(b); err != nil {
			return err
		}
	}
	return nil
}

func (d *device) runOnce(call *backend.Call, launches []launch) error {
	for i := range launches {
		if err := d.queue(&launches[i]); err != nil {
			return err
		}
	}
	d.modules[call.Module].hasRun = true
	return d.wait()
}

func (d *device) wait() error {
	return d.check("running the kernels", d.StreamSynchronize(d.stream))
}

func (d *device) prepare(call *backend.Call) ([]launch, error) {
	launches := make([]launch, len(call.Launches))
	for i, l := range call.Launches {
		function, err := d.function(d.modules[call.Module], l)
		if err != nil {
			return nil, err
		}
		launches[i] = launch{Launch: l, function: function}
		for _, arg := range l.Args {
			if arg.IsBuffer {
				arg.Bits = uint64(d.addressOf(call.Buffers[arg.Buffer]))
			}
			launches[i].params = append(launches[i].params, unsafe.Pointer(&arg.Bits))
		}
	}
	return launches, nil
}

func (d *device) function(m *module, l backend.Launch) (handle, error) {
	function, known := m.functions[l.Kernel]
	if known {
		return function, nil
	}
	if err := d.check("finding kernel "+l.Kernel, d.ModuleGetFunction(&function, m.handle, l.Kernel)); err != nil {
		return 0, err
	}
	m.functions[l.Kernel] = function
	if l.DynamicSharedBytes == 0 {
		return function, nil
	}
	return function, d.checkLaunch(l.Kernel, d.FuncSetAttribute(function, functionMaxDynamicShared, int32(l.DynamicSharedBytes)))
}

func (d *device) queue(l *launch) error {
	return d.checkLaunch(l.Kernel, d.LaunchKernel(l.function,
		uint32(l.Grid[0]), uint32(l.Grid[1]), uint32(l.Grid[2]), uint32(l.Block[0]), uint32(l.Block[1]), uint32(l.Block[2]),
		uint32(l.DynamicSharedBytes), d.stream, unsafe.SliceData(l.params), 0))
}

// checkLaunch also blames the program for a value that the device refuses.
func (d *device) checkLaunch(kernel string, s status) error {
	err := d.check("launching "+kernel, s)
	if s == invalidValue {
		return backend.Faultf(backend.Crashed, "%v", err)
	}
	return err
}
