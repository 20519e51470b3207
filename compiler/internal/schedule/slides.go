package schedule

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/autotune/autotune/compiler/internal/fuse"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Slide is one value at neighbouring places along X, as the column sums of a box filter are.
// A CPU works out the first, and shifts its lanes for the others. Places rise from 0.
type Slide []Place

// Place is the value of a Slide so many elements further along X.
type Place struct {
	Value *ir.Expr
	Ahead int64
}

// Reach is how far ahead the last place is.
func (s Slide) Reach() int64 { return s[len(s)-1].Ahead }

// form is a value apart from where along X it lies. Values of one number differ in nothing else.
type form struct {
	number       int
	place, loads int64
}

func (p *Plan) findSlides() {
	if p.GPU || !p.Pointwise() || len(p.Operands) > 0 || len(p.traffic) < 5 || p.lanes == p.VectorBytes {
		return
	}
	values := p.Sweeps[0].Values()
	forms := p.forms(values)
	repeats := func(e *ir.Expr) bool {
		return slices.ContainsFunc(forms.members[forms.of[e].number], func(other *ir.Expr) bool {
			apart := forms.of[other].place - forms.of[e].place
			return apart != 0 && max(apart, -apart) <= p.lanes/2
		})
	}
	var computed, loads []*ir.Expr
	outermost(values, func(e *ir.Expr) bool {
		slides := forms.of[e].loads > 1 && repeats(e)
		if slides {
			computed = append(computed, e)
		} else if forms.of[e].loads == 1 && e.Op == ir.Load {
			loads = append(loads, e)
		}
		return slides
	})
	p.slides = forms.slides(computed, p.lanes/2, func(*ir.Expr) int64 { return 0 })
	if p.vectorFillsLine() { // elsewhere most loads stay within a cache line, and cost no more than a shift
		p.loadSlides = forms.slides(loads, p.lanes-1, p.pastAligned)
	}
}

// slides groups values into Slides of at most some reach. Each starts with a load so many elements before its first value, if that is not 0.
func (f forms) slides(values []*ir.Expr, reach int64, lead func(*ir.Expr) int64) (all []Slide) {
	slices.SortStableFunc(values, func(a, b *ir.Expr) int {
		return cmp.Or(cmp.Compare(f.of[a].number, f.of[b].number), cmp.Compare(f.of[a].place, f.of[b].place))
	})
	for len(values) > 0 {
		var s Slide
		first := f.of[values[0]]
		if n := lead(values[0]); n > 0 {
			index := prove.Linear(values[0].Args[0])
			index.Const, first.place = index.Const-n, first.place-n
			s = Slide{{values[0].Buffer.At(index.Expr()).Load(), 0}}
		}
		for ; len(values) > 0; values = values[1:] {
			next := f.of[values[0]]
			if next.number != first.number || next.place-first.place > reach {
				break
			}
			s = append(s, Place{values[0], next.place - first.place})
		}
		if s.Reach() > 0 && len(all) < maxCopies {
			all = append(all, s)
		}
	}
	return all
}

// pastAligned is how far past the start of a vector a load lies, if that is the same in every row.
func (p *Plan) pastAligned(load *ir.Expr) int64 {
	index := prove.Linear(load.Args[0]).Plus(-1, prove.Linear(p.X.Var.Ref()))
	past := (index.Const%p.lanes + p.lanes) % p.lanes
	if index.Const = 0; !(*prove.Scope)(nil).Divisible(index.Expr(), p.lanes) {
		return 0
	}
	return past
}

// Slides lists the values whose lanes c shifts.
func (p *Plan) Slides(c Config) []Slide {
	if c[Realign] == 0 {
		return p.slides
	}
	return slices.Concat(p.slides, p.loadSlides)
}

type forms struct {
	of      map[*ir.Expr]form // none for a value that depends on X other than through plain loads at unit stride
	members map[int][]*ir.Expr
}

func (p *Plan) forms(values []*ir.Expr) forms {
	all, numbers, along := forms{map[*ir.Expr]form{}, map[int][]*ir.Expr{}}, map[string]int{}, fuse.Users(p.X.Var, values...)
	var origins []*ir.Expr
	ir.WalkShared(func(e *ir.Expr) {
		var f form
		key := fmt.Sprint(e.Op, e.Type)
		switch {
		case !along[e]:
			key = fmt.Sprintf("%p", e)
		case e.Op == ir.Load:
			index := prove.Linear(e.Args[0])
			slope, _, linear := index.Split(p.X.Var)
			if !linear || !slope.Expr().IsInt(1) || e.Mask != nil {
				return
			}
			f.place, f.loads, index.Const = index.Const, 1, 0
			origin := index.Expr()
			origins = append(origins, origin)
			key = fmt.Sprintf("%p %d", e.Buffer, slices.IndexFunc(origins, func(o *ir.Expr) bool { return ir.Equal(o, origin) }))
		case len(e.Args) == 0 || e.Op == ir.Select || !e.Type.Elem.IsFloat() && !e.Type.Elem.IsInteger():
			return
		default:
			for _, arg := range e.Args {
				part, known := all.of[arg]
				if !known {
					return
				}
				if f.loads == 0 {
					f.place = part.place
				}
				f.loads = min(f.loads+part.loads, 2)
				key += fmt.Sprint(" ", part.number, " ", min(part.loads, 1)*(part.place-f.place))
			}
		}
		if numbers[key] == 0 {
			numbers[key] = len(numbers) + 1
		}
		f.number = numbers[key]
		all.of[e], all.members[f.number] = f, append(all.members[f.number], e)
	}, values...)
	return all
}
