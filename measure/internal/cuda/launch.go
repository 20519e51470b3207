package cuda

import (
	"cmp"
	"unsafe"

	"github.com/autotune/autotune/measure/internal/backend"
)

type module struct {
	handle    handle
	functions map[string]handle
	hasRun    bool
	batch     *batch
}

// launch is ready to be queued.
type launch struct {
	backend.Launch
	function handle
	params   []unsafe.Pointer
}

// bind works out the parameters, given where the call's buffers are.
func (l *launch) bind(buffers []address) {
	l.params = nil
	for _, arg := range l.Args {
		if arg.IsBuffer {
			arg.Bits = uint64(buffers[arg.Buffer])
		}
		l.params = append(l.params, unsafe.Pointer(&arg.Bits))
	}
}

func (d *device) Load(id int, code []byte) error {
	m := &module{functions: map[string]handle{}}
	if err := d.check("loading the cubin", d.ModuleLoadData(&m.handle, unsafe.SliceData(code))); err != nil {
		return d.blameShortage(err, 0)
	}
	d.modules[id] = m
	return nil
}

func (d *device) Unload(id int) error {
	m := d.modules[id]
	delete(d.modules, id)
	return cmp.Or(d.dropBatch(m), d.check("unloading a cubin", d.ModuleUnload(m.handle)))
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
	launches, addresses := make([]launch, len(call.Launches)), d.addresses(call)
	for i, l := range call.Launches {
		function, err := d.function(d.modules[call.Module], l)
		if err != nil {
			return nil, err
		}
		for _, symbol := range l.Symbols {
			if err := d.fill(d.modules[call.Module], symbol, call.Buffers[symbol.Buffer]); err != nil {
				return nil, err
			}
		}
		launches[i] = launch{Launch: l, function: function}
		launches[i].bind(addresses)
	}
	return launches, nil
}

// fill copies a buffer to a variable of the module, such as an array in constant memory.
func (d *device) fill(m *module, symbol backend.Symbol, from backend.Buffer) error {
	var to address
	var room uint64
	found := d.ModuleGetGlobal(&to, &room, m.handle, symbol.Name)
	if found == notFound && symbol.Optional {
		return nil
	}
	if err := d.check("finding the variable "+symbol.Name, found); err != nil {
		return err
	}
	if uint64(from.Bytes) > room {
		return backend.Faultf(backend.Unloadable, "the variable %s holds %d bytes, and its data has %d: make the two agree", symbol.Name, room, from.Bytes)
	}
	return d.check("copying to "+symbol.Name, d.Upload(to, &d.slabs[from.Slab].host[from.Start], uint64(from.Bytes)))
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
	return d.blameShortage(err, 0)
}
