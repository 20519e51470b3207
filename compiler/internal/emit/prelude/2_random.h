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
// Fills one or two sets of four vectors. A generator waits for its own last round, so the sets take turns.
INLINE void $self($T *out, int sets, i64 key, i64 offset, i64 position) {
  const i64 counter = position >> 2;
  $U words[9], a[2], b[2], c[2], d[2];
  const $U order = {$<# % 4 * ($N / 4) + # / 4>}, low = splat_$U((u32)counter);
#pragma GCC unroll 2
  for (int s = 0; s < sets; s++) {
    a[s] = low + (order + s * $N), b[s] = splat_$U((u32)(counter >> 32));
    c[s] = splat_$U((u32)offset), d[s] = splat_$U((u32)(offset >> 32));
  }
  if (__builtin_expect((u32)counter > -2u * $N, 0)) return slowdraws_$V(out, sets, key, offset, position);
#pragma GCC unroll 10
  for (u32 round = 0; round < 10; round++) {
#pragma GCC unroll 2
    for (int s = 0; s < sets; s++) {
      philoxround_$U(&a[s], &b[s], &c[s], &d[s], (u32)key + round * 0x9e3779b9u, (u32)(key >> 32) + round * 0xbb67ae85u);
      if (round > 1) inturn_$U(&a[s], &c[s]);
    }
  }
#pragma GCC unroll 2
  for (int s = 0; s < sets; s++) philoxwords_$U(words + 4 * s, a[s], b[s], c[s], d[s]);
  if (position & 3) {
    $U shifted[9];
#pragma GCC unroll 8
    for (int i = 0; i < 4 * sets; i++) shifted[i] = words[i];
    shifted[4 * sets] = ($U)philox_$U_$W(key, offset, counter + sets * $N);
#pragma GCC unroll 8
    for (int i = 0; i < 4 * sets; i++) words[i] = load_$U((const u32 *)(shifted + i) + (position & 3));
  }
#pragma GCC unroll 8
  for (int i = 0; i < 4 * sets; i++) store_$V(out + i * $N, convert_$I_$V(($I)(words[i] >> 8)) * 0x1p-24f);
}

//: slowdraws native cpu
// For the rare sets in which the counter's lower word wraps.
static __attribute__((noinline, cold)) void $self($T *out, int sets, i64 key, i64 offset, i64 position) {
  for (int i = 0; i < 4 * $N * sets; i++) out[i] = random_f32(key, offset, position + i);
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
