// Elementary functions of f64 vectors on the CPU, and what other types work out in f64. The coefficients are Chebyshev fits.

//: growth cpu
// exp(x - n log(2)) - 1, for the nearest whole n. The first part of log(2) is short, so its product is exact.
INLINE $V $self($V x, $V n) {
  const $V r = x - n * 0x1.62e42fefa4p-1 + n * 0x1.8432a1b0e2634p-43, z = r * r;
  const $V odd = (((z * 2.510038549551032e-8 + 2.7557268459997064e-6) * z + 0.00019841269863053618) * z + 0.008333333333330062) * z + 0.16666666666666669;
  const $V even = (((z * 2.7620088445409746e-7 + 2.4801521295954376e-5) * z + 0.0013888888917213717) * z + 0.04166666666662413) * z + 0.5000000000000001;
  return (odd * r + even) * z + r;
}

//: exp f64 native cpu
INLINE $V $self($V x) {
  x = clamp_$V(x, -746.0, 710.0);
  const $V biased = x * 1.4426950408889634 + (0x1.8p52 + 2046);
  return doubled_$V(growth_$V(x, biased - (0x1.8p52 + 2046)) + 1.0, biased);
}

//: doubled cpu
// x 2^n, with n + 2046 in the last bits of biased. The power comes as two factors, so that results may be subnormal.
INLINE $V $self($V x, $V biased) {
  const $U half = ($U)biased >> 1;
  return x * ($V)(half << 52) * ($V)((($U)biased - half) << 52);
}

//: tanh f64 native cpu
// m / (m + 2), with m = exp(2|x|) - 1.
INLINE $V $self($V x) {
  const $V size = abs_$V(x), twice = atmost_$V(size + size, splat_$V(40.0)), biased = twice * 1.4426950408889634 + (0x1.8p52 + 1023);
  const $V scale = ($V)(($U)biased << 52), m = growth_$V(twice, biased - (0x1.8p52 + 1023)) * scale + (scale - 1.0);
  return withsign_$V(m / (m + 2.0), x);
}

//: mantissa f64 native cpu
INLINE $V $self($V x, $V *n) {
  const $I tiny = x < 0x1p-1022;
  const $U shifted = ($U)select_$V(tiny, x * 0x1p52, x) + (0x3ff0000000000000 - 0x3fe6a09e667f3bcd);
  *n = ($V)(shifted >> 52 | 0x4330000000000000) - select_$V(tiny, splat_$V(0x1p52 + 1075), splat_$V(0x1p52 + 1023));
  return ($V)((shifted & 0xfffffffffffff) + 0x3fe6a09e667f3bcd);
}

//: log f64 native cpu
// log(x) = n log(2) + 2 atanh(s), with s = f / (2 + f) and 1 + f between sqrt(1/2) and sqrt(2).
INLINE $V $self($V x) {
  $V n;
  const $V f = mantissa_$V(x, &n) - 1.0, s = f / (f + 2.0), z = s * s;
  const $V upper = ((z * 0.14616585424888623 + 0.15331710618210773) * z + 0.18182889455674947) * z + 0.22222211130259878;
  const $V series = ((upper * z + 0.2857142862600327) * z + 0.39999999999899444) * z + 0.666666666666667;
  return logatends_$V(x, n * 0.6931471805599453 + (f - s * (f - z * series)));
}

//: erf f64 native cpu
// Beyond 1 it is 1 - exp(-x x) p(t), with t = (x - 3) / (x + 3).
INLINE $V $self($V x) {
  static const $T inner[] = {-7.795898827002142e-10, 1.3720064546777686e-8, -1.6208483801871705e-7, 1.6447424703317362e-6, -1.492473690741966e-5,
    0.00012055294904839707, -0.0008548325975389692, 0.0052239776071164225, -0.02686617064323777, 0.11283791670945006, -0.37612638903183543, 1.1283791670955126};
  static const $T outer[] = {1.2801900862962662e-6, 2.023603179641757e-6, -8.008021319412685e-6, -1.284889451252353e-5, 6.406182073530546e-5,
    4.525472635483354e-5, -0.0005970623517093284, 0.0007077464443901538, 0.004269136347508256, -0.024392499318273194, 0.07166583719774874,
    -0.15011593650078744, 0.24560380171233195, -0.32623356004303716, 0.17900115118138996};
  const $V size = atmost_$V(abs_$V(x), splat_$V(6.0)), z = size * size;
  const $V far = 1.0 - exp_$V(-z) * series_$V((size - 3.0) / (size + 3.0), outer, 15);
  return withsign_$V(select_$V(size < 1.0, size * series_$V(z, inner, 12), far), x);
}

//: series cpu
INLINE $V $self($V x, const $T *coefficients, int count) {
  $V sum = splat_$V(coefficients[0]);
#pragma GCC unroll 16
  for (int i = 1; i < count; i++) sum = sum * x + coefficients[i];
  return sum;
}

//: withsign cpu
INLINE $V $self($V size, $V x) { return ($V)(($I)abs_$V(size) | (($I)x & ($I)splat_$V(-0.0))); }

//: sinoffset f64 cpu
INLINE $V $self($V x, $V n) {
  static const $T terms[] = {2.7314368769379893e-15, -7.643969663988074e-13, 1.6058977292642743e-10, -2.505210761669045e-8,
    2.7557319219160833e-6, -0.00019841269841254966, 0.008333333333333316, -0.16666666666666666};
  const $V r = x - n * 0x1.921fb544p+1 - n * 0x1.0b4611a6p-33 - n * 0x1.3198a2ep-68 - n * 0x1.b839a252049c1p-103, z = r * r;
  return series_$V(z, terms, 8) * z * r + r;
}

//: sin f64 native cpu
INLINE $V $self($V x) {
  if (any_$I(abs_$V(x) > 1e6)) return slowsin_$V(x);
  const $V biased = x * 0.3183098861837907 + 0x1.8p52;
  return select_$V(x == 0.0, x, ($V)(($U)sinoffset_$V(x, biased - 0x1.8p52) ^ ($U)biased << 63));
}

//: cos f64 native cpu
INLINE $V $self($V x) {
  if (any_$I(abs_$V(x) > 1e6)) return slowcos_$V(x);
  const $V biased = x * 0.3183098861837907 + 0.5 + 0x1.8p52;
  return ($V)(($U)sinoffset_$V(x, biased - 0x1.8p52 - 0.5) ^ ($U)biased << 63);
}

//: pow,mod,floordiv f32 wide cpu
INLINE $V $self($V a, $V b) { return join_$V($op_$H(low_$V(a), low_$V(b)), $op_$H(high_$V(a), high_$V(b))); }

//: raised wide cpu
INLINE $V $self($V m, $V n, $V y) { return join_$V($op_$H(low_$V(m), low_$V(n), low_$V(y)), $op_$H(high_$V(m), high_$V(n), high_$V(y))); }

//: raised cpu
// (m 2^n)^y to 27 bits, for m between sqrt(1/2) and sqrt(2). The logarithm needs 8 more, for those that the product has before its point.
INLINE $V $self($V m, $V n, $V y) {
  const $V s = (m - 1.0) / (m + 1.0), z = s * s, zz = z * z;
  const $V series = (zz * 0.34071203925235344 + (z * 0.4116737663686087 + 0.5770835659988774)) * zz + (z * 0.9617966734515506 + 2.8853900817899873);
  const $V t = clamp_$V((series * s + n) * y, -160.0, 160.0), biased = t + (0x1.8p52 + 1023), r = t - (biased - (0x1.8p52 + 1023)), rr = r * r;
  const $V upper = (rr * 0.00015453162942779256 + (r * 0.0013390863364691537 + 0.00961808255728595)) * rr + (r * 0.05550357114219029 + 0.24022650760568076);
  return (upper * rr + (r * 0.6931471880262295 + 1.0)) * ($V)(($U)biased << 52);
}

//: pow f32 native cpu
INLINE $V $self($V x, $V y) {
  $V exponent;
  const $V size = abs_$V(x), m = mantissa_$V(size, &exponent), n = logatends_$V(size, exponent);
  return signedpower_$V(x, y, convert_f64$x_$V(raised_f64$x(convert_$V_f64$x(m), convert_$V_f64$x(n), convert_$V_f64$x(y))));
}

//: signedpower cpu
// x^y, from exp(y log|x|).
INLINE $V $self($V x, $V y, $V power) {
  const $V size = abs_$V(x), half = y * 0.5f;
  const $I whole = floor_$V(y) == y, odd = whole & (floor_$V(half) != half), undefined = ~whole & (x < 0.0f) & (size < infinity_$T());
  const $V result = select_$V((y == 0.0f) | (size == 1.0f), splat_$V(1.0f), power);
  return ($V)(($I)withsign_$V(result, ($V)(($I)x & odd)) | undefined);
}

//: longlog f64 native avx
// log(x) to 62 bits, as the result plus rest. Fused products give what each rounding lost, and hold keeps the C compiler from fusing the others.
INLINE $V $self($V x, $V *rest) {
  static const $T terms[] = {0.11723051028097753, 0.11706248540922386, 0.13334804238225345, 0.15384594970895457, 0.18181818335314404,
    0.22222222221656232, 0.28571428571429364, 0.4};
  $V n;
  const $V f = mantissa_$V(x, &n) - 1.0, divisor = f + 2.0, inverse = 1.0 / divisor, s = hold_$V(f * inverse);
  const $V slost = (muladd_$V(f, -s, divisor) - s * (2.0 - divisor + f)) * inverse;
  const $V z = hold_$V(s * s), cube = hold_$V(s * z), cubelost = muladd_$V(-cube, s, z) + s * muladd_$V(-z, s, s);
  const $V small = hold_$V(series_$V(z, terms, 8) * z), factor = small + 2.0 / 3, factorlost = 2.0 / 3 - factor + small + 3.700743415417188e-17;
  const $V tail = hold_$V(cube * factor), taillost = muladd_$V(-tail, cube, factor) + cube * factorlost + cubelost * factor;
  const $V whole = n * 0x1.62e42fefa4p-1, head = whole + (s + s), sum = head + tail;
  *rest = (whole - head + (s + s)) + (head - sum + tail) + taillost + (slost + slost) * (z * z + z + 1.0) - n * 0x1.8432a1b0e2634p-43;
  return logatends_$V(x, sum);
}

//: pow f64 native avx
INLINE $V $self($V x, $V y) {
  $V rest;
  const $V logarithm = longlog_$V(abs_$V(x), &rest), product = hold_$V(y * logarithm), t = clamp_$V(product, -746.0, 710.0);
  const $V lost = select_$V(t == product, muladd_$V(-product, y, logarithm) + y * rest, splat_$V(0.0));
  const $V biased = t * 1.4426950408889634 + (0x1.8p52 + 2046), grown = growth_$V(t, biased - (0x1.8p52 + 2046));
  return signedpower_$V(x, y, doubled_$V((grown + 1.0) * lost + grown + 1.0, biased));
}

//: mod f32 native cpu
// Under 2^24 the quotient's floor is exact in f64, and so is its product.
INLINE $V $self($V a, $V b) {
  const $V rest = convert_f64$x_$V(convert_$V_f64$x(a) - wholetimes_$V(a, b) * convert_$V_f64$x(b));
  if (any_$I(~(abs_$V(a) * 0x1p-24f < abs_$V(b)) | (rest != rest))) return slowmod_$V(a, b);
  return withsign_$V(rest, b);
}

//: floordiv f32 native cpu
INLINE $V $self($V a, $V b) {
  if (any_$I(~(abs_$V(a) * 0x1p-24f < abs_$V(b)) | (abs_$V(b) == infinity_f32()))) return slowfloordiv_$V(a, b);
  return convert_f64$x_$V(wholetimes_$V(a, b));
}

//: pow,mod,floordiv f64 wide avx
INLINE $V $self($V a, $V b) { return join_$V($op_$H(low_$V(a), low_$V(b)), $op_$H(high_$V(a), high_$V(b))); }

//: mod f64 native avx
INLINE $V $self($V a, $V b) {
  if (any_$I(~(abs_$V(a) * 0x1p-48 < abs_$V(b)) | (abs_$V(b) == infinity_$T()))) return slowmod_$V(a, b);
  return withsign_$V(muladd_$V(a, -quotient_$V(a, b), b), b);
}

//: floordiv f64 native avx
INLINE $V $self($V a, $V b) {
  if (any_$I(~(abs_$V(a) * 0x1p-48 < abs_$V(b)) | (abs_$V(b) == infinity_$T()))) return slowfloordiv_$V(a, b);
  return quotient_$V(a, b);
}

//: quotient f64 native avx
// The division may round up to a whole number. What a fused product leaves of a then has the wrong sign.
INLINE $V $self($V a, $V b) {
  const $V near = floor_$V(a / b), rest = muladd_$V(a, -near, b);
  return select_$V((rest != 0) & ((($I)rest ^ ($I)b) < 0), near - 1, near);
}

//: slowmod cpu
static __attribute__((noinline)) $V $self($V a, $V b) { return ($V){$<mod_$T(a[#], b[#])>}; }

//: slowfloordiv cpu
static __attribute__((noinline)) $V $self($V a, $V b) { return ($V){$<floordiv_$T(a[#], b[#])>}; }

//: wholetimes cpu
INLINE f64$x $self($V a, $V b) { return floor_f64$x(convert_$V_f64$x(a) / convert_$V_f64$x(b)); }

//: floordiv i32 native avx,neon
// The quotient by -1 may not fit, and wraps.
INLINE $V $self($V a, $V b) {
  const $V apart = (b == 0) | (b == -1);
  return select_$V(apart, neg_$V(a) & b, convert_f64$x_$V(wholetimes_$V(a, select_$V(apart, splat_$V(1), b))));
}

//: mod i32 native avx,neon
INLINE $V $self($V a, $V b) { return sub_$V(a & (b != 0), mul_$V(floordiv_$V(a, b), b)); }
