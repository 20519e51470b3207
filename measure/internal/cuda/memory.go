package cuda

import (
	"bytes"
	"errors"
	"slices"
	"unsafe"

	"github.com/autotune/autotune/measure/internal/backend"
)

const stagingBytes = 4 << 20

// mirror is a slab and its copy on the device.
type mirror struct {
	host     []byte
	device   address
	readOnly bool
}

func (d *device) Attach(slab int64, memory []byte, readOnly bool) error {
	m := mirror{host: memory, readOnly: readOnly}
	if err := d.check("allocating device memory", d.MemAlloc(&m.device, uint64(len(memory)))); err != nil {
		return d.blameShortage(err, uint64(len(memory)))
	}
	d.slabs[slab] = m
	return d.check("copying to the device", d.Upload(m.device, &memory[0], uint64(len(memory))))
}

// driverBytes stands for what the driver allocates by itself, for a module or a launch.
const driverBytes = 64 << 20

// blameShortage clears the program of running out of memory if other programs hold what it wanted.
func (d *device) blameShortage(err error, wanted uint64) error {
	var free, total uint64
	if fault, ok := errors.AsType[*backend.Fault](err); !ok || fault.Kind != backend.OutOfMemory || d.MemGetInfo(&free, &total) != 0 {
		return err
	}
	own := d.flushBytes + d.setsBytes
	for _, m := range d.slabs {
		own += uint64(len(m.host))
	}
	// The last tenth is left to the context and the display.
	if free < wanted+driverBytes && own+wanted <= total/10*9 {
		return backend.Unavailablef("other programs hold the GPU's memory, and leave %d MiB of %d (%v)", free>>20, total>>20, err)
	}
	return err
}

func (d *device) Detach(slab int64) error {
	m := d.slabs[slab]
	delete(d.slabs, slab)
	return d.check("freeing device memory", d.MemFree(m.device))
}

func (d *device) addressOf(b backend.Buffer) address {
	return d.slabs[b.Slab].device + address(b.Start)
}

func (d *device) addresses(call *backend.Call) []address {
	addresses := make([]address, len(call.Buffers))
	for i, b := range call.Buffers {
		addresses[i] = d.addressOf(b)
	}
	return addresses
}

// guarded is the part of a slab that holds a buffer and its guard zones.
func (d *device) guarded(b backend.Buffer) mirror {
	m := d.slabs[b.Slab]
	start, end := b.Guarded()
	return mirror{m.host[start:end], m.device + address(start), m.readOnly}
}

func (d *device) send(b backend.Buffer) error {
	m := d.guarded(b)
	if m.readOnly || b.Resident {
		return nil
	}
	return d.check("copying to the device", d.Upload(m.device, &m.host[0], uint64(len(m.host))))
}

// fetch copies a buffer back or, if it is read-only, checks that it is unchanged.
func (d *device) fetch(b backend.Buffer) error {
	m := d.guarded(b)
	if !m.readOnly {
		return d.check("copying from the device", d.Download(&m.host[0], m.device, uint64(len(m.host))))
	}
	for original := range slices.Chunk(m.host, stagingBytes) {
		found := unsafe.Slice((*byte)(d.staging), len(original))
		if err := d.check("copying from the device", d.Download(&found[0], m.device, uint64(len(found)))); err != nil {
			return err
		}
		if !bytes.Equal(found, original) {
			return backend.Faultf(backend.Wrong, "the kernel wrote to %s, which is read-only, or just beside it", b.Name)
		}
		m.device += address(len(original))
	}
	return nil
}
