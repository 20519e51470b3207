// GCC vectors on any CPU. One that is wider than a register works as two halves where gcc would go lane by lane.
// Halves are not taken by a union: gcc 12 reorders accesses to unions that it has put in one stack slot.

//: type vector cpu
typedef $T $V __attribute__((vector_size($B)));

//: unaligned cpu
typedef $T $self __attribute__((vector_size($B), aligned(1), may_alias));

//: piece cpu
typedef $V $self __attribute__((may_alias));

//: low cpu
INLINE $H $self($V v) { return ((piece_$H *)&v)[0]; }

//: high cpu
INLINE $H $self($V v) { return ((piece_$H *)&v)[1]; }

//: join cpu
INLINE $V $self($H low, $H high) { $V v; ((piece_$H *)&v)[0] = low, ((piece_$H *)&v)[1] = high; return v; }

//: parts wide cpu
typedef struct { parts_$H low, high; } $self;

//: parts cpu
typedef $V $self;

//: split wide cpu
INLINE parts_$V $self($V v) { return (parts_$V){split_$H(low_$V(v)), split_$H(high_$V(v))}; }

//: whole wide cpu
INLINE $V $self(parts_$V parts) { return join_$V(whole_$H(parts.low), whole_$H(parts.high)); }

//: split,whole cpu
INLINE $V $self($V v) { return v; }

//: splat wide cpu
INLINE $V $self($T a) { return join_$V(splat_$H(a), splat_$H(a)); }

//: splat cpu
INLINE $V $self($T a) { return ($V){$<a>}; }

//: pack cpu
INLINE $V $self($<$T a#>) { return ($V){$<a#>}; }

//: ramp cpu
INLINE $V $self($T base, $T stride) { return ($V)(($U)splat_$V(base) + ($U){$<#>} * ($U)splat_$V(stride)); }

//: permute cpu
#if defined(__clang__) || __GNUC__ >= 12
#define $self(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define $self(a, b, ...) __builtin_shuffle(a, b, ($I){__VA_ARGS__})
#endif

//: evenlanes cpu
// Of every four lanes, two from a and then two from b.
INLINE $V $self($V a, $V b) { return permute_$V(a, b, $<# / 4 * 4 + # % 2 * 2 + # % 4 / 2 * $N>); }

//: oddlanes cpu
INLINE $V $self($V a, $V b) { return permute_$V(a, b, $<# / 4 * 4 + # % 2 * 2 + # % 4 / 2 * $N + 1>); }

//: pick cpu
#if defined(__clang__) || __GNUC__ >= 12
#define $self(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define $self(a, b, ...) picklanes_$V((__typeof__((a) + 0)[2]){a, b}, (const int[]){__VA_ARGS__})
#endif

//: picklanes cpu
INLINE $V $self(const void *both, const int *lanes) {
  $V r;
  for (int i = 0; i < $N; i++) __builtin_memcpy(($T *)&r + i, (const $T *)both + lanes[i], sizeof($T));
  return r;
}

//: load wide cpu
INLINE $V $self(const $T *p) { return join_$V(load_$H(p), load_$H(p + $N / 2)); }

//: load cpu
INLINE $V $self(const $T *p) { return *(const unaligned_$V *)p; }

//: store,stream wide cpu
INLINE void $self($T *p, $V value) { $op_$H(p, low_$V(value)), $op_$H(p + $N / 2, high_$V(value)); }

//: store,stream cpu
INLINE void $self($T *p, $V value) { *(unaligned_$V *)p = value; }

//: maskload wide avx
INLINE $V $self(const $T *p, $M mask) { return join_$V($op_$H(p, low_$M(mask)), $op_$H(p + $N / 2, high_$M(mask))); }

//: maskstore wide avx
INLINE void $self($T *p, $V value, $M mask) {
  $op_$H(p, low_$V(value), low_$M(mask));
  $op_$H(p + $N / 2, high_$V(value), high_$M(mask));
}

//: maskload cpu
INLINE $V $self(const $T *p, $M mask) {
  $V r = {0};
  for (int i = 0; i < $N; i++) if (mask[i]) r[i] = p[i];
  return r;
}

//: maskstore cpu
INLINE void $self($T *p, $V value, $M mask) {
  for (int i = 0; i < $N; i++) if (mask[i]) p[i] = value[i];
}

//: maskstream cpu
INLINE void $self($T *p, $V value, $M mask) { maskstore_$V(p, value, mask); }

//: gatherevery cpu
INLINE $V $self(const $T *p, i64 stride) { return ($V){$<p[# * stride]>}; }

//: scatterevery cpu
INLINE void $self($T *p, i64 stride, $V value) { $<p[# * stride] = value[#]>; }

//: gathernear cpu
INLINE $V $self(const $T *p, $A index) {
  const i64 first = index[0];
  if (index[$N - 1] == first + $N - 1 && !any_$A(ne_$A(index, ramp_$A(first, 1)))) return load_$V(p + first);
  return gather_$A_$V(p, index);
}

//: scatternear cpu
INLINE void $self($T *p, $A index, $V value) {
  const i64 first = index[0];
  if (__builtin_expect(any_$A(ne_$A(index, ramp_$A(first, 1))), 0)) scatter_$A_$V(p, index, value);
  else store_$V(p + first, value);
}

//: gather cpu
INLINE $V $self(const $T *p, $A index) { return ($V){$<p[index[#]]>}; }

//: maskgather cpu
// gcc 12 can crash on picking the lanes of a mask that is partly constant, so it is not told the value.
INLINE $V $self(const $T *p, $A index, $M mask) {
  asm("" : "+m"(mask));
  $V r = {0};
  for (int i = 0; i < $N; i++) if (mask[i]) r[i] = p[index[i]];
  return r;
}

//: scatter cpu
INLINE void $self($T *p, $A index, $V value) { $<p[index[#]] = value[#]>; }

//: maskscatter cpu
INLINE void $self($T *p, $A index, $V value, $M mask) {
  asm("" : "+m"(mask));
  for (int i = 0; i < $N; i++) if (mask[i]) p[index[i]] = value[i];
}

//: eq,ne,lt,le wide cpu
INLINE $I $self($V a, $V b) { return join_$I($op_$H(low_$V(a), low_$V(b)), $op_$H(high_$V(a), high_$V(b))); }

//: eq cpu
INLINE $I $self($V a, $V b) { return a == b; }

//: ne cpu
INLINE $I $self($V a, $V b) { return a != b; }

//: lt cpu
INLINE $I $self($V a, $V b) { return a < b; }

//: le cpu
INLINE $I $self($V a, $V b) { return a <= b; }

//: select cpu
INLINE $V $self($I mask, $V yes, $V no) { return ($V)((mask & ($I)yes) | (~mask & ($I)no)); }

//: any wide cpu
INLINE bool $self($V mask) { return any_$H(low_$V(mask) | high_$V(mask)); }

//: any cpu
INLINE bool $self($V mask) { return foldmin_$V(mask) != 0; }

//: min,max,atmost,atleast wide cpu
INLINE $V $self($V a, $V b) { return join_$V($op_$H(low_$V(a), low_$V(b)), $op_$H(high_$V(a), high_$V(b))); }

//: hold cpu
INLINE $V $self($V x) { return x; }

//: pin scalar,native x86
// Left alone, gcc moves a value's computation to its one use.
INLINE $V $self($V x) { asm volatile("" : "+v"(x)); return x; }

//: pin scalar,native neon
INLINE $V $self($V x) { asm volatile("" : "+w"(x)); return x; }

//: pin
INLINE $V $self($V x) { return x; }

//: muladd cpu
INLINE $V $self($V sum, $V a, $V b) { return sum + a * b; }

//: atmost cpu
INLINE $V $self($V x, $V limit) { return select_$V(limit < x, limit, x); }

//: atleast cpu
INLINE $V $self($V x, $V limit) { return select_$V(limit > x, limit, x); }

//: min float vector cpu
INLINE $V $self($V a, $V b) { return ($V)(($I)atmost_$V(a, b) | (b != b)); }

//: max float vector cpu
INLINE $V $self($V a, $V b) { return ($V)(($I)atleast_$V(a, b) | (b != b)); }

//: min vector cpu
INLINE $V $self($V a, $V b) { return select_$V(a < b, a, b); }

//: max vector cpu
INLINE $V $self($V a, $V b) { return select_$V(a > b, a, b); }

//: abs int vector cpu
INLINE $V $self($V a) { return select_$V(lt_$V(a, ($V){0}), neg_$V(a), a); }

//: floordivby i32 vector cpu
// For a positive constant b. Flipping the bits of a negative number, and then of its quotient, makes the division floor.
INLINE $V $self($V a, u32 b) { return ($V)(($U)(a ^ a >> 31) / b) ^ a >> 31; }

//: modby i32 vector cpu
INLINE $V $self($V a, u32 b) { return ($V)(($U)a - ($U)floordivby_$V(a, b) * b); }

//: floordivby u8 x4,x8,x16 cpu
INLINE $V $self($V a, u32 b) {
  typedef u16 pairs __attribute__((vector_size($B)));
  if (b & (b - 1)) return convert_i32$x_$V(floordivby_i32$x(convert_$V_i32$x(a), b));
  return ($V)((pairs)a >> (u16)__builtin_ctz(b) & (u16)(255 / b * 257));
}

//: floordivby,modby i8,u8 vector cpu
INLINE $V $self($V a, u32 b) { return convert_i32$x_$V($op_i32$x(convert_$V_i32$x(a), b)); }

//: floordiv,mod i8,u8 x4,x8,x16 avx
INLINE $V $self($V a, $V b) { return convert_i32$x_$V($op_i32$x(convert_$V_i32$x(a), convert_$V_i32$x(b))); }

//: floordiveach i64 cpu
// Inlined for every lane, the tests in a division by a variable would take the C compiler seconds.
static __attribute__((noinline, const)) $T $self($T a, $T b) { return floordiv_$T(a, b); }

//: modeach i64 cpu
static __attribute__((noinline, const)) $T $self($T a, $T b) { return mod_$T(a, b); }

//: floordiv,mod i64 vector cpu
INLINE $V $self($V a, $V b) {
  if (__builtin_constant_p(b[0])) return ($V){$<$op_$T(a[#], b[#])>};
  return ($V){$<$opeach_$T(a[#], b[#])>};
}

//: floordiv,mod,pow vector cpu
// Written out, so that a constant divisor becomes a product.
INLINE $V $self($V a, $V b) { return ($V){$<$op_$T(a[#], b[#])>}; }

//: foldadd,foldmin,foldmax scalar cpu
INLINE $T $self($T a) { return a; }

//: foldadd float cpu
INLINE $T $self($V v) { return $op_$H(low_$V(v) + high_$V(v)); }

//: foldadd cpu
INLINE $T $self($V v) { return $op_$H(add_$H(low_$V(v), high_$V(v))); }

//: foldmin x4 16B cpu
INLINE $T $self($V v) {
  v = min_$V(v, permute_$V(v, v, 2, 3, 0, 1));
  return min_$V(v, permute_$V(v, v, 1, 0, 3, 2))[0];
}

//: foldmax x4 16B cpu
INLINE $T $self($V v) {
  v = max_$V(v, permute_$V(v, v, 2, 3, 0, 1));
  return max_$V(v, permute_$V(v, v, 1, 0, 3, 2))[0];
}

//: foldmin cpu
INLINE $T $self($V v) { return $op_$H(min_$H(low_$V(v), high_$V(v))); }

//: foldmax cpu
INLINE $T $self($V v) { return $op_$H(max_$H(low_$V(v), high_$V(v))); }

//: convert float from:i8,from:u8 cpu
INLINE $V $self($A v) { return convert_i32$x_$V(convert_$A_i32$x(v)); }

//: convert cpu
INLINE $V $self($A v) { return __builtin_convertvector(v, $V); }

//: saturate i32 vector from:f32 cpu
INLINE $V $self($A x) {
  const $A inside = select_$A(eq_$A(x, x), clamp_$A(x, -0x1p31f, 0x1.fffffep30f), ($A){0});
  return convert_$A_$V(inside) | (le_$A(splat_$A(0x1p31f), x) & $most);
}

//: saturate 8bit,i32 vector from:f32,from:f64 cpu
INLINE $V $self($A x) {
  return convert_i32$x_$V(convert_$A_i32$x(select_$A(eq_$A(x, x), clamp_$A(x, $least, $most), ($A){0})));
}

//: saturate vector from:f32 cpu
INLINE $V $self($A x) { return ($V){$<saturate_f32_$T(x[#])>}; }

//: saturate vector from:f64 cpu
INLINE $V $self($A x) { return ($V){$<saturate_f64_$T(x[#])>}; }

//: widen bf16 vector cpu
INLINE f32$x $self($V h) { return (f32$x)(convert_$V_u32$x(h) << 16); }

//: narrow bf16 vector cpu
INLINE $V $self(f32$x x) { return upper_$V(carried_f32$x(x)); }

//: roundbfloat f32 vector cpu
INLINE $V $self($V x) { return ($V)(($U)carried_$V(x) & 0xffff0000); }

//: carried f32 vector cpu
// The upper half of each lane is the nearest bf16.
INLINE $V $self($V x) { return ($V)((($U)x + 0x7fff + (($U)x >> 16 & 1)) | ($U)ne_$V(x, x)); }

//: upper bf16 vector cpu
INLINE $V $self(f32$x x) { return convert_u32$x_$V((u32$x)x >> 16); }

//: widen f16 vector cpu
INLINE f32$x $self($V h) { return (f32$x){$<widen_$T(h[#])>}; }

//: narrow f16 vector cpu
INLINE $V $self(f32$x x) { return ($V){$<narrow_$T(x[#])>}; }
