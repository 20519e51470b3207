// Gathers on x86. Where two registers hold all the elements, a permutation picks from those.

//: picktwo native x8,x16 16bit,32bit,64bit avx512
// Reads the first count elements and no more. Only the low bits of an index matter.
INLINE $V $self(const $T *p, i32 count, i32$x index) {
  const u32 held = ~0u >> (32 - count);
  $V low, high = {0};
  asm("vmovdqu$bits %1, %0%{%2%}%{z%}" : "=v"(low) : "m"(*(const unaligned_$V *)p), "Yk"((u16)held));
  if (!__builtin_constant_p(count) || count > $N) {
    asm("vmovdqu$bits %1, %0%{%2%}%{z%}" : "=v"(high) : "m"(*(const unaligned_$V *)(p + $N)), "Yk"((u16)(held >> $N)));
  }
  asm("vpermt2$S %2, %1, %0" : "+v"(low) : "v"(convert_i32$x_$U(index)), "v"(high));
  return low;
}

//: picktwo x8 32bit avx2
INLINE $V $self(const $T *p, i32 count, i32x8 index) {
  const i32x8 lanes = {$<#>};
  $V low = maskload_$V(p, lanes < count), high;
  asm("vpermps %0, %1, %0" : "+x"(low) : "x"(index));
  if (__builtin_constant_p(count) && count <= 8) return low;
  asm("vpermps %1, %2, %0" : "=x"(high) : "x"(maskload_$V(p + 8, lanes < count - 8)), "x"(index));
  asm("vblendvps %2, %1, %0, %0" : "+x"(low) : "x"(high), "x"((u32x8)index << 28));
  return low;
}

//: pickfrom f32 native x8,x16 avx
INLINE $V $self($V table, $I places) {
  $V picked;
  asm("vpermps %1, %2, %0" : "=v"(picked) : "v"(table), "v"(places));
  return picked;
}

//: pickpair native 32bit,64bit avx512
INLINE $V $self(const $T *p, $I places) {
  $V low = load_$V(p);
  asm("vpermt2$S %2, %1, %0" : "+v"(low) : "v"(places), "v"(load_$V(p + $N)));
  return low;
}

//: pickpair x8 32bit avx2
INLINE $V $self(const $T *p, $I places) { return select_$V((places & 8) == 0, pickone_$V(p, places), pickone_$V(p + 8, places)); }

//: pickone native avx
INLINE $V $self(const $T *p, $I places) {
  $V picked;
  asm("vperm$S %1, %2, %0" : "=v"(picked) : "v"(load_$V(p)), "v"(places));
  return picked;
}

//: pickrun 32bit,64bit avx
// Each lane's element among the count at p, which is a power of two and fills whole vectors.
INLINE $V $self(const $T *p, i32 count, i32$x index) {
  const $I places = convert_i32$x_$I(index);
  if (count == $N) return pickone_$V(p, places);
  $V r = pickpair_$V(p, places);
#pragma GCC unroll 8
  for (int i = $D; i < count; i += $D) r = select_$V(places < i, r, pickpair_$V(p + i, places));
  return r;
}

//: pickrun 8bit,16bit avx
// Narrow elements are picked in their words.
INLINE $V $self(const $T *p, i32 count, i32$x index) {
  const u32$x bit = (u32$x)index * $bits;
  const u32$x words = (u32$x)pickrun_i32$x((const i32 *)p, count * $bits / 32, (i32$x)(bit >> 5));
  return ($V)convert_u32$x_$U(words >> (bit & 31));
}

//: lookup avx
INLINE $V $self(const $T *p, i32 count, i32$x index) {
  $V r = picktwo_$V(p, count < $D ? count : $D, index);
#pragma GCC unroll 8
  for (int i = $D; i < count; i += $D) {
    const $V later = picktwo_$V(p + i, count - i < $D ? count - i : $D, index);
    r = select_$V(convert_i32$x_$I(index < i), r, later);
  }
  return r;
}

//: gathernear native x8,x16 16bit,32bit,64bit avx512
INLINE $V $self(const $T *p, $A index) { return gatherwindow_$A_$V(p, index); }

//: gathernear x8 32bit avx2
INLINE $V $self(const $T *p, $A index) { return gatherwindow_$A_$V(p, index); }

//: gatherwindow avx
// The window runs from the first lane's element to the last's, so it stays inside the tensor.
INLINE $V $self(const $T *p, $A index) {
  const i64 first = index[0], reach = index[$N - 1] - first;
  const $A within = index - splat_$A(first);
  if (__builtin_expect((u64)reach >= $D || any_$A(within | (splat_$A(reach) - within)), 0)) return gather_$A_$V(p, index);
  return picktwo_$V(p + first, reach + 1, convert_$A_i32$x(within));
}

//: maskgather x16 32bit from:i32 avx512
INLINE $V $self(const $T *p, $A index, $M mask) {
  return ($V)__builtin_ia32_gathersiv16si((i32x16){0}, p, index, maskbits_$M(mask), 4);
}
