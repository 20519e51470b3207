// What 64-bit Arm does in one instruction.

//: min,max float native neon
INLINE $V $self($V a, $V b) { $V r; asm("f$op %0.$L, %1.$L, %2.$L" : "=w"(r) : "w"(a), "w"(b)); return r; }

//: atmost float native neon
INLINE $V $self($V x, $V limit) { return min_$V(x, limit); }

//: atleast float native neon
INLINE $V $self($V x, $V limit) { return max_$V(x, limit); }

//: sqrt float native neon
INLINE $V $self($V x) { $V r; asm("fsqrt %0.$L, %1.$L" : "=w"(r) : "w"(x)); return r; }

//: floor float native neon
INLINE $V $self($V x) { $V r; asm("frintm %0.$L, %1.$L" : "=w"(r) : "w"(x)); return r; }

//: widen f16 scalar neon
INLINE f32 $self($V h) { return widen_f16x4((f16x4){h})[0]; }

//: narrow f16 scalar neon
INLINE $V $self(f32 x) { return narrow_f16x4((f32x4){x})[0]; }

//: widen f16 x4 neon
INLINE f32$x $self($V h) { f32$x r; asm("fcvtl %0.4s, %1.4h" : "=w"(r) : "w"(h)); return r; }

//: narrow f16 x4 neon
INLINE $V $self(f32$x x) { $V r; asm("fcvtn %0.4h, %1.4s" : "=w"(r) : "w"(x)); return r; }

//: mullow native neon
INLINE $V $self($V a, $V b) {
  $V r;
  asm("umull %0.2d, %1.2s, %2.2s" : "=w"(r) : "w"(convert_$V_u32x2(a)), "w"(convert_$V_u32x2(b)));
  return r;
}
