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
