// Products of f32 numbers on the tensor cores, from halves that those can take. Their sums are cut off and not
// rounded, so each call starts from zero, takes the small terms first, and ends with an ordinary addition.

//: halves f32 cuda
// The high half is x in TF32, and the low one the rest. The factor adds about half a unit of TF32 before the
// cut. Unlike an integer addition, it keeps a NaN and cannot overflow.
INLINE void $self($T x, u32 *high, u32 *low) {
  *high = bits_f32(__fmul_rz(x, 1.00034f)) & 0xffffe000;
  *low = bits_f32(x - frombits_f32(*high));
}

//: finite f32 cuda
INLINE $T $self($T x) {
  const $T most = frombits_f32(0x7f7fffff);
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(x) : "f"(most));
  return x;
#else
  return fabsf(x) <= most ? x : x < 0 ? -most : most;
#endif
}

//: multiplyshort f32 cuda
// The pairs of a lane stand for the instruction's columns c and c + 4. Both operands agree on that, so the sums are the same.
INLINE void $self($T *sums, const u32 *a, const u32 *b) {
#ifdef __CUDACC__
  asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a[0]), "r"(a[2]), "r"(a[1]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  const u32 left[] = {a[0], a[2], a[1], a[3]};
  shim::multiplyTF32(sums, left, b);
#endif
}

//: multiplyhalves f32 cuda
INLINE void $self($T *sums, const $T *left, const $T *right) {
  u32 a[2][$D], b[2][$N];
  $T part[4] = {};
  for (int i = 0; i < $D; i++) halves_f32(left[i], &a[0][i], &a[1][i]);
  for (int i = 0; i < $N; i++) halves_f32(right[i], &b[0][i], &b[1][i]);
  for (int i = 0; i < $N; i += 2) multiplyshort_f32(part, a[1] + 2 * i, b[0] + i), multiplyshort_f32(part, a[0] + 2 * i, b[1] + i);
  // An infinity has no low half. What it makes of the sum is all in the products of the high ones.
  for (int i = 0; i < 4; i++) part[i] = finite_f32(part[i]);
  for (int i = 0; i < $N; i += 2) multiplyshort_f32(part, a[0] + 2 * i, b[0] + i);
  for (int i = 0; i < 4; i++) sums[i] += part[i];
}

//: weightscale f16 cuda
// Weights are at most 1, and the small ones would be subnormal.
INLINE f32 $self() { return 32768.0f; }

//: weightscale bf16 cuda
INLINE f32 $self() { return 1.0f; }

//: scaledweight f16 cuda
// One above 0 stays so, and passes on an infinite value.
INLINE f32 $self(f32 weight) { return weight * weightscale_$T() + min_f32(weight * 1e30f, 5.9604645e-8f); }

//: scaledweight bf16 cuda
INLINE f32 $self(f32 weight) { return weight; }

//: narrowpair cuda
INLINE u32 $self(f32 first, f32 second) {
#ifdef __CUDACC__
  u32 pair;
  asm("cvt.rn.$Tx2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  return narrow_$T(first) | (u32)narrow_$T(second) << 16;
#endif
}

//: finitepair cuda
INLINE u32 $self(u32 pair) {
  const u32 most = narrow_$T(infinity_f32()) - 1;
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.$Tx2 %0, %0, %1;" : "+r"(pair) : "r"(most * 0x10001));
  return pair;
#else
  return pair & ((pair & 0x7fff) > most ? 0 : 0xffff) | pair & ((pair >> 16 & 0x7fff) > most ? 0 : 0xffff0000);
#endif
}

//: multiplyhalves cuda
// A low half of 0 must not meet an infinity.
INLINE void $self(f32 *sums, const f32 *left, const $T *right) {
  u32 high[4], low[4], b[2];
  f32 part[4] = {};
  for (int i = 0; i < 4; i++) {
    const f32 first = scaledweight_$T(left[2 * i]), second = scaledweight_$T(left[2 * i + 1]);
    high[i] = narrowpair_$T(first, second);
    low[i] = narrowpair_$T(first - widen_$T(high[i]), second - widen_$T(high[i] >> 16));
  }
  for (int i = 0; i < 2; i++) b[i] = finitepair_$T(((const u32 *)right)[i]);
  multiplymatrices_$T(part, (const $T *)low, (const $T *)b);
  multiplymatrices_$T(part, (const $T *)high, right);
  for (int i = 0; i < 4; i++) sums[i] += part[i] * (1 / weightscale_$T());
}

//: shareinrow f32 cuda
INLINE void $self($T *all, const $T *own) {
  all[0] = *own;
  for (int i = 1; i < 4; i++) all[i] = __shfl_xor_sync(0xffffffffu, *own, i);
}
