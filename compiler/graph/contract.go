package graph

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// Matmul adds NumPy's matrix product: leading axes broadcast, and a vector counts as a row on the left or a column on the right.
func (g *Graph) Matmul(a, b *Value) (*Value, error) {
	if err := g.owns(a, b); err != nil {
		return nil, err
	}
	mismatch := func(why string) error {
		return fmt.Errorf("matmul cannot multiply shapes %s and %s: %s", g.ShapeString(a.shape), g.ShapeString(b.shape), why)
	}
	if len(a.shape) == 0 || len(b.shape) == 0 {
		return nil, mismatch("each needs an axis; use * for a scalar")
	}
	if g.Eval(a.shape[len(a.shape)-1]) != g.Eval(b.shape[max(len(b.shape)-2, 0)]) {
		return nil, mismatch("the columns of the first must be as many as the rows of the second")
	}
	var batch broadcast
	if !batch.include(g, a.shape[:max(len(a.shape)-2, 0)]) || !batch.include(g, b.shape[:max(len(b.shape)-2, 0)]) {
		return nil, mismatch("their leading axes do not broadcast")
	}
	left, right, result := "k", "k", "..."
	if len(a.shape) > 1 {
		left, result = "...ik", result+"i"
	}
	if len(b.shape) > 1 {
		right, result = "...kj", result+"j"
	}
	return g.Einsum(left+","+right+"->"+result, a, b)
}

// Einsum adds NumPy's sum of products, as in "bij,bjk->bik". Without "->" the result has the letters
// that occur once, in alphabetical order. "..." stands for axes that broadcast.
func (g *Graph) Einsum(spec string, operands ...*Value) (*Value, error) {
	if err := g.owns(operands...); err != nil {
		return nil, err
	}
	terms, result, err := g.parseEinsum(spec, operands)
	if err != nil {
		return nil, fmt.Errorf("einsum %q: %w", spec, err)
	}
	var b broadcast
	axes, owner := map[rune]*Axis{}, map[rune]*Value{}
	var folded []*Axis
	for n, v := range operands {
		for i, label := range terms[n] {
			axis := axes[label]
			if axis == nil {
				axes[label], owner[label] = &Axis{labelName(label), v.shape[i]}, v
				if !slices.Contains(result, label) {
					folded = append(folded, axes[label])
				}
				continue
			}
			diagonal := slices.Index(terms[n], label)
			if axis.Extent = b.merge(g, axis.Extent, v.shape[i]); axis.Extent == nil || g.Eval(v.shape[diagonal]) != g.Eval(v.shape[i]) {
				return nil, fmt.Errorf("einsum %q: shapes %s and %s disagree on the extent of %s", spec, g.ShapeString(owner[label].shape), g.ShapeString(v.shape), axis.Name)
			}
		}
	}
	along := func(labels []rune) (list []*Axis) {
		for _, label := range labels {
			list = append(list, axes[label])
		}
		return list
	}
	var body *Expr
	for n, v := range operands {
		factor := v.read(g.broadcastIndex(v.shape, along(terms[n])))
		if n == 0 {
			body = factor
		} else if body, err = Apply(Mul, body, factor); err != nil {
			return nil, err
		}
	}
	if body.Type == Bool {
		return nil, fmt.Errorf("booleans cannot be multiplied and summed; convert them with .astype(i32)")
	}
	return g.computeAssuming(along(result), fold(Add, folded, body), b.assumed)
}

// Labels are letters, or for the axes under "..." the negative numbers -1, -2, ... from the last.
func labelName(label rune) string {
	if label < 0 {
		return fmt.Sprint("b", -label-1)
	}
	return string(label)
}

func (g *Graph) parseEinsum(spec string, operands []*Value) (terms [][]rune, result []rune, err error) {
	left, right, explicit := strings.Cut(strings.ReplaceAll(spec, " ", ""), "->")
	texts := strings.Split(left, ",")
	if len(texts) != len(operands) {
		return nil, nil, fmt.Errorf("it needs one tensor for each term, so %d, not %d", len(texts), len(operands))
	}
	counts, batch := map[rune]int{}, 0
	for n, text := range texts {
		rank := len(operands[n].shape)
		hidden := max(rank-len([]rune(strings.Replace(text, "...", "", 1))), 0)
		labels, err := einsumLabels(text, hidden)
		if err != nil {
			return nil, nil, err
		}
		if len(labels) != rank {
			return nil, nil, fmt.Errorf("term %q needs one letter for each axis of shape %s", text, g.ShapeString(operands[n].shape))
		}
		for _, label := range labels {
			counts[label]++
		}
		terms, batch = append(terms, labels), max(batch, hidden)
	}
	if !explicit {
		right = "..." + string(filter(slices.Sorted(maps.Keys(counts)), func(label rune) bool { return label > 0 && counts[label] == 1 }))
	}
	if batch > 0 && !strings.Contains(right, "...") {
		return nil, nil, fmt.Errorf(`the result needs "..." too`)
	}
	result, err = einsumLabels(right, batch)
	for i, label := range result {
		if counts[label] == 0 || slices.Index(result, label) != i {
			return nil, nil, fmt.Errorf("%s must occur once in the result, and in some operand", labelName(label))
		}
	}
	return terms, result, err
}

func einsumLabels(text string, hidden int) ([]rune, error) {
	before, after, dots := strings.Cut(text, "...")
	if strings.ContainsFunc(before+after, func(r rune) bool { return !unicode.IsLetter(r) }) {
		return nil, fmt.Errorf(`term %q may hold only letters and one "..."`, text)
	}
	labels := []rune(before)
	for ; dots && hidden > 0; hidden-- {
		labels = append(labels, rune(-hidden))
	}
	return append(labels, []rune(after)...), nil
}
