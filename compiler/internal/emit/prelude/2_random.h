// Philox4x32-10. A counter gives four words, one for each of four neighbouring positions.

//: random scalar
INLINE $T $self(i64 key, i64 offset, i64 position) {
  u32 a = (u32)(position >> 2), b = (u32)(position >> 34), c = (u32)offset, d = (u32)(offset >> 32);
  for (u32 round = 0; round < 10; round++) {
    const u64 first = (u64)a * 0xd2511f53u, second = (u64)c * 0xcd9e8d57u;
    a = (u32)(second >> 32) ^ b ^ ((u32)key + round * 0x9e3779b9u);
    c = (u32)(first >> 32) ^ d ^ ((u32)(key >> 32) + round * 0xbb67ae85u);
    b = (u32)second;
    d = (u32)first;
  }
  const u32 word = position & 2 ? (position & 1 ? d : c) : (position & 1 ? b : a);
  return (word >> 8) * 5.9604645e-8f;
}

//: random wide cpu
INLINE $V $self(i64 key, i64 offset, i64 position) {
  return join_$V(random_$H(key, offset, position), random_$H(key, offset, position + $N / 2));
}

//: random native cpu
INLINE $V $self(i64 key, i64 offset, i64 position) {
  $U words = ($U)philox_$U_$W(key, offset, position >> 2);
  if (position & 3) {
    const $U both[2] = {words, ($U)philox_$U_$W(key, offset, (position + $N) >> 2)};
    words = load_$U((const u32 *)both + (position & 3));
  }
  return convert_$I_$V(($I)(words >> 8)) * 0x1p-24f;
}

//: random vector cpu
INLINE $V $self(i64 key, i64 offset, i64 position) { return ($V){$<random_f32(key, offset, position + #)>}; }

//: randomat wide cpu
INLINE $V $self(i64 key, i64 offset, $A positions) {
  return join_$V(randomat_$G_$H(key, offset, low_$A(positions)), randomat_$G_$H(key, offset, high_$A(positions)));
}

//: randomat native cpu
// Each lane has a counter of its own, and keeps one of its four words.
INLINE $V $self(i64 key, i64 offset, $A positions) {
  const $I word = convert_$A_$I(positions);
  $U a = ($U)convert_$A_$I(positions >> 2), b = ($U)convert_$A_$I(positions >> 17 >> 17);
  $U c = splat_$U((u32)offset), d = splat_$U((u32)(offset >> 32));
#pragma GCC unroll 10
  for (u32 round = 0; round < 10; round++) philoxround_$U(&a, &b, &c, &d, (u32)key + round * 0x9e3779b9u, (u32)(key >> 32) + round * 0xbb67ae85u);
  c = permute_$U(c, c, $<# / 4 * 4 + # % 2 * 2 + # % 4 / 2>), d = permute_$U(d, d, $<# / 4 * 4 + # % 2 * 2 + # % 4 / 2>);
  const $I odd = (word & 1) != 0;
  return convert_$I_$V(($I)(select_$U((word & 2) != 0, select_$U(odd, d, c), select_$U(odd, b, a)) >> 8)) * 0x1p-24f;
}

//: philox native cpu
// Each pair of lanes holds one counter, so a single multiplication does both halves of a round.
INLINE $V $self(i64 key, i64 offset, i64 counter) {
  const $V lane = {$<#>}, odd = -(lane & 1), even = ~odd;
  const $V factors = (even & 0xd2511f53) | (odd & 0xcd9e8d57), steps = (even & 0x9e3779b9) | (odd & 0xbb67ae85);
  $V state = (even & ((u64)counter + (lane >> 1))) | (odd & (u64)offset);
  $V keys = (even & (u64)(u32)key) | (odd & (u64)key >> 32);
#pragma GCC unroll 10
  for (int round = 0; round < 10; round++) {
    const $A products = ($A)mullow_$V(state, factors);
    state = ($V)reversefours_$A(products) ^ (state >> 32 ^ keys);
    keys = ($V)(($A)keys + ($A)steps);
  }
  return state;
}

//: reversefours cpu
INLINE $V $self($V v) { return permute_$V(v, v, $<# ^ 3>); }

//: draws native cpu
// Fills one or two sets of four vectors with the 24 bits of each number.
INLINE void $self($T *out, int sets, i64 key, i64 offset, i64 position) {
  const i64 counter = position >> 2;
  if (__builtin_expect((u32)counter > -2u * $N, 0)) return slowdraws_$V(out, sets, key, offset, position);
  $U words[9];
  philoxsets_$U(words, sets, key, offset, counter);
  if (position & 3) {
    $U shifted[9];
#pragma GCC unroll 8
    for (int i = 0; i < 4 * sets; i++) shifted[i] = words[i];
    shifted[4 * sets] = ($U)philox_$U_$W(key, offset, counter + sets * $N);
#pragma GCC unroll 8
    for (int i = 0; i < 4 * sets; i++) words[i] = load_$U((const u32 *)(shifted + i) + (position & 3));
  }
#pragma GCC unroll 8
  for (int i = 0; i < 4 * sets; i++) store_$V(out + i * $N, ($V)(words[i] >> 8));
}

//: slowdraws native cpu
// For the rare sets in which the counter's lower word wraps.
static __attribute__((noinline, cold)) void $self($T *out, int sets, i64 key, i64 offset, i64 position) {
  for (int i = 0; i < 4 * $N * sets; i++) out[i] = ($T)(random_f32(key, offset, position + i) * 0x1p24f);
}

//: philoxsets x16 avx512
// Each 64-bit lane holds one word of a counter, so the products need no gathering and a round is a step shorter.
// That takes twice the registers, and an exclusive or of three operands.
INLINE void $self($V *words, int sets, i64 key, i64 offset, i64 counter) {
  const u64 first = 0xd2511f53, second = 0xcd9e8d57;
  const $W order = {0, 4, 1, 5, 2, 6, 3, 7};
  $W ofa[4], ofc[4];
  $V b[4], d[4];
#pragma GCC unroll 4
  for (int s = 0; s < 2 * sets; s++) {
    ofa[s] = (order + s * 8) * first + (u32)counter * first, b[s] = splat_$V((u32)(counter >> 32));
    ofc[s] = splat_$W((u32)offset * second), d[s] = splat_$V((u32)(offset >> 32));
  }
  u32 keya = (u32)key, keyc = (u32)(key >> 32);
#pragma GCC unroll 9
  for (int round = 0; round < 9; round++, keya += 0x9e3779b9u, keyc += 0xbb67ae85u) {
#pragma GCC unroll 4
    for (int s = 0; s < 2 * sets; s++) {
      $V a = ($V)(ofc[s] >> 32) ^ (b[s] ^ keya), c = ($V)(ofa[s] >> 32) ^ (d[s] ^ keyc);
      if (round > 1) inturn_$V(&a, &c);
      b[s] = ($V)ofc[s], d[s] = ($V)ofa[s];
      ofa[s] = mullow_$W(($W)a, splat_$W(first)), ofc[s] = mullow_$W(($W)c, splat_$W(second));
    }
  }
#pragma GCC unroll 4
  for (int s = 0; s < 2 * sets; s++) {
    const $W ab = ($W)philoxpairs_$V(($V)ofc[s], b[s], keya), cd = ($W)philoxpairs_$V(($V)ofa[s], d[s], keyc);
    words[2 * s] = ($V)permute_$W(ab, cd, 0, 8, 2, 10, 4, 12, 6, 14), words[2 * s + 1] = ($V)permute_$W(ab, cd, 1, 9, 3, 11, 5, 13, 7, 15);
  }
}

//: philoxpairs x16 avx512
// Ends the last round, with both of the words that a product gives side by side.
INLINE $V $self($V product, $V word, u32 key) {
  $V pairs = permute_$V(product, product, $<# ^ 1>);
  asm("vpternlogd $0x96, %2, %1, %0%{%3%}" : "+v"(pairs) : "v"(word), "v"(splat_$V(key)), "Yk"((u16)0x5555));
  return pairs;
}

//: philoxsets native cpu
// A generator waits for its own last round, so the sets take turns.
INLINE void $self($V *words, int sets, i64 key, i64 offset, i64 counter) {
  $V a[2], b[2], c[2], d[2];
  const $V order = {$<# % 4 * ($N / 4) + # / 4>}, low = splat_$V((u32)counter);
#pragma GCC unroll 2
  for (int s = 0; s < sets; s++) {
    a[s] = low + (order + s * $N), b[s] = splat_$V((u32)(counter >> 32));
    c[s] = splat_$V((u32)offset), d[s] = splat_$V((u32)(offset >> 32));
  }
#pragma GCC unroll 10
  for (u32 round = 0; round < 10; round++) {
#pragma GCC unroll 2
    for (int s = 0; s < sets; s++) {
      philoxround_$V(&a[s], &b[s], &c[s], &d[s], (u32)key + round * 0x9e3779b9u, (u32)(key >> 32) + round * 0xbb67ae85u);
      if (round > 1) inturn_$V(&a[s], &c[s]);
    }
  }
#pragma GCC unroll 2
  for (int s = 0; s < sets; s++) philoxwords_$V(words + 4 * s, a[s], b[s], c[s], d[s]);
}

//: philoxround native cpu
// Each lane holds one counter. Gathering the products swaps the middle two of every four lanes, so c and d are kept in that order.
INLINE void $self($V *a, $V *b, $V *c, $V *d, u32 keya, u32 keyc) {
  const $W first = splat_$W(0xd2511f53), second = splat_$W(0xcd9e8d57);
  const f32$x evena = (f32$x)mullow_$W(($W)*a, first), odda = (f32$x)mullow_$W(($W)*a >> 32, first);
  const f32$x evenc = (f32$x)mullow_$W(($W)*c, second), oddc = (f32$x)mullow_$W(($W)*c >> 32, second);
  *a = ($V)oddlanes_f32$x(evenc, oddc) ^ (*b ^ keya), *b = ($V)evenlanes_f32$x(evenc, oddc);
  *c = ($V)oddlanes_f32$x(evena, odda) ^ (*d ^ keyc), *d = ($V)evenlanes_f32$x(evena, odda);
}

//: philoxwords native cpu
// Puts each counter's four words side by side.
INLINE void $self($V *words, $V a, $V b, $V c, $V d) {
  const f32$x evenab = evenlanes_f32$x((f32$x)a, (f32$x)b), oddab = oddlanes_f32$x((f32$x)a, (f32$x)b);
  const f32$x evencd = permute_f32$x((f32$x)c, (f32$x)d, $<# / 4 * 4 + # % 2 + # % 4 / 2 * $N>);
  const f32$x oddcd = permute_f32$x((f32$x)c, (f32$x)d, $<# / 4 * 4 + # % 2 + # % 4 / 2 * $N + 2>);
  words[0] = ($V)evenlanes_f32$x(evenab, evencd), words[1] = ($V)evenlanes_f32$x(oddab, oddcd);
  words[2] = ($V)oddlanes_f32$x(evenab, evencd), words[3] = ($V)oddlanes_f32$x(oddab, oddcd);
}

//: inturn x86
// Keeps the compiler from finishing one chain of work before it starts the other.
INLINE void $self($V *a, $V *b) { asm volatile("" : "+v"(*a), "+v"(*b)); }

//: inturn neon
INLINE void $self($V *a, $V *b) { asm volatile("" : "+w"(*a), "+w"(*b)); }
