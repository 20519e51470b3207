package arena

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Mapping is a view of part of the file, between two ranges that fault when touched.
type Mapping struct {
	Data []byte

	reservation unsafe.Pointer
	reserved    uintptr
}

// Map brings an extent of the file into this process, with its pages present.
func Map(file *os.File, extent Extent, writable bool) (*Mapping, error) {
	reserved := uintptr(extent.Length + 3*hugePage)
	reservation, err := unix.MmapPtr(-1, 0, nil, reserved, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	m := &Mapping{reservation: reservation, reserved: reserved}
	aligned := unsafe.Add(reservation, hugePage+-uintptr(reservation)%hugePage)
	protection := unix.PROT_READ
	if writable {
		protection |= unix.PROT_WRITE
	}
	start, err := unix.MmapPtr(int(file.Fd()), extent.Offset, aligned, uintptr(extent.Length), protection, unix.MAP_SHARED|unix.MAP_FIXED)
	if err != nil {
		m.Unmap()
		return nil, os.NewSyscallError("mmap", err)
	}
	m.Data = unsafe.Slice((*byte)(start), extent.Length)
	makeResident(m.Data, writable)
	return m, nil
}

// Unmap ends the view.
func (m *Mapping) Unmap() {
	_ = unix.MunmapPtr(m.reservation, m.reserved) // fails only for a range that was never mapped
	m.Data = nil
}
