package registerize_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// programs writes random loop programs. Every index term lies in 0 to 3, and a few
// accesses are used over and over, so that groups, overlaps and cuts are all common.
// Some programs race or read what is unset; the test leaves those out.
type programs struct {
	rng      *rand.Rand
	elem     string
	threaded bool
	names    int
}

// context is what a statement may use.
type context struct {
	depth    int
	terms    []string
	accesses []string // each lacks its closing bracket
	uniform  bool     // every thread of the block gets here
}

func (p *programs) pick(choices ...string) string { return choices[p.rng.IntN(len(choices))] }

func (p *programs) name(stem string) string {
	p.names++
	return fmt.Sprint(stem, p.names)
}

func randomProgram(rng *rand.Rand) string {
	p := &programs{rng: rng, threaded: rng.IntN(3) == 0}
	p.elem = p.pick("f32", "f32", "f16", "bf16", "i8", "u8", "i32")
	c := context{terms: []string{"0", "0", "p", "q"}, uniform: true}
	if p.threaded {
		c.terms = append(c.terms, "tx")
	}
	for range 2 + rng.IntN(4) {
		c.accesses = append(c.accesses, p.access(c))
	}
	start := "private P: T[8]; register r: index; r = p\nfor z<" + p.pick("8", "8", "8", "8", "4", "n") + " { P[z] = X[z] }"
	body := start + "\n" + p.list(c, 3+rng.IntN(6))
	if p.threaded {
		body = "launch k grid(2) block(2) {\nshared S: T[2, 8]; for z<8 { S[tx, z] = X[z] }\n" + body + "}"
	}
	return strings.ReplaceAll("module(X A: T[8], M: T[4, 8], I: i32[4, 4], p q n)\n"+body, "T[", p.elem+"[")
}

func (p *programs) term(c context) string {
	switch p.rng.IntN(12) {
	case 0:
		return "index(" + p.position(c) + ")"
	case 1:
		return p.pick("r", "min(n, 1)", "(p + q) // 2", "(n > 0 ? index("+p.position(c)+") : 1)")
	case 2, 3, 4, 5:
		return c.terms[len(c.terms)-1]
	}
	return p.pick(c.terms...)
}

func (p *programs) row(c context) string {
	if p.threaded {
		return "bx*2 + tx"
	}
	return p.pick("0", "1", p.pick(c.terms...))
}

// position is an element of I, which always holds 0 to 3.
func (p *programs) position(c context) string {
	return "I[" + p.row(c) + ", " + p.pick("0", "0", "1", p.pick(c.terms...), "index(I["+p.row(c)+", 0])") + "]"
}

func (p *programs) access(c context) string {
	index := p.term(c) + p.pick("", "", " + 1", " + 2")
	if p.threaded {
		return p.pick("M[bx*2 + tx, ", "M[bx*2 + tx, ", "S[tx, ", "S[tx, ", "P[") + index
	}
	return p.pick("A[", "A[", "P[", "M["+p.row(c)+", ") + index
}

func (p *programs) target(c context) string {
	if p.rng.IntN(8) == 0 {
		return p.access(c)
	}
	return p.pick(c.accesses...)
}

func (p *programs) value(c context, depth int) string {
	switch kind := p.rng.IntN(11); {
	case depth > 0 && kind < 4:
		return "(" + p.value(c, depth-1) + p.pick(" + ", " - ", " * ") + p.pick(p.value(c, depth-1), "3", "101") + ")"
	case depth > 0 && kind == 4:
		return "(" + p.condition(c, depth-1) + " ? " + p.value(c, depth-1) + " : " + p.value(c, depth-1) + ")"
	case kind == 5:
		return "X[" + p.term(c) + "]"
	case kind == 6 && depth > 0:
		return fmt.Sprintf("(%s >= 2 ? X[%[1]s - 2] : X[7])", p.pick(c.terms...))
	}
	return p.target(c) + "]"
}

func (p *programs) condition(c context, depth int) string {
	if p.rng.IntN(3) == 0 {
		return p.value(c, depth) + " < " + p.value(c, 0)
	}
	return p.term(c) + p.pick(" < 2", " == 1", " > 0")
}

func (p *programs) list(c context, length int) string {
	var text strings.Builder
	for range length {
		text.WriteString(p.statement(&c) + "\n")
	}
	return text.String()
}

func (p *programs) inner(c context) string {
	c.depth++
	return " {\n" + p.list(c, 1+p.rng.IntN(3)) + "}"
}

// knowing is c with one more variable, and an access that is likely to use it.
func (p *programs) knowing(c context, variable string) context {
	c.terms = append(slices.Clone(c.terms), variable)
	c.accesses = append(slices.Clone(c.accesses), p.access(c))
	return c
}

func (p *programs) statement(c *context) string {
	switch kind := p.rng.IntN(20); {
	case kind < 6 && c.depth < 3:
		return p.compound(*c)
	case kind == 6:
		name := p.name("a")
		text := "let " + name + " = " + p.term(*c)
		*c = p.knowing(*c, name)
		return text
	case kind < 10:
		return p.unusual(*c)
	case kind < 13 && p.threaded:
		return p.cooperative(*c)
	}
	return p.target(*c) + "]" + p.pick(" = ", " += ") + p.value(*c, 2)
}

func (p *programs) compound(c context) string {
	switch p.rng.IntN(8) {
	case 0:
		return p.inner(c)
	case 1:
		c.uniform = false
		return "if " + p.condition(c, 1) + p.inner(c) + p.pick("", " else"+p.inner(c))
	case 2:
		return "if " + p.pick("n > 0", "p < q") + p.inner(c)
	case 3:
		name, size := p.name("L"), "0"
		if !p.threaded {
			size = "index(" + p.position(c) + ")"
		}
		c.accesses = append(slices.Clone(c.accesses), name+"[0", name+"["+p.pick("0", "1"))
		return fmt.Sprintf("{ private %s: T[%s + 3]; %[1]s[0] = 1; %[1]s[1] = 2; %[1]s[2] = 3\n%[3]s; free %[1]s }", name, size, p.inner(c))
	case 4:
		c.uniform = false
		name := p.name("k")
		return "for " + name + "<" + p.term(c) + p.inner(p.knowing(c, name))
	}
	name := p.name("k")
	return "for " + name + p.pick("<0", "<1", "<2", "<3", "<n", "<n", " in 1:+min(n, 3)") + p.inner(p.knowing(c, name))
}

func (p *programs) unusual(c context) string {
	to := p.target(c)
	switch p.rng.IntN(9) {
	case 0:
		return "atomic " + to + "] += " + p.value(c, 1)
	case 1, 2:
		return p.position(c) + " = i32((" + p.term(c) + " + 1) % 4)"
	case 3:
		return "r = (" + p.term(c) + " + 1) % 4"
	case 4:
		return to + ":+2 if ramp(0, 1, 2) < " + p.term(c) + "] += " + p.value(c, 1)
	case 5:
		return to + "] += fold_add(P[ramp(" + p.term(c) + ", 2, 2)])"
	case 6:
		if !p.threaded {
			return p.pick("call reverse(&A)", "A[ramp("+p.term(c)+", 3, 2)] = "+p.value(c, 1))
		}
	}
	return to + ":+2] += " + p.pick(p.target(c)+":+2]", p.value(c, 1))
}

// cooperative has what threads do to each other's elements.
func (p *programs) cooperative(c context) string {
	to := p.target(c) + "]"
	switch {
	case p.rng.IntN(3) == 0:
		return to + " += A[0]; if bx*2 + tx == p + 4 { A[0] = 1 }"
	case !c.uniform:
		return "atomic A[1] += " + to
	}
	neighbour := strings.NewReplacer("S[tx", "S[1 - tx", "M[bx*2 + tx", "M[bx*2 + 1 - tx").Replace(p.target(c)) + "]"
	name := p.name("v")
	return p.pick("barrier", "barrier; let "+name+" = "+neighbour+"; barrier; "+to+" += "+name, "barrier; "+neighbour+" += 1; barrier")
}
