package sim

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/internal/tensor"
)

// maxElements keeps a wrong extent from exhausting the host's memory.
const maxElements = 1 << 31

// memory is a buffer's storage and what is known of its past. A cell is the unit
// of that knowledge: an element, or less where shared buffers of several types overlap.
type memory struct {
	tensor.Tensor
	buffer    *ir.Buffer
	length    int64
	perThread bool   // each thread has length elements, thread after thread
	words     []word // replaces Data in a register
	base      int64  // the address of the first element, as far as alignment goes
	freed     bool

	span       int64    // cells in an element
	owners     []uint32 // the generation that last wrote each cell; nil if all are initialised
	generation uint32
	users      map[int64]int // of sums, by their first position: the products not yet awaited
	writers    []writer      // of each element of a swizzled buffer
	history    []history     // made when a kernel that writes the buffer first touches it
}

// arena is the shared memory of a launch.
type arena struct {
	cellBytes int64
	data      []byte
	owners    []uint32
	history   []history
}

func newArena(l *ir.Launch) *arena {
	if l.SharedBytes == 0 {
		return nil
	}
	cellBytes, used := int64(8), int64(0)
	ir.Walk(l.Body, func(s ir.Stmt) bool {
		if alloc, ok := s.(*ir.Alloc); ok && alloc.Buffer.Memory == ir.Shared {
			size := int64(alloc.Buffer.Elem.Bytes())
			length, known := alloc.Buffer.ConstLen()
			if !known {
				length = l.SharedBytes
			}
			cellBytes, used = min(cellBytes, size), max(used, alloc.Offset+length*size)
		}
		return true
	})
	used = min(used, l.SharedBytes)
	return &arena{cellBytes, tensor.New(graph.U8, used).Data, make([]uint32, used/cellBytes), make([]history, used/cellBytes)}
}

func (c *compiler) memory(b *ir.Buffer) *memory {
	m, ok := c.memories[b]
	if !ok {
		fail(Invalid, "the buffer %s is used outside its scope", b.Name)
	}
	return m
}

// newMemory also returns the step that works out its shape.
func (c *compiler) newMemory(b *ir.Buffer) (*memory, step) {
	m := &memory{Tensor: tensor.Tensor{Type: b.Elem, Shape: make([]int64, len(b.Shape))}, buffer: b, span: 1}
	c.memories[b] = m
	extents, uniform := c.operands(b.Shape)
	if !uniform && c.kernel != nil && !c.kernel.singleThread {
		fail(Invalid, "the shape of %s differs between threads", b.Name)
	}
	return m, func(active []int64) {
		m.length = int64(max(1, b.Lanes))
		for i, extent := range extents {
			m.Shape[i] = max(0, extent.eval(active[:1])[0])
			m.length *= m.Shape[i]
		}
	}
}

func (c *compiler) bindBuffer(b *ir.Buffer, data []byte) {
	defer c.releaseTo(c.reserved)
	m, measure := c.newMemory(b)
	measure(hostThread)
	size := m.length * int64(b.Elem.Bytes())
	if int64(len(data)) < size {
		fail(Invalid, "the parameter %s is %s and needs %d bytes, but was given %d", b.Name, m, size, len(data))
	}
	m.Data = data[:size]
}

func (c *compiler) alloc(s *ir.Alloc) step {
	vm, k, b := c.vm, c.kernel, s.Buffer
	m, measure := c.newMemory(b)
	if k != nil && (b.Memory == ir.Auto || b.Memory == ir.Global) {
		fail(Invalid, "%s is allocated in %s, but is not shared, private or a register", b.Name, k.Name)
	}
	if b.Zeroed {
		c.zeroed = append(c.zeroed, m)
	}
	m.perThread = k != nil && b.Memory != ir.Shared
	return func(active []int64) {
		measure(active)
		vm.generation++
		m.generation, m.freed = vm.generation, false
		switch {
		case m.perThread:
			m.fit(m.length * int64(vm.threads))
		case k != nil && k.arena != nil:
			m.place(k, s.Offset)
		default:
			m.fit(m.length)
		}
	}
}

// fit keeps the storage of an earlier allocation if it can, as a device does.
func (m *memory) fit(elements int64) {
	if elements > maxElements {
		fail(Invalid, "%s has %d elements, too many to simulate", m.buffer.Name, elements)
	}
	if m.buffer.Memory == ir.Register {
		if int64(len(m.words)) != elements {
			m.words, m.owners = make([]word, elements), make([]uint32, elements/m.length)
		}
		return
	}
	if m.Data == nil || int64(len(m.Data)) < elements*int64(m.Type.Bytes()) {
		m.Data, m.history = tensor.New(m.Type, elements).Data, nil
		if !m.buffer.Zeroed {
			m.owners = make([]uint32, elements)
		}
	}
}

func (m *memory) place(k *kernel, offset int64) {
	a, size := k.arena, int64(m.Type.Bytes())
	end := offset + m.length*size
	if offset < 0 || end > k.SharedBytes {
		fail(OutOfBounds, "%s takes bytes %d up to %d of shared memory, but %s has %d", m.buffer.Name, offset, end, k.Name, k.SharedBytes)
	}
	if offset%size != 0 {
		fail(Misaligned, "%s, of type %s, starts at byte %d of the shared memory of %s", m.buffer.Name, m.Type, offset, k.Name)
	}
	m.Data, m.base, m.span = a.data[offset:end], offset, size/a.cellBytes
	m.owners, m.history = a.owners[offset/a.cellBytes:], a.history[offset/a.cellBytes:]
}

func (m *memory) checkCleared() {
	if i := slices.IndexFunc(m.Data, func(b byte) bool { return b != 0 }); i >= 0 {
		offset := int64(i / m.Type.Bytes())
		fail(NotCleared, "%s is left as %v, but the next call expects 0", m.element(offset), m.Float(offset))
	}
}

// element names what lies at a position in the storage.
func (m *memory) element(position int64) string {
	if len(m.Shape) == 0 {
		return m.buffer.Name
	}
	return m.buffer.Name + tensor.FormatIndex(m.Index(position%m.length))
}

// read loads the elements at positions, and zero for a masked one.
func (m *memory) read(out []word, positions []int64) {
	floats, isF32, isFloat := tensor.View[float32](m.Data), m.Type == graph.F32, m.Type.IsFloat()
	for i, p := range positions {
		switch {
		case p == masked:
			out[i] = 0
		case isF32:
			out[i] = toWord(float64(floats[p]))
		case isFloat:
			out[i] = toWord(m.Float(p))
		default:
			out[i] = m.Int(p)
			if m.Type == graph.Bool {
				out[i] = truth(out[i] != 0)
			}
		}
	}
}

func (m *memory) write(positions []int64, values []word) {
	floats, isF32, isFloat := tensor.View[float32](m.Data), m.Type == graph.F32, m.Type.IsFloat()
	for i, p := range positions {
		switch {
		case p == masked:
		case isF32:
			floats[p] = float32(toFloat(values[i]))
		case isFloat:
			m.SetFloat(p, toFloat(values[i]))
		default:
			m.SetInt(p, values[i])
		}
	}
}
