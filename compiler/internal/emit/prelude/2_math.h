// Elementary functions of f32 vectors on the CPU. The coefficients are minimax fits of the relative error.

//: exp,decay,sigmoid,gate,log,tanh,erf,sin,cos,sqrt,floor,pin wide cpu
INLINE $V $self($V x) { return join_$V($op_$H(low_$V(x)), $op_$H(high_$V(x))); }

//: clamp vector cpu
INLINE $V $self($V x, $T low, $T high) { return atmost_$V(atleast_$V(x, splat_$V(low)), splat_$V(high)); }

//: difference wide cpu
INLINE $V $self($V a, $V b) { return join_$V($op_$H(low_$V(a), low_$V(b)), $op_$H(high_$V(a), high_$V(b))); }

//: difference scalar,native x86
INLINE $V $self($V a, $V b) { asm("" : "+v"(a)); return a - b; }

//: difference scalar,native neon
INLINE $V $self($V a, $V b) { asm("" : "+w"(a)); return a - b; }

//: difference cpu
INLINE $V $self($V a, $V b) { asm("" : "+m"(a)); return a - b; }

//: scaledexp cpu
// exp(r) 2^n, for the n + 126 in the low bits of biased. The series is doubled, so that n = 128 still has an exponent.
INLINE $V $self($V r, $V biased) {
  const $V twice = ((((r * 0.016580569f + 0.0837962f) * r + 0.33335274f) * r + 0.99998295f) * r + 1.9999994f) * r + 2.0f;
  return twice * ($V)(($U)biased << 23);
}

//: exp f32 vector cpu
// Results under 2^-125.5 become 0.
INLINE $V $self($V x) {
  x = clamp_$V(x, -87.3f, 89.0f);
  const $V biased = x * 1.442695f + 12583038.0f, n = biased - 12583038.0f; // 1.5 * 2^23 + 126
  return scaledexp_$V(x - n * 0.693359375f + n * 2.1219444e-4f, biased);
}

//: decay f32 vector cpu
// exp(x) for x <= 0. One float holds log(2) more closely than x holds the difference that it was rounded from.
INLINE $V $self($V x) {
  x = atleast_$V(x, splat_$V(-87.3f));
  const $V biased = x * 1.442695f + 12583038.0f;
  return scaledexp_$V(x - (biased - 12583038.0f) * 0.6931472f, biased);
}

//: decay vector cpu
INLINE $V $self($V x) { return exp_$V(x); }

//: scaledsigmoid cpu
// 1 / (1 + exp(-r) 2^n), for the n + 127 in biased. As exp(-r) = (q - r) / (q + r) with q = r coth(r/2), one division serves both.
INLINE $V $self($V r, $V biased) {
  const $V z = r * r, q = (z * -0.00276598f + 0.16666618f) * z + 2.0f, sum = q + r;
  return sum / ((q - r) * ($V)(($U)biased << 23) + sum);
}

//: sigmoid f32 vector cpu
INLINE $V $self($V x) {
  x = clamp_$V(x, -88.7f, 30.0f);
  const $V biased = x * -1.442695f + 12583039.0f, n = biased - 12583039.0f;
  return scaledsigmoid_$V(x + n * 0.693359375f - n * 2.1219444e-4f, biased);
}

//: gate f32 vector cpu
INLINE $V $self($V x) {
  x = clamp_$V(x, -88.7f, 30.0f);
  const $V biased = x * -1.442695f + 12583039.0f;
  return scaledsigmoid_$V(x + (biased - 12583039.0f) * 0.6931472f, biased);
}

//: mantissa f32 vector cpu
// The m of x = m 2^n that lies between sqrt(1/2) and sqrt(2).
INLINE $V $self($V x, $V *n) {
  const $I tiny = x < 0x1p-126f;
  const $U shifted = ($U)select_$V(tiny, x * 0x1p23f, x) - 0x3f3504f3;
  *n = convert_$I_$V((($I)shifted >> 23) - (tiny & 23));
  return ($V)((shifted & 0x7fffff) + 0x3f3504f3);
}

//: log f32 vector cpu
// log(x) = n log(2) + log(1 + f).
INLINE $V $self($V x) {
  $V n;
  const $V f = mantissa_$V(x, &n) - 1.0f;
  const $V upper = ((f * 0.08734861f - 0.14307554f) * f + 0.14917982f) * f - 0.16570504f;
  const $V series = (((upper * f + 0.19962071f) * f - 0.25001755f) * f + 0.3333395f) * f - 0.4999999f;
  return logatends_$V(x, n * 0.6931472f + (series * (f * f) + f));
}

//: logatends cpu
INLINE $V $self($V x, $V finite) {
  const $V beyond = select_$V(x == 0.0f, splat_$V(-infinity_$T()), ($V)(($I)x | (x < 0.0f)));
  return select_$V((x > 0.0f) & (x < infinity_$T()), finite, beyond);
}

//: tanh f32 vector cpu
INLINE $V $self($V x) {
  x = clamp_$V(x, -10.0f, 10.0f);
  const $V z = x * x;
  const $V p = (((z * 1.33546525e-8f + 2.0609079e-5f) * z + 0.003495588f) * z + 0.13381025f) * z + 1.0f;
  const $V q = (((z * 7.7765554e-7f + 0.00032856344f) * z + 0.025876982f) * z + 0.46714342f) * z + 1.0f;
  return clamp_$V(x * p / q, -1.0f, 1.0f);
}

//: erf f32 vector cpu
INLINE $V $self($V x) {
  x = clamp_$V(x, -4.5f, 4.5f);
  const $V z = x * x;
  const $V p = ((((z * 1.9867769e-6f + 0.00028456672f) * z + 0.0038833776f) * z + 0.05310185f) * z + 0.19354585f) * z + 1.1283791f;
  const $V q = ((((z * 3.742016e-5f + 0.0011855795f) * z + 0.015207318f) * z + 0.11535032f) * z + 0.5048581f) * z + 1.0f;
  return clamp_$V(x * p / q, -1.0f, 1.0f);
}

//: sinoffset f32 vector cpu
// sin(x - n pi), for a result whose angle is within pi/2. The first parts of pi are short, so their products are exact.
INLINE $V $self($V x, $V n) {
  const $V r = x - n * 0x1.92p+1f - n * 0x1.fb4p-11f - n * 0x1.444p-23f - n * 0x1.68c234p-38f, z = r * r;
  return (((z * 2.6021023e-6f - 0.0001980801f) * z + 0.008333046f) * z - 0.16666658f) * z * r + r;
}

//: sin f32 native cpu
INLINE $V $self($V x) {
  if (any_$I(abs_$V(x) > 10000.0f)) return slowsin_$V(x);
  const $V biased = x * 0.31830987f + 12582912.0f;
  return ($V)(($U)sinoffset_$V(x, biased - 12582912.0f) ^ ($U)biased << 31);
}

//: cos f32 native cpu
INLINE $V $self($V x) {
  if (any_$I(abs_$V(x) > 10000.0f)) return slowcos_$V(x);
  const $V biased = x * 0.31830987f + 0.5f + 12582912.0f;
  return ($V)(($U)sinoffset_$V(x, biased - 12582912.0f - 0.5f) ^ ($U)biased << 31);
}

//: slowsin vector cpu
static __attribute__((noinline)) $V $self($V x) { return ($V){$<$libm(sin)(x[#])>}; }

//: slowcos vector cpu
static __attribute__((noinline)) $V $self($V x) { return ($V){$<$libm(cos)(x[#])>}; }

//: exp,log,tanh,erf,sin,cos,sqrt,floor float vector cpu
INLINE $V $self($V x) {
  for (int i = 0; i < $N; i++) x[i] = $libm($op)(x[i]);
  return x;
}

//: pow float vector cpu
INLINE $V $self($V x, $V y) {
  for (int i = 0; i < $N; i++) x[i] = $libm(pow)(x[i], y[i]);
  return x;
}

//: rsqrt float vector cpu
INLINE $V $self($V x) { return 1.0f / sqrt_$V(x); }

//: sigmoid,gate float vector cpu
INLINE $V $self($V x) { return 1.0f / (1.0f + exp_$V(-x)); }

//: abs float vector cpu
INLINE $V $self($V x) { return ($V)(($I)x & ~($I)splat_$V(-0.0)); }
