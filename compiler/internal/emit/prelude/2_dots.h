// Sums of products within the lanes of words. Not every AVX-512 core has the instructions, so their helpers are told whether this one does.

//: words cpu
INLINE $V $self(const void *p) { $V words; __builtin_memcpy(&words, p, sizeof words); return words; }

//: pairbfloat scalar cpu
INLINE $V $self(f32 low, f32 high) { return ($V)(bits_f32(low) >> 16 | bits_f32(high)); }

//: pairbfloat cpu
INLINE $V $self(f32$x low, f32$x high) { return ($V)(($U)low >> 16 | ($U)high); }

//: dotbfloat scalar cpu
INLINE $V $self(bool native, $V sum, $I a, $I b) {
  (void)native;
  return sum + frombits_f32(a & 0xffff0000) * frombits_f32(b & 0xffff0000) + frombits_f32((u32)a << 16) * frombits_f32((u32)b << 16);
}

//: dotbfloat native avx512
INLINE $V $self(bool native, $V sum, $I a, $I b) {
  if (!native) return plaindotbfloat_$V(sum, a, b);
  asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  asm volatile("" : : "v"(a), "v"(b));
  return sum;
}

//: dotbytes native avx512
INLINE $V $self(bool native, $V sum, $V a, $V b) {
  if (!native) return plaindotbytes_$V(sum, a, b);
  asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  asm volatile("" : : "v"(a), "v"(b));
  return sum;
}

//: dotbfloat,dotbytes cpu
INLINE $V $self(bool native, $V sum, $I a, $I b) { (void)native; return plain$op_$V(sum, a, b); }

//: plaindotbfloat cpu
INLINE $V $self($V sum, $I a, $I b) {
  return sum + ($V)(($U)a & 0xffff0000) * ($V)(($U)b & 0xffff0000) + ($V)(($U)a << 16) * ($V)(($U)b << 16);
}

//: plaindotbytes native cpu
INLINE $V $self($V sum, $V a, $V b) {
  typedef short shorts __attribute__((vector_size($B)));
  typedef u16 halves __attribute__((vector_size($B)));
  sum = dotshorts_$V(sum, a & 0x00ff00ff, ($V)((shorts)((halves)b << 8) >> 8));
  return dotshorts_$V(sum, ($V)((halves)a >> 8), ($V)((shorts)b >> 8));
}

//: plaindotbytes cpu
INLINE $V $self($V sum, $V a, $V b) {
  for (int bit = 0; bit < 32; bit += 8) sum = add_$V(sum, (a >> bit & 255) * (($V)(($U)b << (24 - bit)) >> 24));
  return sum;
}

//: dotshorts native avx
INLINE $V $self($V sum, $V a, $V b) {
  $V products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
  return sum;
}

//: dotshorts native x86
INLINE $V $self($V sum, $V a, $V b) {
  asm("pmaddwd %1, %0" : "+x"(a) : "x"(b));
  return add_$V(sum, a);
}

//: dotshorts cpu
INLINE $V $self($V sum, $V a, $V b) {
  const $V lowa = ($V)(($U)a << 16) >> 16, lowb = ($V)(($U)b << 16) >> 16;
  return add_$V(add_$V(sum, lowa * lowb), (a >> 16) * (b >> 16));
}
