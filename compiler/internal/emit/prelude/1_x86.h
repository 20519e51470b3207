// What x86 does in one instruction. Inline assembly stands in for immintrin.h, which takes longer to compile than a kernel.

//: hold float native avx
// Left alone, gcc repeats a load at each use, and a register tile then waits for loads and not arithmetic.
INLINE $V $self($V x) { asm("" : "+v"(x)); return x; }

//: muladd float native avx
// If a factor's life ends here, gcc may give its register to the sum, and then spills the sums of a full tile.
INLINE $V $self($V sum, $V a, $V b) {
  asm("vfmadd231$P %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  asm volatile("" : : "v"(a), "v"(b));
  return sum;
}

//: swapmiddle 32B avx2
INLINE $V $self($V x) { $V r; asm("vpermpd $0xd8, %1, %0" : "=x"(r) : "x"(x)); return r; }

//: atmost float native avx
INLINE $V $self($V x, $V limit) { $V r; asm("vmin$P %2, %1, %0" : "=v"(r) : "v"(limit), "v"(x)); return r; }

//: atleast float native avx
INLINE $V $self($V x, $V limit) { $V r; asm("vmax$P %2, %1, %0" : "=v"(r) : "v"(limit), "v"(x)); return r; }

//: atmost float native sse2
INLINE $V $self($V x, $V limit) { asm("min$P %1, %0" : "+x"(limit) : "x"(x)); return limit; }

//: atleast float native sse2
INLINE $V $self($V x, $V limit) { asm("max$P %1, %0" : "+x"(limit) : "x"(x)); return limit; }

//: min,max i8,i32 native avx
INLINE $V $self($V a, $V b) { $V r; asm("vp$ops$S %2, %1, %0" : "=v"(r) : "v"(a), "v"(b)); return r; }

//: min,max u8 native avx
INLINE $V $self($V a, $V b) { $V r; asm("vp$opub %2, %1, %0" : "=v"(r) : "v"(a), "vm"(b)); return r; }

//: mul i8,u8 x4,x8 x86
// x86 multiplies no bytes, and for so few gcc takes them one by one. Even and odd ones go as halves of 16-bit lanes.
INLINE $V $self($V a, $V b) {
  typedef u16 pairs __attribute__((vector_size($B)));
  return ($V)(((pairs)a * (pairs)b & 0xff) | ((pairs)a >> 8) * ((pairs)b & 0xff00));
}

//: sqrt float native avx
INLINE $V $self($V x) { $V r; asm("vsqrt$P %1, %0" : "=v"(r) : "v"(x)); return r; }

//: sqrt float native sse2
INLINE $V $self($V x) { $V r; asm("sqrt$P %1, %0" : "=x"(r) : "x"(x)); return r; }

//: floor float native avx512
INLINE $V $self($V x) { $V r; asm("vrndscale$P $9, %1, %0" : "=v"(r) : "v"(x)); return r; }

//: floor float native avx2
INLINE $V $self($V x) { $V r; asm("vround$P $9, %1, %0" : "=x"(r) : "x"(x)); return r; }

//: any i32,i64 native avx512
INLINE bool $self($V mask) { return maskbits_$V(mask) != 0; }

//: any i32,i64 native avx2
INLINE bool $self($V mask) { int signs; asm("vmovmskps %1, %0" : "=r"(signs) : "x"(mask)); return signs != 0; }

//: maskbits native avx512
INLINE u16 $self($V mask) { u16 k; asm("vpmov$S2m %1, %0" : "=k"(k) : "v"(mask)); return k; }

//: maskbits wide avx512
INLINE u64 $self($V mask) { return $op_$H(low_$V(mask)) | (u64)$op_$H(high_$V(mask)) << $N / 2; }

//: splatbfloat f32 x16 avx512
INLINE $V $self(const bf16 *p) {
  $V r;
  asm("vpbroadcastw %1, %0%{%2%}%{z%}" : "=v"(r) : "m"(*p), "Yk"(0xaaaaaaaau));
  return r;
}

//: maskload native x4,x8,x16,x32,x64 avx512
INLINE $V $self(const $T *p, $M mask) {
  $V r;
  asm("vmovdqu$bits %1, %0%{%2%}%{z%}" : "=v"(r) : "m"(*(const unaligned_$V *)p), "Yk"(maskbits_$M(mask)));
  return r;
}

//: maskstore native x4,x8,x16,x32,x64 avx512
INLINE void $self($T *p, $V value, $M mask) {
  asm("vmovdqu$bits %1, %0%{%2%}" : "+m"(*(unaligned_$V *)p) : "v"(value), "Yk"(maskbits_$M(mask)));
}

//: maskstream x8,x16 32B,64B 16bit,32bit,64bit avx512
// A masked store fetches every line that its vector spans. One that is then streamed must first be
// thrown out again, so lanes that fit an aligned vector are moved to it.
INLINE void $self($T *p, $V value, $M mask) {
  u32 lanes = maskbits_$M(mask), skew = (u64)p / sizeof($T) % $N;
  if (lanes << skew >> $N) skew = 0;
  asm("vperm$S %0, %1, %0" : "+v"(value) : "v"(($U){$<#>} - splat_$U(skew)));
  asm("vmovdqu$bits %1, %0%{%2%}" : "+m"(*(unaligned_$V *)(p - skew)) : "v"(value), "Yk"((u16)(lanes << skew)));
}

//: maskload native 32bit,64bit avx
INLINE $V $self(const $T *p, $M mask) {
  $V r;
  asm("vpmaskmov$S %1, %2, %0" : "=x"(r) : "m"(*(const unaligned_$V *)p), "x"(mask));
  return r;
}

//: maskstore 32B 32bit avx2
// AMD's cores take a dozen cycles over a masked store, so there the first lanes go as four, two and one.
INLINE void $self($T *p, $V value, $M mask) {
#ifdef __SSE4A__
  const int lanes = __builtin_ia32_movmskps256((f32x8)mask);
  if ((lanes & (lanes + 1)) == 0) {
    const int count = __builtin_popcount(lanes);
    $H rest = low_$V(value);
    if (count & 8) store_$V(p, value);
    if (count & 4) store_$H(p, rest), rest = high_$V(value);
    if (count & 2) __builtin_memcpy(p + (count & 4), &rest, 8), rest = permute_$H(rest, rest, 2, 3, 2, 3);
    if (count & 1) p[count - 1] = rest[0];
    return;
  }
#endif
  asm("vpmaskmovd %1, %2, %0" : "+m"(*(unaligned_$V *)p) : "x"(value), "x"(mask));
}

//: maskload x8 8bit,16bit avx2
// No instruction masks such narrow lanes. The first few, which a tail has, go as pieces of 8, 4, 2 and 1 bytes.
INLINE $V $self(const $T *p, $M mask) {
  const int lanes = __builtin_ia32_movmskps256((f32x8)mask), bytes = __builtin_popcount(lanes) * sizeof($T);
  if (lanes == 255) return load_$V(p);
  $V r = {0};
  if (lanes & (lanes + 1)) {
    for (int i = 0; i < $N; i++) if (mask[i]) r[i] = p[i];
    return r;
  }
  const u8 *rest = (const u8 *)p + (bytes & 8);
  u64 first = 0, last = bytes & 1 ? rest[bytes & 6] : 0;
  u32 four;
  u16 two;
  if (bytes & 2) __builtin_memcpy(&two, rest + (bytes & 4), 2), last = last << 16 | two;
  if (bytes & 4) __builtin_memcpy(&four, rest, 4), last = last << 32 | four;
  if (bytes & 8) __builtin_memcpy(&first, p, 8);
  const u64x2 all = {bytes & 8 ? first : last, bytes & 8 ? last : 0};
  __builtin_memcpy(&r, &all, sizeof r);
  return r;
}

//: maskload x16,x32 8bit avx2
INLINE $V $self(const $T *p, $M mask) { return join_$V($op_$H(p, low_$M(mask)), $op_$H(p + $N / 2, high_$M(mask))); }

//: maskstore x16,x32 8bit avx2
INLINE void $self($T *p, $V value, $M mask) {
  $op_$H(p, low_$V(value), low_$M(mask));
  $op_$H(p + $N / 2, high_$V(value), high_$M(mask));
}

//: maskstore x8 8bit,16bit avx2
INLINE void $self($T *p, $V value, $M mask) {
  const int lanes = __builtin_ia32_movmskps256((f32x8)mask), bytes = __builtin_popcount(lanes) * sizeof($T);
  if (lanes == 255) {
    store_$V(p, value);
    return;
  }
  if (lanes & (lanes + 1)) {
    for (int i = 0; i < $N; i++) if (mask[i]) p[i] = value[i];
    return;
  }
  u64x2 all = {0};
  __builtin_memcpy(&all, &value, sizeof value);
  u8 *to = (u8 *)p;
  u64 rest = all[0];
  if (bytes & 8) __builtin_memcpy(to, &rest, 8), to += 8, rest = all[1];
  if (bytes & 4) __builtin_memcpy(to, &rest, 4), to += 4, rest >>= 32;
  if (bytes & 2) __builtin_memcpy(to, &rest, 2), to += 2, rest >>= 16;
  if (bytes & 1) *to = rest;
}

//: maskstore native 32bit,64bit avx
INLINE void $self($T *p, $V value, $M mask) {
  asm("vpmaskmov$S %1, %2, %0" : "+m"(*(unaligned_$V *)p) : "x"(value), "x"(mask));
}

//: stream native avx
INLINE void $self($T *p, $V value) { asm("vmovntps %1, %0" : "=m"(*(unaligned_$V *)p) : "v"(value)); }

//: stream native sse2
INLINE void $self($T *p, $V value) { asm("movntps %1, %0" : "=m"(*(unaligned_$V *)p) : "x"(value)); }

//: register 4B avx
INLINE i32x4 $self($V v) { return (i32x4){(i32)v}; }

//: register 8B avx
INLINE i64x2 $self($V v) { return (i64x2){(i64)v}; }

//: register native avx
INLINE $V $self($V v) { return v; }

//: source avx
// The operand of a widening. Straight from memory, a Zen 3 does twice as many. clang would put every operand there.
#ifdef __clang__
#define $self(x) "v"(register_$V(x))
#else
#define $self(x) "vm"(x)
#endif

//: convert i32 native from:i8 avx
INLINE $V $self($A v) { $V r; asm("vpmovsxbd %1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert i32 native from:u8 avx
INLINE $V $self($A v) { $V r; asm("vpmovzxbd %1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert u32 native from:bf16 avx
INLINE $V $self($A v) { $V r; asm("vpmovzxwd %1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert f64 native x4,x8 from:f32 avx
INLINE $V $self($A v) { $V r; asm("vcvtps2pd %1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert i64 native x4,x8 from:i32 avx
INLINE $V $self($A v) { $V r; asm("vpmovsxdq %1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert i64 native x4,x8 from:i8 avx
INLINE $V $self($A v) { $V r; asm("vpmovsxbq %x1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert i64 native x4,x8 from:u8 avx
INLINE $V $self($A v) { $V r; asm("vpmovzxbq %x1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert f64 native x4,x8 from:i32 avx
INLINE $V $self($A v) { $V r; asm("vcvtdq2pd %1, %0" : "=v"(r) : source_$A(v)); return r; }

//: convert i8,u8 x16 from:i32 avx512
INLINE $V $self($A v) { $V r; asm("vpmovdb %1, %0" : "=v"(r) : "v"(v)); return r; }

//: convert i8 x16,x32,x64 from:i32 avx2
INLINE $V $self($A v) { return join_$V(convert_$G_$H(low_$A(v)), convert_$G_$H(high_$A(v))); }

//: convert i32 x16 from:i64 avx512
INLINE $V $self($A v) { return permute_$V(($V)low_$A(v), ($V)high_$A(v), $<2 * #>); }

//: convert i32 x8 from:i64 avx2
INLINE $V $self($A v) { return ($V)swapmiddle_f32x8(evenlanes_f32x8((f32x8)low_$A(v), (f32x8)high_$A(v))); }

//: convert i8,u8 x16 from:i64 avx512
INLINE $V $self($A v) { return convert_i32x16_$V(convert_$A_i32x16(v)); }

//: saturate i64 x8 from:f64 avx512
INLINE $V $self($A x) {
  const $A inside = select_$A(x == x, clamp_$A(x, -0x1p63, 0x1.fffffffffffffp62), ($A){0});
  return convert_$A_$V(inside) | ((x >= 0x1p63) & $most);
}

//: saturate i64 x8 from:f32 avx512
INLINE $V $self($A x) { return saturate_f64x8_$V(convert_$A_f64x8(x)); }

//: convert i8,u8 x8 from:i32 avx2
INLINE $V $self($A v) {
  i32x4 bytes;
  v &= 255;
  asm("vpackusdw %2, %1, %0; vpackuswb %0, %0, %0" : "=x"(bytes) : "x"(low_$A(v)), "x"(high_$A(v)));
  return ($V)((i64x2)bytes)[0];
}

//: convert i8,u8 x4 from:i32 avx
INLINE $V $self($A v) { return ($V)(($A)permute_i8x16((i8x16)v, (i8x16)v, 0, 4, 8, 12, $<0, 0, 0>))[0]; }

//: convert i8,u8 x4,x8 from:i64 avx2
INLINE $V $self($A v) { return convert_i32$x_$V(convert_$A_i32$x(v)); }

//: convert i32 x4 from:i64 avx2
INLINE $V $self($A v) { return ($V)evenlanes_f32x4((f32x4)low_$A(v), (f32x4)high_$A(v)); }

//: convert f32,f64 x4 from:i64 avx2
// AVX2 has no such instruction. Added to the bits of 1.5 * 2^52, an integer under 2^51 makes that float so much larger.
INLINE $V $self($A v) {
  const u64x4 biased = (u64x4)v + 0x4338000000000000;
  if (__builtin_expect(any_$A(biased >> 52 != 0x433), 0)) {
    asm volatile("" : "+x"(v)); // or gcc takes the lanes apart before the test
    return __builtin_convertvector(v, $V);
  }
  return __builtin_convertvector((f64x4)biased - 0x1.8p52, $V);
}

//: convert f32,f64 x8 from:i64 avx2
INLINE $V $self($A v) { return join_$V(convert_$G_$H(low_$A(v)), convert_$G_$H(high_$A(v))); }

//: join 32B avx2
// Through memory, the load would wait for both stores to end.
INLINE $V $self($H low, $H high) { return pick_$V(low, high, $<#>); }

//: saturate i64 x4 from:f64 avx2
INLINE $V $self($A x) {
  if (__builtin_expect(any_$V(~(abs_$A(x) < 0x1p51)), 0)) return ($V){$<saturate_f64_$T(x[#])>};
  asm("vroundpd $11, %0, %0" : "+x"(x));
  return ($V)(x + 0x1.8p52) - ($V)splat_$A(0x1.8p52);
}

//: saturate i64 x4 from:f32 avx2
INLINE $V $self($A x) { return saturate_f64x4_$V(convert_$A_f64x4(x)); }

//: saturate i64 x8 from:f32,from:f64 avx2
INLINE $V $self($A x) { return join_$V(saturate_$G_$H(low_$A(x)), saturate_$G_$H(high_$A(x))); }

//: convert bf16 x8 from:u32 avx2
// Every lane holds 16 bits at most.
INLINE $V $self($A v) { $V r; asm("vpackusdw %2, %1, %0" : "=x"(r) : "x"(low_$A(v)), "x"(high_$A(v))); return r; }

//: widen bf16 x8 avx2
// A load can fill both halves of a register for nothing, and one shuffle then does the work of an extension and a shift.
INLINE f32$x $self($V h) {
#ifdef __clang__
  const i64x4 twice = __builtin_shufflevector((i64x2)h, (i64x2)h, 0, 1, 0, 1);
#else
  const i64x4 twice = __builtin_ia32_vbroadcastsi256((i64x2)h);
#endif
  f32$x r;
  asm("vpshufb %2, %1, %0" : "=x"(r) : "x"(twice), "x"((u32$x){$<0x0100ffff + # * 0x02020000>}));
  return r;
}

//: widen f16 scalar avx
INLINE f32 $self($V h) { return widen_f16x4((f16x4){h})[0]; }

//: narrow f16 scalar avx
INLINE $V $self(f32 x) { return narrow_f16x4((f32x4){x})[0]; }

//: widen f16 x16 avx2
INLINE f32$x $self($V h) { return join_f32$x(widen_$H(low_$V(h)), widen_$H(high_$V(h))); }

//: widen f16 x4,x8,x16 avx
INLINE f32$x $self($V h) { f32$x r; asm("vcvtph2ps %1, %0" : "=v"(r) : source_$V(h)); return r; }

//: narrow f16 x4 avx
INLINE $V $self(f32$x x) { i64x2 r; asm("vcvtps2ph $0, %1, %0" : "=x"(r) : "x"(x)); return ($V)r[0]; }

//: narrow f16 x8 avx
INLINE $V $self(f32$x x) { $V r; asm("vcvtps2ph $0, %1, %0" : "=x"(r) : "x"(x)); return r; }

//: narrow f16 x16 avx512
INLINE $V $self(f32$x x) { $V r; asm("vcvtps2ph $0, %1, %0" : "=v"(r) : "v"(x)); return r; }

//: narrow f16 x16 avx2
INLINE $V $self(f32$x x) { return join_$V(narrow_$H(low_f32$x(x)), narrow_$H(high_f32$x(x))); }

//: mullow native avx
INLINE $V $self($V a, $V b) { $V r; asm("vpmuludq %2, %1, %0" : "=v"(r) : "v"(a), "v"(b)); return r; }

//: mullow native sse2
INLINE $V $self($V a, $V b) { asm("pmuludq %1, %0" : "+x"(a) : "x"(b)); return a; }

//: narrow bf16 x16 avx512
// The instruction for this would flush subnormal numbers.
INLINE $V $self(f32$x x) {
  u32$x rounded = (u32$x)x + 0x7fff;
  u16 odd, nan;
  $V halves;
  asm("vptestmd %2, %1, %0" : "=k"(odd) : "v"(x), "v"(splat_u32$x(1 << 16)));
  asm("vcmpunordps %1, %1, %0" : "=k"(nan) : "v"(x));
  asm("vpsubd %1, %0, %0%{%2%}" : "+v"(rounded) : "v"(splat_u32$x(-1)), "Yk"(odd));
  asm("vmovdqa32 %1, %0%{%2%}" : "+v"(rounded) : "v"(splat_u32$x(-1)), "Yk"(nan));
  asm("vpermw %1, %2, %g0" : "=v"(halves) : "v"(rounded), "v"((u32$x){$<(4 * # + 3) * 65536 + 4 * # + 1>}));
  return halves;
}
