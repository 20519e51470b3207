package ir

// GroupBytes is the part of a CPU's vector within which lanes move in one cheap instruction.
const GroupBytes = 16

// Slice is so many lanes of a followed by b, from first on.
func Slice(a, b *Expr, first, count int64) *Expr {
	args := []*Expr{a, b}
	for lane := range count {
		args = append(args, Int(first+lane))
	}
	return Apply(Permute, args...)
}

// TransposeGroups transposes each square that a group of n rows makes with a group of n lanes. It has bind name every step.
func TransposeGroups(rows []*Expr, n int64, bind func(*Expr) *Expr) []*Expr {
	lanes := int64(rows[0].Type.Lanes)
	for round := int64(1); round < n; round *= 2 {
		next := make([]*Expr, len(rows))
		for i := range int64(len(rows)) {
			first := i/n*n + i%n/2
			next[i] = bind(Mix(rows[first], rows[first+n/2], func(lane int64) int64 { return lane%2*lanes + lane/n*n + i%2*n/2 + lane%n/2 }))
		}
		rows = next
	}
	return rows
}
