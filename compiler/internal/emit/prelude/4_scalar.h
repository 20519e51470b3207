// Scalars, on both devices. Integers wrap by way of their unsigned twins, which serves vectors too.

//: type i8
typedef signed char $T;

//: type u8
typedef unsigned char $T;

//: type i16
typedef short $T;

//: type u16,f16,bf16
typedef unsigned short $T;

//: type u32
typedef unsigned $T;

//: type i64
typedef long long $T;

//: type u64
typedef unsigned long long $T;

//: add signed scalar cpu
// Where gcc 12 vectorises several sums of this form at once, it gets them wrong.
INLINE $V $self($V a, $V b) { $U sum = ($U)a + ($U)b; asm("" : "+r"(sum)); return ($V)sum; }

//: add int
INLINE $V $self($V a, $V b) { return ($V)(($U)a + ($U)b); }

//: sub int
INLINE $V $self($V a, $V b) { return ($V)(($U)a - ($U)b); }

//: mul int
INLINE $V $self($V a, $V b) { return ($V)(($U)a * ($U)b); }

//: neg int
INLINE $V $self($V a) { return ($V)-($U)a; }

//: not int
INLINE $V $self($V a) { return ($V)~a; }

//: abs signed
INLINE $T $self($T a) { return a < 0 ? neg_$T(a) : a; }

//: abs int
INLINE $T $self($T a) { return a; }

//: floordiv signed
INLINE $T $self($T a, $T b) { return b == 0 ? 0 : b == -1 ? neg_$T(a) : a / b - (a % b != 0 && (a < 0) != (b < 0)); }

//: floordiv int
INLINE $T $self($T a, $T b) { return b == 0 ? 0 : a / b; }

//: mod int
INLINE $T $self($T a, $T b) { return sub_$T(b == 0 ? 0 : a, mul_$T(floordiv_$T(a, b), b)); }

//: pow int
INLINE $T $self($T base, $T exponent) {
  if ((i64)exponent < 0 && abs_$T(base) != 1) return 0;
  $T power = 1;
  for ($U rest = exponent; rest != 0; rest >>= 1, base = mul_$T(base, base)) {
    if (rest & 1) power = mul_$T(power, base);
  }
  return power;
}

//: min int
INLINE $T $self($T a, $T b) { return a < b ? a : b; }

//: max int
INLINE $T $self($T a, $T b) { return a > b ? a : b; }

//: min,plainmin float
INLINE $T $self($T a, $T b) { return b != b ? b : b < a ? b : a; }

//: max,plainmax float
INLINE $T $self($T a, $T b) { return b != b ? b : b > a ? b : a; }

//: mod float
INLINE $T $self($T a, $T b) {
  const $T rest = $libm(fmod)(a, b);
  return rest == 0 ? $libm(copysign)(($T)0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
}

//: floordiv f32
INLINE $T $self($T a, $T b) { return ($T)floordiv_f64(a, b); }

//: floordiv f64
// The exact remainder comes off first, as a / b may round up to the next whole number.
INLINE $T $self($T a, $T b) {
  if (b == 0) return a / b;
  const $T rest = $libm(fmod)(a, b);
  const $T near = (a - rest) / b - (rest != 0 && (rest < 0) != (b < 0)), whole = $libm(floor)(near);
  return near == 0 ? $libm(copysign)(($T)0, a / b) : whole + (near - whole > 0.5f);
}

//: rsqrt float
INLINE $T $self($T x) { return 1 / $libm(sqrt)(x); }

//: sigmoid,gate float
INLINE $T $self($T x) { return 1 / (1 + $libm(exp)(-x)); }

//: saturate int
INLINE $T $self($A x) { return x != x ? 0 : x <= ($A)$least ? $least : x >= ($A)$most ? $most : ($T)x; }

//: infinity
INLINE $T $self(void) { return __builtin_inff(); }

//: nan
INLINE $T $self(void) { return __builtin_nanf(""); }

//: bits
INLINE $U $self($T x) { return ((union { $T x; $U u; }){x}).u; }

//: frombits
INLINE $T $self($U u) { return ((union { $U u; $T x; }){u}).x; }

//: atomicadd int
INLINE $T $self($T *p, $T value) { return __atomic_fetch_add(p, value, __ATOMIC_ACQ_REL); }

//: atomicadd float
INLINE $T $self($T *p, $T value) {
  $T old, sum;
  __atomic_load(p, &old, __ATOMIC_RELAXED);
  do sum = old + value;
  while (!__atomic_compare_exchange(p, &old, &sum, true, __ATOMIC_ACQ_REL, __ATOMIC_RELAXED));
  return old;
}

//: widen bf16
INLINE f32 $self($T h) { return frombits_f32((u32)h << 16); }

//: narrow,plainnarrow bf16
INLINE $T $self(f32 x) {
  const u32 u = bits_f32(x);
  return x != x ? 0x7fff : (u + 0x7fff + (u >> 16 & 1)) >> 16;
}

//: upper bf16
INLINE $T $self(f32 x) { return bits_f32(x) >> 16; }

//: widen,plainwiden f16
INLINE f32 $self($T h) {
  const u32 size = h & 0x7fff, sign = (u32)(h & 0x8000) << 16;
  if (size < 0x400) return frombits_f32(sign | bits_f32(size * 5.9604645e-8f));
  return frombits_f32(sign | ((size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000)));
}

//: narrow,plainnarrow f16
INLINE $T $self(f32 x) {
  const u32 size = bits_f32(x) & 0x7fffffff, sign = bits_f32(x) >> 16 & 0x8000;
  if (size >= 0x47800000) return sign | (size > 0x7f800000 ? 0x7e00 : 0x7c00);
  if (size < 0x38800000) return sign | (bits_f32(frombits_f32(size) + 0.5f) & 0x7ff); // the sum rounds to a multiple of 2^-24
  return sign | (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
}

//: roundhalf f32
INLINE $V $self($V x) { return widen_f16$x(narrow_f16$x(x)); }

//: roundbfloat f32
INLINE $V $self($V x) { return widen_bf16$x(narrow_bf16$x(x)); }
