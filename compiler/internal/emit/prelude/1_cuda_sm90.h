// Products by groups of four warps, straight from shared memory. These need sm_90a.

//: swizzle cuda
INLINE u32 $self(u32 index) { return index ^ (index >> 3 & 56); }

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
