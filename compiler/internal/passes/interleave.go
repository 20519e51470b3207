package passes

import (
	"slices"

	"github.com/autotune/autotune/compiler/graph"
	"github.com/autotune/autotune/compiler/internal/ir"
	"github.com/autotune/autotune/compiler/internal/prove"
)

// Interleave joins two to four scattered stores that fill a run between them, as channels do:
//
//	Y[ramp(i, 2)] = a; Y[ramp(i+1, 2)] = b
//	Y[i:+4] = permute(a, b, 0, 4, 1, 5); Y[i+4:+4] = permute(a, b, 2, 6, 3, 7)
//
// The earlier stores are put off, so it leaves alone a buffer that is also read. It assumes that no element is stored twice.
func Interleave(body []ir.Stmt) (out []ir.Stmt) {
	read := readBuffers(body)
	for _, s := range body {
		scatters := false
		ir.Walk([]ir.Stmt{s}, func(inner ir.Stmt) bool {
			_, _, stride := strided(inner)
			scatters = scatters || isChannel(stride)
			return !scatters
		})
		if scatters { // a channel with bindings has a block of its own
			s = ir.MapBodies(s, Unnest)
		}
		out = append(out, s)
	}
	return interleave(out, read)
}

func readBuffers(body []ir.Stmt) map[*ir.Buffer]bool {
	read := map[*ir.Buffer]bool{}
	ir.WalkExprs(body, func(e *ir.Expr) bool {
		read[e.Buffer] = true
		return true
	})
	return read
}

func interleave(body []ir.Stmt, read map[*ir.Buffer]bool) (out []ir.Stmt) {
	replaced := map[ir.Stmt][]ir.Stmt{}
	for i, s := range body {
		if run := channels(body[i:]); replaced[s] == nil && run != nil && !read[run[0].To.Buffer] {
			values := make([]*ir.Expr, len(run))
			for channel, store := range run {
				v := ir.NewVar("channel", store.Value.Type)
				values[channel], replaced[store] = v.Ref(), []ir.Stmt{&ir.Let{Var: v, Value: store.Value}}
			}
			last := run[len(run)-1]
			replaced[last] = append(replaced[last], storeRun(run[0], values)...)
		}
		if replaced[s] != nil {
			out = append(out, replaced[s]...)
		} else {
			out = append(out, ir.MapBodies(s, func(inner []ir.Stmt) []ir.Stmt { return interleave(inner, read) }))
		}
	}
	return out
}

const mostChannels = 4

func isChannel(stride int64) bool { return stride >= 2 && stride <= mostChannels }

// channels lists the stores that fill the gaps of the first statement, in order and with it first, or nil if some are missing.
func channels(body []ir.Stmt) []*ir.Store {
	first, start, stride := strided(body[0])
	if !isChannel(stride) {
		return nil
	}
	run := []*ir.Store{first}
	for _, s := range body[1:] {
		next, from, apart := strided(s)
		if apart != stride || next.To.Buffer != first.To.Buffer || next.To.Lanes != first.To.Lanes {
			continue
		}
		if gap := from.Plus(-1, start); len(gap.Terms) == 0 && gap.Const == int64(len(run)) {
			if run = append(run, next); int64(len(run)) == stride {
				return run
			}
		}
	}
	return nil
}

// strided takes apart an unmasked store to evenly spaced elements of a tensor. The stride of any other statement is 0.
func strided(s ir.Stmt) (_ *ir.Store, start prove.Sum, stride int64) {
	store, ok := s.(*ir.Store)
	if !ok || !store.To.Scattered() || store.To.Mask != nil || store.To.Buffer.Memory != ir.Global || store.To.Buffer.Elem == graph.Bool {
		return nil, start, 0
	}
	if index := store.To.Index[0]; index.Op == ir.Ramp && !index.ReadsMemory() {
		start = prove.Linear(index.Args[0])
		stride, _ = index.Args[1].ConstInt()
	}
	return store, start, stride
}

// storeRun writes the channels' values from where first starts.
func storeRun(first *ir.Store, values []*ir.Expr) (body []ir.Stmt) {
	lanes, n := int64(first.To.Lanes), int64(len(values))
	mix := func(a, b *ir.Expr, source func(lane int64) int64) *ir.Expr {
		v := ir.NewVar("mixed", a.Type)
		body = append(body, &ir.Let{Var: v, Value: ir.Mix(a, b, source)})
		return v.Ref()
	}
	from := slices.Clone(values)
	if n == 3 {
		// No two elements of a channel end up in the same lane, so one permutation serves all three vectors.
		for channel := range n {
			from[channel] = mix(values[channel], values[channel], func(lane int64) int64 {
				for (lane-channel)%3 != 0 {
					lane += lanes
				}
				return (lane - channel) / 3
			})
		}
		for i := range n {
			takes := func(channel int64) func(int64) int64 {
				return func(lane int64) int64 {
					if (i*lanes+lane)%3 == channel {
						return lanes + lane
					}
					return lane
				}
			}
			values[i] = mix(mix(from[0], from[1], takes(1)), from[2], takes(2))
		}
	}
	for round := int64(1); n != 3 && round < n; round *= 2 {
		for i := range n {
			values[i] = mix(from[i/2], from[i/2+n/2], func(lane int64) int64 { return lane%2*lanes + i%2*lanes/2 + lane/2 })
		}
		copy(from, values)
	}
	for i, v := range values {
		to := first.To.Buffer.At(offset(first.To.Index[0].Args[0], int64(i)*lanes))
		to.Lanes = first.To.Lanes
		body = append(body, &ir.Store{To: to, Value: v, Exclusive: first.Exclusive, Streaming: first.Streaming && mayStream(nil, to)})
	}
	return body
}
