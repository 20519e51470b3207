package gpu

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/autotune/autotune/compiler/internal/irtest"
)

var randomNests = flag.Int("nests", 300, "how many random nests to lower and run")

// nestWriter writes random nests whose parallel loops have independent iterations, sums
// apart: a stage writes each element of one buffer at most once, and reads only the others.
type nestWriter struct {
	*rand.Rand
	buffers []string // those in scope, each of 64 elements in this block
	turns   []string // the variables of the serial loops around
	names   int
}

func (w *nestWriter) pick(options ...string) string { return options[w.IntN(len(options))] }

func (w *nestWriter) fresh(prefix string) string {
	w.names++
	return fmt.Sprint(prefix, w.names)
}

// element maps different i below 64 to different elements of buffer.
func (w *nestWriter) element(buffer, i string) string {
	index := w.pick(i, i, "63 - "+i, "("+i+" + 1)%64", i+"%8*8 + "+i+"//8", "("+i+" + "+w.pick(w.turns...)+")%64")
	if buffer[0] == 'S' {
		return buffer + "[" + index + "]"
	}
	return buffer + "[b, " + index + "]"
}

func (w *nestWriter) stage() string {
	position := w.IntN(len(w.buffers))
	to, from := w.buffers[position], w.buffers[(position+1+w.IntN(len(w.buffers)-1))%len(w.buffers)]
	value := "(" + w.element(from, w.pick("i", "i", "0", "(i//2)")) + " + i32(i))%100"
	body := w.pick(
		w.element(to, "i")+" = "+value,
		"let v = "+value+"; "+w.element(to, "i")+" = v",
		w.element(to, w.pick("i", "0", "(i//4)"))+" += "+value,
		"if "+w.element(from, "i")+"%2 == 0 { "+w.element(to, "i")+" = "+value+" }",
		"if i%3 == 0 { "+w.element(to, "i")+" = "+value+" }",
	)
	return w.pick(
		"thread i<"+w.pick("64", "64", "33", "8", "1", "n")+" { "+body+" }",
		"thread u<"+w.pick("2", "8")+" { thread t<"+w.pick("8", "5")+" { let i = u*8 + t; "+body+" } }",
		"thread.y i<4 { "+body+" }",
		"thread t<16 { for j<3 { let i = j*16 + t; "+body+" } }",
		"{ let i = 5; "+body+" }",
	)
}

func (w *nestWriter) list(depth int) string {
	var stmts []string
	for range 1 + w.IntN(3) {
		stmts = append(stmts, w.statement(depth))
	}
	return strings.Join(stmts, "\n")
}

func (w *nestWriter) statement(depth int) string {
	inner := *w
	defer func() { w.names = max(w.names, inner.names) }()
	switch choice := w.IntN(8); {
	case depth == 0 || choice > 3:
		return w.stage()
	case choice == 0:
		k := inner.fresh("k")
		inner.turns = append([]string{k}, w.turns...)
		return "for " + k + "<" + w.pick("2", "3", "m", "b") + " {\n" + inner.list(depth-1) + "\n}"
	case choice == 1:
		cond := w.pick("b == 0", w.pick(w.turns...)+"%2 == 1", w.element(w.pick(w.buffers...), "3")+" < 5")
		return "if " + cond + " {\n" + inner.list(depth-1) + "\n} else {\n" + inner.list(depth-1) + "\n}"
	case choice == 2:
		v := inner.fresh("v")
		inner.turns = append([]string{v}, w.turns...)
		return "{ let " + v + " = index(" + w.element(w.pick(w.buffers...), "7") + ")\n" + inner.list(depth-1) + "\n}"
	}
	s := inner.fresh("S")
	inner.buffers = append([]string{s}, w.buffers...)
	return "{ alloc " + s + ": i32[64]; thread t<64 { " + s + "[t] = i32(t) }\n" + inner.list(depth-1) + "\n}"
}

func TestRandomNestsComputeWhatTheirLoopsDoSerially(t *testing.T) {
	refused := 0
	for seed := range uint64(*randomNests) {
		w := &nestWriter{Rand: rand.New(rand.NewPCG(seed, 0)), buffers: []string{"X", "Y"}, turns: []string{"b"}}
		m := irtest.Parse(t, "module(X Y: i32[2, 64], n m)\nblock b<2 {\n"+w.list(3)+"\n}")
		lowered, err := through(t, "barriers")(m)
		if refusal := new(RefusalError); errors.As(err, &refusal) {
			refused++
			t.Logf("seed %d: %v", seed, err)
			continue
		}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			agree(t, lowered, m, sizes{"n": int64(seed % 20), "m": int64(seed % 3)})
		})
	}
	if refused > *randomNests/20 {
		t.Errorf("%d of %d nests were refused", refused, *randomNests)
	}
}

// chainedNest sums X under a guard in two steps, broadcasts the sum back on some of its
// thread axes, and stores it. A wider sibling may put all of that under masks.
func chainedNest(r *rand.Rand) (header, nest, reference string) {
	var shape, each, held, stored []string
	var first, second, back []string
	var parallel, serial, wider string
	for i, name := range []string{"b", "z", "y", "x"} {
		extent := [][]int{{1, 2, 5}, {1, 2, 3}, {1, 2, 4, 5}, {1, 2, 8, 12, 32, 33, 40}}[i]
		n := extent[r.IntN(len(extent))]
		shape, each = append(shape, fmt.Sprint(n)), append(each, name)
		serial += fmt.Sprintf("for %s<%d { ", name, n)
		if i > 0 {
			parallel += fmt.Sprintf("thread %s<%d { ", name, n)
			wider += fmt.Sprintf("thread %s<%d { ", name, n+r.IntN(4)/3)
		}
		heldAt, storedAt := "0", "0"
		switch r.IntN(3) {
		case 0:
			heldAt, storedAt = name, name
		case 1:
			first = append(first, name)
		default:
			second = append(second, name)
		}
		if heldAt == "0" && i > 0 && r.IntN(2) == 0 {
			back, storedAt = append(back, name), name
		}
		held, stored = append(held, heldAt), append(stored, storedAt)
	}
	list := func(names []string) string { return strings.Join(names, ", ") }
	step := func(over []string, fold, to, value string) string {
		if len(over) == 0 {
			return fmt.Sprintf("%s = %s", to, value)
		}
		return fmt.Sprintf("collective %s { %s %s = %s }", list(over), fold, to, value)
	}
	header = fmt.Sprintf("module(X Y: i32[%s])", list(shape))
	value := fmt.Sprintf("((b + z + y + x)%%3 == %d ? 0 : X[%s])", r.IntN(4), list(each))
	nest = fmt.Sprintf("block b<%s { %s} } }; %s private s: i32[]; private u: i32[]; private m: i32[]\n%s; %s; %s; Y[%s] = m[] } } } }",
		shape[0], wider, parallel, step(first, "add", "s[]", value), step(second, "add", "u[]", "s[]"), step(back, "", "m[]", "u[]"), list(stored))
	reference = fmt.Sprintf("global S: i32[%s]\n%sS[%s] = 0 } } } }\n%[2]sS[%[3]s] += %s } } } }\n%[2]sY[%[5]s] = S[%[3]s] } } } }",
		list(shape), serial, list(held), value, list(stored))
	return header, nest, reference
}

func TestRandomChainsOfCollectivesComputeTheirSums(t *testing.T) {
	for seed := range uint64(*randomNests) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			header, nest, reference := chainedNest(rand.New(rand.NewPCG(seed, 1)))
			computes(t, header, nest, reference)
		})
	}
}
