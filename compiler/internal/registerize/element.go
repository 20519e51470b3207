package registerize

import (
	"cmp"
	"slices"

	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// key tells elements apart.
type key struct {
	buffer *ir.Buffer
	index  []prove.Sum // nil if it may be anywhere in the buffer
	lanes  int
	pinned bool       // its accesses are never replaced
	origin *node      // the last definition that index needs, as a variable may be defined twice
	reads  []*element // what index loads
}

func keyOf(at *site, scope *prove.Scope) key {
	a := at.access
	k := key{buffer: a.Buffer, lanes: a.Lanes}
	k.pinned = a.Mask != nil || at.raw || at.writes && at.store == nil || a.Buffer.Volatile || a.Buffer.Memory == ir.Register
	if a.Scattered() || len(a.Index) != len(a.Buffer.Shape) {
		return key{buffer: a.Buffer, pinned: true}
	}
	for _, load := range at.nested {
		k.reads = append(k.reads, load.element)
	}
	k.index = make([]prove.Sum, len(a.Index))
	for i, e := range a.Index {
		switch {
		case e.Op == ir.Const:
			k.index[i].Const = e.Int
		case len(k.reads) > 0:
			k.index[i] = literalSum(e)
		default:
			k.index[i] = scope.Normal(e)
		}
	}
	return k
}

// literalSum is e as a sum that names all that e names. Indices that read memory are
// compared in this form, so that any one's spelling can stand for the others.
func literalSum(e *ir.Expr) prove.Sum {
	sum := prove.Linear(e)
	kept := func(n *ir.Expr) bool {
		return slices.ContainsFunc(sum.Terms, func(t prove.Term) bool {
			return t.Atom.Any(func(m *ir.Expr) bool { return ir.Equal(m, n) })
		})
	}
	if e.Any(func(n *ir.Expr) bool { return (n.Op == ir.Load || n.Op == ir.Ref) && !kept(n) }) {
		return prove.Sum{Terms: []prove.Term{{Atom: e, Coeff: 1}}}
	}
	return sum
}

func sameTerms(a, b prove.Sum) bool {
	return slices.EqualFunc(a.Terms, b.Terms, func(s, t prove.Term) bool { return s.Coeff == t.Coeff && ir.Equal(s.Atom, t.Atom) })
}

func sameBase(a, b *key) bool {
	return (a.index == nil) == (b.index == nil) && slices.EqualFunc(a.index, b.index, sameTerms)
}

func (k *key) equal(other *key) bool {
	return k.lanes == other.lanes && k.pinned == other.pinned && k.origin == other.origin && slices.Equal(k.reads, other.reads) &&
		sameBase(k, other) && compareOffsets(k, other) == 0
}

func compareOffsets(a, b *key) int {
	return slices.CompareFunc(a.index, b.index, func(s, t prove.Sum) int { return cmp.Compare(s.Const, t.Const) })
}

// hashes digests the variable part of k's indices, and that with the constant part.
func (k *key) hashes() (base, whole uint64) {
	const prime = 0x100000001B3
	for _, sum := range k.index {
		base, whole = (base+1)*prime, (whole+uint64(sum.Const))*prime
		for _, term := range sum.Terms {
			base = (base ^ term.Atom.Hash() + uint64(term.Coeff)) * prime
		}
	}
	return base, base ^ whole + uint64(k.origin.at)
}

// width is the number of positions that k covers along a dimension.
func (k *key) width(dimension int) int64 {
	if dimension == len(k.index)-1 {
		return int64(k.lanes)
	}
	return 1
}

// mayOverlap proves by constant differences alone. Those hold at every place, which matters
// because a guarded access is moved to where the facts of its guard do not.
func mayOverlap(a, b *key) bool {
	for d := range min(len(a.index), len(b.index)) {
		gap := a.index[d].Const - b.index[d].Const
		if (gap >= b.width(d) || -gap >= a.width(d)) && sameTerms(a.index[d], b.index[d]) {
			return false
		}
	}
	return true
}

// element is what the accesses with one key touch.
type element struct {
	key
	memory *memory
	stored bool
	rivals []*element // those that it may overlap, where one of the two is stored somewhere

	// The state of the search for groups.
	use  use
	open *group
}

// memory is a buffer as one kernel uses it.
type memory struct {
	buffer   *ir.Buffer
	byHash   map[uint64][]*element
	families [][]*element // elements whose indices differ by constants alone
	byBase   map[uint64][]int

	written   bool
	temporary bool // it starts out uninitialised
	steers    bool // an index reads it
	contended bool // other threads may touch what this one does
}

type table struct {
	memories []*memory
	byBuffer map[*ir.Buffer]*memory
}

func newTable() *table { return &table{byBuffer: map[*ir.Buffer]*memory{}} }

func (t *table) element(k key, writes bool) *element {
	m := t.byBuffer[k.buffer]
	if m == nil {
		m = &memory{buffer: k.buffer, byHash: map[uint64][]*element{}, byBase: map[uint64][]int{}}
		t.byBuffer[k.buffer], t.memories = m, append(t.memories, m)
	}
	e := m.element(&k)
	e.stored, m.written = e.stored || writes, m.written || writes
	for _, read := range k.reads {
		read.memory.steers = true
	}
	return e
}

func (m *memory) element(k *key) *element {
	base, whole := k.hashes()
	for _, e := range m.byHash[whole] {
		if e.equal(k) {
			return e
		}
	}
	e := &element{key: *k, memory: m}
	m.byHash[whole] = append(m.byHash[whole], e)
	for _, i := range m.byBase[base] {
		if sameBase(&m.families[i][0].key, k) {
			m.families[i] = append(m.families[i], e)
			return e
		}
	}
	m.byBase[base], m.families = append(m.byBase[base], len(m.families)), append(m.families, []*element{e})
	return e
}

// findRivals sweeps each family in order of offset. Only pairs from different families,
// which mostly are rivals, are tried one by one.
func (m *memory) findRivals() {
	if !m.written {
		return
	}
	var stored, loaded []*element // of earlier families
	for _, family := range m.families {
		slices.SortStableFunc(family, func(a, b *element) int { return compareOffsets(&a.key, &b.key) })
		for i, e := range family {
			end := i + 1
			for end < len(family) && mayOverlap(&e.key, &family[end].key) {
				end++
			}
			e.challenge(family[i+1 : end])
			if e.challenge(stored); e.stored {
				e.challenge(loaded)
			}
		}
		for _, e := range family {
			if e.stored {
				stored = append(stored, e)
			} else {
				loaded = append(loaded, e)
			}
		}
	}
}

func (e *element) challenge(others []*element) {
	for _, other := range others {
		if (e.stored || other.stored) && mayOverlap(&e.key, &other.key) {
			e.rivals, other.rivals = append(e.rivals, other), append(other.rivals, e)
		}
	}
}
