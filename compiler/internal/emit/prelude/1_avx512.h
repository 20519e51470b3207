// Exponentials on AVX-512. Two registers hold a table, which cuts the series from five terms to two.
// A number is split into n log(2) + r, for n a multiple of 1/32. Adding 393216 = 1.5 * 2^18 rounds to that, and leaves 32n in the low bits.

//: tabled f32 x16 avx512
// 2^(n - floor(n)), for the n + 393216 in biased.
INLINE $V $self($V biased) {
  const $V high = {
    1.4142135f, 1.4451808f, 1.4768262f, 1.5091645f, 1.5422108f, 1.5759809f, 1.6104903f, 1.6457555f,
    1.6817929f, 1.7186193f, 1.7562522f, 1.7947091f, 1.8340081f, 1.8741677f, 1.9152066f, 1.9571441f};
  $V low = {
    1.0f, 1.0218972f, 1.0442737f, 1.0671405f, 1.0905077f, 1.1143868f, 1.1387886f, 1.1637249f,
    1.1892071f, 1.2152474f, 1.2418578f, 1.269051f, 1.2968396f, 1.3252367f, 1.3542556f, 1.38391f};
  asm("vpermt2ps %2, %1, %0" : "+v"(low) : "v"(biased), "v"(high));
  return low;
}

//: tabledexp f32 x16 avx512
// exp(x) from its parts. Results under 2^-125.5 become 0: subnormal ones are slow, and the parts of a huge x mean nothing.
INLINE $V $self($V x, $V r, $V biased) {
  const $V power = tabled_$V(biased), near = power * r * (r * 0.5f + 1.0000147f) + power;
  u16 kept;
  $V result;
  asm("vcmpnltps %2, %1, %0" : "=k"(kept) : "v"(x), "v"(splat_$V(-87.0f)));
  asm("vscalefps %2, %1, %0%{%3%}%{z%}" : "=v"(result) : "v"(near), "v"(biased - 393216.0f), "Yk"(kept));
  return result;
}

//: exp f32 x16 avx512
INLINE $V $self($V x) {
  x = atmost_$V(x, splat_$V(89.0f));
  const $V biased = x * 1.442695f + 393216.0f, n = biased - 393216.0f;
  return tabledexp_$V(x, x - n * 0.693359375f + n * 2.1219444e-4f, biased);
}

//: decay f32 x16 avx512
INLINE $V $self($V x) {
  const $V biased = x * 1.442695f + 393216.0f;
  return tabledexp_$V(x, x - (biased - 393216.0f) * 0.6931472f, biased);
}

//: tabledsigmoid f32 x16 avx512
// v / (1 + exp(-r) 2^n).
INLINE $V $self($V v, $V r, $V biased) {
  $V power;
  asm("vscalefps %2, %1, %0" : "=v"(power) : "v"(tabled_$V(biased)), "v"(biased - 393216.0f));
  return v / (((r * 0.5f - 1.0000147f) * r + 1.0f) * power + 1.0f);
}

//: timessigmoid f32 x16 avx512
INLINE $V $self($V v, $V x) {
  x = clamp_$V(x, -89.0f, 30.0f);
  const $V biased = x * -1.442695f + 393216.0f, n = biased - 393216.0f;
  return tabledsigmoid_$V(v, x + n * 0.693359375f - n * 2.1219444e-4f, biased);
}

//: timesgate f32 x16 avx512
INLINE $V $self($V v, $V x) {
  x = clamp_$V(x, -89.0f, 30.0f);
  const $V biased = x * -1.442695f + 393216.0f;
  return tabledsigmoid_$V(v, x + (biased - 393216.0f) * 0.6931472f, biased);
}

//: sigmoid,gate f32 x16 avx512
INLINE $V $self($V x) { return times$op_$V(splat_$V(1.0f), x); }

//: funnel 64B 32bit,64bit avx512
INLINE $V $self($V a, $V b, i64 kept) {
  asm("vpermt2$S %1, %2, %0" : "+v"(a) : "v"(b), "v"(($I){$<#>} + splat_$I($N - kept)));
  return a;
}
