// Asynchronous copies and tensor cores. Plain C cannot say these, so off the device the text calls the shim's models.

//: copyasync 16B cuda
INLINE void $self($T *to, const $T *from, bool present) {
#ifdef __CUDACC__
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :: "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "r"(present ? 16 : 0) : "memory");
#else
  shim::copyAsync(to, from, 16, present);
#endif
}

//: copyasync 4B,8B cuda
INLINE void $self($T *to, const $T *from, bool present) {
#ifdef __CUDACC__
  asm volatile("cp.async.ca.shared.global [%0], [%1], $B, %2;"
               :: "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "r"(present ? $B : 0) : "memory");
#else
  shim::copyAsync(to, from, $B, present);
#endif
}

//: commitcopies cuda
INLINE void $self() {
#ifdef __CUDACC__
  asm volatile("cp.async.commit_group;" ::: "memory");
#else
  shim::commitCopies();
#endif
}

//: awaitcopies cuda
template <int pending> INLINE void $self() {
#ifdef __CUDACC__
  asm volatile("cp.async.wait_group %0;" :: "n"(pending) : "memory");
#else
  shim::awaitCopies(pending);
#endif
}

//: loadmatrices cuda
INLINE void $self($T *fragment, const $T *row) {
#ifdef __CUDACC__
  u32 r[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"((u32)__cvta_generic_to_shared(row)) : "memory");
  for (int i = 0; i < 4; i++) ((u32 *)fragment)[i] = r[i];
#else
  shim::loadMatrices((unsigned short *)fragment, (const unsigned short *)row, false);
#endif
}

//: loadtransposed cuda
INLINE void $self($T *fragment, const $T *row) {
#ifdef __CUDACC__
  u32 r[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3]) : "r"((u32)__cvta_generic_to_shared(row)) : "memory");
  for (int i = 0; i < 4; i++) ((u32 *)fragment)[i] = r[i];
#else
  shim::loadMatrices(fragment, row, true);
#endif
}

//: multiplymatrices cuda
INLINE void $self(f32 *sums, const $T *left, const $T *right) {
#ifdef __CUDACC__
  const u32 *a = (const u32 *)left, *b = (const u32 *)right;
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.$T.$T.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
               : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#else
  shim::multiplyMatrices(sums, left, right, widen_$T);
#endif
}

//: multiplybytes i32 cuda
template <bool leftSigned, bool rightSigned> INLINE void $self($T *sums, const void *left, const void *right) {
#ifdef __CUDACC__
  const u32 *a = (const u32 *)left, *b = (const u32 *)right;
#define MULTIPLY(types)                                                                                                           \
  asm volatile("mma.sync.aligned.m16n8k32.row.col.s32" types ".s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]))
  if (leftSigned && rightSigned) MULTIPLY(".s8.s8");
  else if (leftSigned) MULTIPLY(".s8.u8");
  else if (rightSigned) MULTIPLY(".u8.s8");
  else MULTIPLY(".u8.u8");
#undef MULTIPLY
#else
  shim::multiplyBytes(sums, left, right, leftSigned, rightSigned);
#endif
}
