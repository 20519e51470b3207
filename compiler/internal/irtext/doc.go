// Package irtext prints the loop IR and parses it back.
//
//	module scale(X Y: f32[n], a: f32, n)
//	block b<(n + 63) // 64 {
//	  thread t<64 {
//	    let i = b*64 + t
//	    if i < n { Y[i] = a * X[i] + 1 }
//	  }
//	}
//
// # Modules
//
// The first line names the module and its parameters; the name, or the whole line,
// may be left out. A bare name is a size, "a b: f32" are two scalars, "X: f32[n, 4]"
// is a buffer and "S: f32[]" one of rank 0. A shape may use a size declared after it.
// Types are boolean i8 u8 i32 i64 f16 bf16 f32 f64 index, and vectors such as f32x8.
//
// # Statements
//
// A newline or ";" ends a statement, and "#" starts a comment.
//
//	for k<8 {...}                  also unroll, vector, block, thread, lane
//	for k in 2:+6 {...}            start 2, extent 6
//	thread.y r<4 {...}             a loop whose axis is fixed
//	if c {...} else if d {...} else {...}
//	{...}                          a nested scope
//	produce T {...}                a scope that computes T
//	let i = e                      or with a type: let v: f32x8 = 0
//	alloc T: f32[8, 4]             memory not yet decided
//	private T: f32[8]
//	shared T: f32[8] at 128        at a byte offset
//	global T: i32[n] zeroed volatile
//	global U: f32[n] dense
//	register y: f32x8              read and written as plain y
//	free T
//	Y[i] = e                       += -= *= are short for Y[i] = Y[i] + e and so on
//	exclusive streaming Y[i] = e   either flag or both
//	atomic Y[i] += e
//	let old = atomic Y[i] += e
//	let v = shuffle(e, 16)
//	collective r, s { add A[] = e; max B[] = f }
//	collective r { A[] = e }       a broadcast
//	barrier
//	fence
//	prefetch far X[i]              far is optional
//	copy_async(S[i:+4], X[j:+4])   any intrinsic; await_copies(1) has a count
//	start_products(C[0:+32], A[0:+64], B[0:+64] transposed)   where A and B are declared swizzled
//	call f(&X, &Y, n + 1)
//	launch name grid(4) block(32, 2) shared 1024 narrow {...}
//
// Each part of a launch's head is optional; missing extents are 1. The name of a
// module, launch, producer or function may be a quoted string.
//
// # Expressions
//
// From the loosest binding to the tightest:
//
//	c ? a : b
//	||  |                          one operation, as are the next two
//	&&  &
//	==  !=  <  <=  >  >=           a > b is b < a
//	+  -
//	*  /  //  %                    / is for floats
//	-  !  ~
//
// The operands:
//
//	3  -1.5  2e9  inf  nan  true  false
//	3'i32  0.1'f64                 a constant of a given type
//	n  bx by bz tx ty tz
//	X[i, j]  X[i, j:+8]            one element; eight neighbours
//	X[v]                           a gather, where v is a vector
//	X[j:+8 if m]                   masked
//	f32(e)  index(e)               casts
//	quot rem pow gap min max neg abs floor exp decay weight log sqrt rsqrt tanh erf sigmoid gate sin cos pin
//	round_f16 round_bf16 fold_add fold_min fold_max
//	splat(e, lanes)  ramp(base, stride, lanes)  pack(a, b, ...)  lane(v, 3)
//	permute(a, b, 0, 8, ...)  funnel(a, b, n)  pick(table, places)
//	random(key, offset, position)  random(..., lanes)
//
// A number takes the type that its place calls for, and otherwise index, or f32 if it
// has a point or an exponent. A scalar is splat where a vector is called for. Nothing
// else is converted, folded or checked: package ircheck judges what was parsed.
//
// # Names
//
// Keywords are not reserved, and an inner definition may hide an outer one. The
// printer adds a suffix to a name that is taken in its scope, as in k_2, so what it
// prints parses back to the same tree, but for those hints and the payloads of NaNs.
package irtext
