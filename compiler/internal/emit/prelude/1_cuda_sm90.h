// Products by groups of four warps, straight from shared memory. These need sm_90a.

//: swizzle cuda
INLINE int $self(u32 index) { return index ^ (index >> 3 & 56); }

//: swizzlebytes cuda
INLINE int $self(u32 index) { return index ^ (index >> 3 & 112); }

//: swizzlewords cuda
INLINE int $self(u32 index) { return index ^ (index >> 3 & 28); }

//: descriptor cuda
// Tiles of 8192 bytes, with 1024 bytes to eight rows and the 128-byte swizzle.
INLINE u64 $self(const void *tile) {
#ifdef __CUDACC__
  const u32 address = (u32)__cvta_generic_to_shared(tile);
#else
  const u32 address = shim::sharedAddress(tile);
#endif
  return (address & 0x3ffff) >> 4 | (u64)(8192 >> 4) << 16 | (u64)(1024 >> 4) << 32 | (u64)1 << 62;
}

//: startproducts cuda
template <bool leftTransposed, bool rightTransposed> INLINE void $self(f32 *sums, const $A *left, const $A *right) {
  u64 a = descriptor_u64(left), b = descriptor_u64(right);
#ifdef __CUDACC__
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int step = 0; step < 4; step++) {
#ifdef __CUDACC__
    asm volatile("wgmma.mma_async.sync.aligned.m64n$Dk16.f32.$A.$A {$<%#>}, %$N, %$+1, 1, 1, 1, %$+2, %$+3;"
                 : $<"+f"(sums[#])>
                 : "l"(a), "l"(b), "n"((int)leftTransposed), "n"((int)rightTransposed) : "memory");
#else
    shim::startProducts(sums, $D, a, b, leftTransposed, rightTransposed, widen_$A);
#endif
    // On by 16 rows, or by 16 elements of each row, in units of 16 bytes.
    a += leftTransposed ? 128 : 2, b += rightTransposed ? 128 : 2;
  }
#ifdef __CUDACC__
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#else
  shim::commitProducts();
#endif
}

//: startbytes i32 cuda
template <bool leftSigned, bool rightSigned> INLINE void $self($T *sums, const void *left, const void *right) {
  const u64 a = descriptor_u64(left), b = descriptor_u64(right);
#ifdef __CUDACC__
#define STEP(types)                                                                               \
  asm volatile("wgmma.mma_async.sync.aligned.m64n$Dk32.s32" types " {$<%#>}, %$N, %$+1, 1;" \
               : $<"+r"(sums[#])> \
               : "l"(a + step), "l"(b + step) : "memory")
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (int step = 0; step < 8; step += 2) {
    if (leftSigned && rightSigned) STEP(".s8.s8");
    else if (leftSigned) STEP(".s8.u8");
    else if (rightSigned) STEP(".u8.s8");
    else STEP(".u8.u8");
  }
#undef STEP
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#else
  for (int step = 0; step < 8; step += 2) shim::startBytes(sums, $D, a + step, b + step, leftSigned, rightSigned);
  shim::commitProducts();
#endif
}

//: multiplydoubles f64 cuda
// The pairs of a lane stand for the instruction's columns c and c + 4. A single warp runs it, on any sm_90 or later.
INLINE void $self($T *sums, const $T *left, const $T *right) {
#pragma unroll
  for (int i = 0; i < $N; i += 2) {
    const $T a[] = {left[2 * i], left[2 * i + 2], left[2 * i + 1], left[2 * i + 3]};
#ifdef __CUDACC__
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
                 : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
                 : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(right[i]), "d"(right[i + 1]));
#else
    shim::multiplyDoubles(sums, a, right + i);
#endif
  }
}

//: awaitproducts cuda
template <int pending> INLINE void $self() {
#ifdef __CUDACC__
  asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(pending) : "memory");
#else
  shim::awaitProducts(pending);
#endif
}

//: publishtiles cuda
INLINE void $self() {
#ifdef __CUDACC__
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

//: splithalves f32 cuda
// An infinity goes into the low half, which meets only high ones. Those are 0 only if their numbers are, and both halves have one sign.
INLINE void $self($T *halves, const $T *x) {
#pragma unroll
  for (int i = 0; i < 4; i++) halves[i] = frombits_f32(bits_f32(finite_f32(x[i])) & 0xffffe000), halves[4 + i] = x[i] - halves[i];
}

//: startstep f32 cuda
// The pairs of a lane stand for the instruction's columns c and c + 4.
INLINE void $self($T *sums, const $T *a, u64 b, bool first) {
#ifdef __CUDACC__
#define STEP(use, add)                                                                                              \
  asm volatile("wgmma.mma_async.sync.aligned.m64n$Dk8.f32.tf32.tf32 {$<%#>}, {%$N, %$+1, %$+2, %$+3}, %$+4, " add ", 1, 1;" \
               : $<use(sums[#])> \
               : "r"(bits_f32(a[0])), "r"(bits_f32(a[2])), "r"(bits_f32(a[1])), "r"(bits_f32(a[3])), "l"(b) : "memory")
  if (first) STEP("=f", "0");
  else STEP("+f", "1");
#undef STEP
#else
  const $T left[] = {a[0], a[2], a[1], a[3]};
  shim::startTF32(sums, $D, left, b, first);
#endif
}

//: starthalves f32 cuda
// Tensor cores cut their sums off, so the small terms come first.
template <int steps> INLINE void $self($T *products, const $T *left, const $T *right) {
  $T a[steps][8];
  u64 b[steps];
  const int low = $D * 128 / 16;
#pragma unroll
  for (int i = 0; i < steps; i++) splithalves_f32(a[i], left + 4 * i), b[i] = descriptor_u64(right) + i / 4 * 2 * low + i % 4 * 2;
#ifdef __CUDACC__
#pragma unroll
  for (int i = 0; i < 8 * steps; i++) asm volatile("" : "+f"(a[i / 8][i % 8]));
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int i = 0; i < steps; i++) startstep_$V(products, a[i] + 4, b[i], i == 0), startstep_$V(products, a[i], b[i] + low, false);
#pragma unroll
  for (int i = 0; i < steps; i++) startstep_$V(products, a[i], b[i], false);
#ifdef __CUDACC__
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#else
  shim::commitProducts();
#endif
}

//: finishproducts f32 cuda
template <int count> INLINE void $self($T *products) {
  awaitproducts_u32<0>();
#ifdef __CUDACC__
#pragma unroll
  for (int i = 0; i < count; i++) asm volatile("" : "+f"(products[i]));  // keeps arithmetic after the wait
#endif
}

//: finishhalves f32 cuda
template <int count> INLINE void $self($T *sums, $T *products) {
  finishproducts_f32<count>(products);
#pragma unroll
  for (int i = 0; i < count; i++) sums[i] += products[i];
}

//: cutpair cuda
INLINE u32 $self(f32 first, f32 second) {
#ifdef __CUDACC__
  u32 pair;
  asm("cvt.rz.$Tx2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
#else
  const u32 pair = narrowpair_$T(first, second);
  return pair - (fabsf(widen_$T(pair)) > fabsf(first)) - ((u32)(fabsf(widen_$T(pair >> 16)) > fabsf(second)) << 16);
#endif
}

//: splitweights bf16 cuda
// The factor leaves something for the low half, even of a weight that the high one holds.
INLINE void $self($T *halves, const f32 *w) {
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const u32 high = cutpair_$T(w[2 * i], w[2 * i + 1]);
    ((u32 *)halves)[i] = high;
    ((u32 *)halves)[4 + i] = narrowpair_$T(fmaf(w[2 * i], 1.0000001f, -frombits_f32(high << 16)), fmaf(w[2 * i + 1], 1.0000001f, -frombits_f32(high & 0xffff0000)));
  }
}

//: splitweights f16 cuda
// Each half of a weight above 0 gets the least number that f16 has.
INLINE void $self($T *halves, const f32 *w) {
  const f32 least = 5.9604645e-8f;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    f32 any[2], raised[2];
    for (int j = 0; j < 2; j++) any[j] = __saturatef(w[2 * i + j] * 1e35f), raised[j] = fmaf(any[j], least, w[2 * i + j]);
    const u32 high = cutpair_$T(raised[0], raised[1]);
    ((u32 *)halves)[i] = high;
    ((u32 *)halves)[4 + i] = narrowpair_$T(fmaf(any[0], least, raised[0] - widen_$T(high)), fmaf(any[1], least, raised[1] - widen_$T(high >> 16)));
  }
}

//: startweighing cuda
template <bool rightTransposed> INLINE void $self(f32 *sums, const $A *halves, const $A *right) {
  const u64 first = descriptor_u64(right);
#ifdef __CUDACC__
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#endif
#pragma unroll
  for (int half = 0; half < 8; half++) {
    const u64 b = first + half / 2 * (rightTransposed ? 128 : 2);
#ifdef __CUDACC__
    const u32 *a = (const u32 *)halves + 4 * half;
    asm volatile("wgmma.mma_async.sync.aligned.m64n$Dk16.f32.$A.$A {$<%#>}, {%$N, %$+1, %$+2, %$+3}, %$+4, 1, 1, 1, %$+5;"
                 : $<"+f"(sums[#])>
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "n"((int)rightTransposed) : "memory");
#else
    shim::startWeighing(sums, $D, halves + 8 * half, b, rightTransposed, widen_$A);
#endif
  }
#ifdef __CUDACC__
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#else
  shim::commitProducts();
#endif
}
