// CUDA's own helpers. Each piece of PTX has a plain twin, for older devices and for checking the text on a CPU.

//: type vector cuda
struct $V { $T lane[$N]; };

//: word 2B cuda
typedef u16 $self;

//: word 4B cuda
typedef u32 $self;

//: word 8B cuda
typedef uint2 $self;

//: word 16B cuda
typedef uint4 $self;

//: load 2B,4B,8B,16B cuda
INLINE $V $self(const $T *p) {
  const word_$V word = *(const word_$V *)p;
  $V v;
  memcpy(&v, &word, $B);
  return v;
}

//: store 2B,4B,8B,16B cuda
INLINE void $self($T *p, $V v) {
  word_$V word;
  memcpy(&word, &v, $B);
  *(word_$V *)p = word;
}

//: pack cuda
INLINE $V $self($<$T a#>) { return {{$<a#>}}; }

//: splat cuda
INLINE $V $self($T a) { return {{$<a>}}; }

//: convert cuda
INLINE $V $self($A v) { return {{$<($T)v.lane[#]>}}; }

//: widen vector cuda
INLINE f32$x $self($V h) { return {{$<widen_$T(h.lane[#])>}}; }

//: narrow vector cuda
INLINE $V $self(f32$x x) { return {{$<narrow_$T(x.lane[#])>}}; }

//: shuffle cuda
INLINE $V $self(u32 members, $V v, i32 partner) { return {{$<($T)__shfl_xor_sync(members, +v.lane[#], partner)>}}; }

//: swaplanes scalar cuda
INLINE void $self($T *to, const $T *own, i32 partner) { *to = ($T)__shfl_xor_sync(0xffffffffu, +*own, partner); }

//: difference f32 cuda
INLINE $T $self($T a, $T b) { return __fsub_rn(a, b); }

//: difference f64 cuda
INLINE $T $self($T a, $T b) { return __dsub_rn(a, b); }

//: warpmembers cuda
INLINE u32 $self() {
  const u32 thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const u32 remaining = blockDim.x * blockDim.y * blockDim.z - (thread & ~31u);
  return remaining >= 32 ? 0xffffffffu : (1u << remaining) - 1;
}

//: atomicadd i64 cuda
INLINE $T $self(volatile $T *p, $T value) { return ($T)atomicAdd((u64 *)p, (u64)value); }

//: atomicadd cuda
INLINE $T $self(volatile $T *p, $T value) { return atomicAdd(($T *)p, value); }

//: bits cuda
INLINE $U $self($T x) { $U u; memcpy(&u, &x, $B); return u; }

//: frombits cuda
INLINE $T $self($U u) { $T x; memcpy(&x, &u, $B); return x; }

//: infinity cuda
INLINE $T $self() { return frombits_f32(0x7f800000); }

//: nan cuda
INLINE $T $self() { return frombits_f32(0x7fc00000); }

//: rsqrt f32 cuda
INLINE $T $self($T x) { return rsqrtf(x); }

//: rsqrt f64 cuda
INLINE $T $self($T x) { return rsqrt(x); }

//: weight f32 cuda
INLINE $T $self($T x) {
  x *= 1.44269504f;
#ifdef __CUDACC__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
#else
  return x < -126 ? 0 : exp2f(x);
#endif
}

//: sigmoid,gate f32 cuda
// A full division has a branch, and loads are not moved ahead of one. The reciprocal errs by a unit at most.
INLINE $T $self($T x) {
  $T divisor = 1 + expf(-x);
#ifdef __CUDACC__
  asm("rcp.approx.f32 %0, %0;" : "+f"(divisor));
  return divisor;
#else
  return 1 / divisor;
#endif
}

//: min,max f32 cuda
INLINE $T $self($T a, $T b) {
#if __CUDA_ARCH__ >= 800
  $T r;
  asm("$op.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
  return r;
#else
  return plain$op_$T(a, b);
#endif
}

//: widen f16 cuda
INLINE f32 $self($T h) {
#ifdef __CUDACC__
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(h));
  return x;
#else
  return plainwiden_$T(h);
#endif
}

//: narrow f16 cuda
INLINE $T $self(f32 x) {
#ifdef __CUDACC__
  $T h;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(h) : "f"(x));
  return h;
#else
  return plainnarrow_$T(x);
#endif
}

//: narrow bf16 cuda
INLINE $T $self(f32 x) {
#if __CUDA_ARCH__ >= 800
  $T h;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(h) : "f"(x));
  return h;
#else
  return plainnarrow_$T(x);
#endif
}

//: random x2,x4,x8,x16 cuda
INLINE $V $self(i64 key, i64 offset, i64 position) {
  if (position & 3) return {{$<random_f32(key, offset, position + #)>}};
  // Spelled so, four lanes plainly have one counter, and the compiler works out its block once.
  return {{$<random_f32(key, offset, ((position & ~3ll) + (# & ~3)) | (# & 3))>}};
}
