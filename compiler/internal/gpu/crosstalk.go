package gpu

import (
	"maps"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
)

// CrossTalk refuses a kernel in which a value would have to pass where no barrier
// can carry it: from one thread's registers to another thread, or between the
// blocks of nests that share a launch. It assumes named loops.
func CrossTalk(m *ir.Module) (*ir.Module, error) {
	var v verdict
	ir.Walk(m.Body, func(s ir.Stmt) bool {
		if !isKernel(s) {
			return true
		}
		v.fail(checkRegisters(s))
		if launch, ok := s.(*ir.Launch); ok && contains(isParallelLoop, launch) {
			v.fail(checkJoin(launch))
		}
		return false
	})
	return v.result(m, m.Body)
}

// checkRegisters looks at the private buffers that outlive a thread loop.
func checkRegisters(kernel ir.Stmt) error {
	outside := map[*ir.Buffer]axes{} // the axes whose loops do not enclose the allocation
	watched := map[*ir.Buffer]bool{}
	mapAt([]ir.Stmt{kernel}, nil, func(s ir.Stmt, at *point) ir.Stmt {
		if alloc, ok := s.(*ir.Alloc); ok && isPrivate(alloc.Buffer) && at.loopOn(ir.ThreadX) == nil {
			watched[alloc.Buffer] = true
			for a := range threadAxes.each {
				if at.loopOn(a) == nil {
					outside[alloc.Buffer] |= only(a)
				}
			}
		}
		return s
	})
	sites := allSites([]ir.Stmt{kernel}, watched)
	if len(sites) == 0 {
		return nil
	}
	k := newCollider(kernel)
	for i, read := range sites {
		if read.effect != reads || slices.ContainsFunc(sites[:i], func(s site) bool { return suppliesItself(s, read) }) {
			continue
		}
		for _, write := range sites {
			if write.effect == reads || write.Buffer != read.Buffer {
				continue
			}
			if k.mayCollide(write, read, nil, outside[read.Buffer]&^repeatedOn(k.flow, write, read)) {
				return &RefusalError{
					Offender: "register buffer " + read.Buffer.Name,
					Rule:     "a thread may read an element that only another thread wrote; use shared memory or a collective",
				}
			}
		}
	}
	return nil
}

// suppliesItself reports whether every thread at read has just written that element at earlier.
func suppliesItself(earlier, read site) bool {
	if earlier.effect != writes || !sameElement(earlier.Access, read.Access) || slices.ContainsFunc(read.Index, (*ir.Expr).ReadsMemory) {
		return false
	}
	for at := read.at; at != earlier.at; at = at.outer {
		if at == nil || at.loop != nil && at.loop.Kind.Parallel() {
			return false
		}
	}
	return true
}

// repeatedOn is the set of axes along which each thread that reaches read makes the same write.
func repeatedOn(f *flow, write, read site) axes {
	particular := f.varies(write.Index...)
	readSteps := read.at.chain()
	for _, step := range write.at.chain() {
		switch {
		case slices.Contains(readSteps, step):
		case step.cond != nil:
			particular |= f.varies(step.cond)
		case step.loop != nil:
			particular |= f.varies(step.loop.Start, step.loop.Extent)
		}
	}
	reach := func(s site, a ir.Axis) *ir.Expr {
		if loop := s.at.loopOn(a); loop != nil {
			return loop.Extent
		}
		return ir.Int(1)
	}
	var repeated axes
	for a := range (threadAxes &^ particular).each {
		if atMost(nil, reach(read, a), reach(write, a)) {
			repeated |= only(a)
		}
	}
	return repeated
}

// checkJoin compares the global accesses of different nests, and of one nest that a loop repeats.
func checkJoin(launch *ir.Launch) error {
	k := newCollider(launch)
	global := maps.Clone(k.written)
	maps.DeleteFunc(global, func(b *ir.Buffer, _ bool) bool { return b.Memory != ir.Global })
	sites := allSites(launch.Body, global)
	for i, a := range sites {
		for _, b := range sites[i:] {
			if a.Buffer != b.Buffer || a.effect == b.effect && a.effect != writes || inOneNest(a, b) {
				continue
			}
			if k.mayCollide(a, b, nil, blockAxes) {
				return &RefusalError{
					Offender: "buffer " + a.Buffer.Name,
					Rule:     "a block of " + describe(launch) + " may read or overwrite what another block writes; launch the nests apart",
				}
			}
		}
	}
	return nil
}

// inOneNest reports whether the outermost loop around both sites is one block loop.
func inOneNest(a, b site) bool {
	for _, step := range a.at.chain() {
		if step.loop != nil {
			return step.loop.Kind == ir.BlockLoop && slices.Contains(b.at.chain(), step)
		}
	}
	return false
}
