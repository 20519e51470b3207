// Models of cp.async, ldmatrix and mma.sync, after the PTX manual. Part of runtime.h.

struct Copy {
  void *to;
  const void *from;  // null for zeros
  int bytes, group;
};

Copy *copiesOf[blockLimit];

// A copy spoils its target at once and fills it as late as it may, so a missing wait or barrier on either side shows.
void copyAsync(void *to, const void *from, int bytes, bool present) {
  if ((size_t)to % bytes || (present && (size_t)from % bytes)) fail("misaligned asynchronous copy of %d bytes", bytes);
  Copy *&list = copiesOf[running - threads];
  if (running->copies % 64 == 0) list = (Copy *)realloc(list, (running->copies + 64) * sizeof(Copy));
  list[running->copies++] = {to, present ? from : nullptr, bytes, running->groups};
  memset(to, 0xff, bytes);
}

void commitCopies() { running->groups++; }

void awaitCopies(int pending) {
  Copy *list = copiesOf[running - threads];
  int left = 0;
  for (int i = 0; i < running->copies; i++) {
    const Copy copy = list[i];
    if (copy.group >= running->groups - pending) list[left++] = copy;
    else if (copy.from) __builtin_memcpy(copy.to, copy.from, copy.bytes);
    else memset(copy.to, 0, copy.bytes);
  }
  running->copies = left;
}

// The lanes of the running warp meet here. No other warp runs before they have all left.
void meetWarp() { shuffle(0xffffffffu, 0, 0); }

void loadMatrices(unsigned short *fragment, const unsigned short *row, bool transposed) {
  static unsigned short matrices[4][8][8];
  const int lane = (running - threads) % warpThreads;
  if ((size_t)row % 16) fail("misaligned row of a matrix");
  __builtin_memcpy(matrices[lane >> 3][lane & 7], row, 16);
  meetWarp();
  for (const auto &matrix : matrices) {
    for (int i = (lane & 3) * 2; i < (lane & 3) * 2 + 2; i++) *fragment++ = transposed ? matrix[i][lane >> 2] : matrix[lane >> 2][i];
  }
  meetWarp();
}

template <class Word> float asTF32(Word word) {
  unsigned bits;
  float x;
  __builtin_memcpy(&bits, &word, 4), bits &= 0xffffe000, __builtin_memcpy(&x, &bits, 4);
  return x;
}

// mma and wgmma lay a warp's left operand out alike.
template <class Word> void placeLeftTF32(float (&a)[16][8], int lane, const Word *left) {
  const int group = lane >> 2, member = lane % 4;
  for (int i = 0; i < 4; i++) a[i & 1 ? group + 8 : group][i < 2 ? member : member + 4] = asTF32(left[i]);
}

float cutOff(double sum) {
  const float rounded = sum;
  return __builtin_isfinite(rounded) && __builtin_fabs(rounded) > __builtin_fabs(sum) ? __builtin_nextafterf(rounded, 0) : rounded;
}

// mma.m16n8k8 ignores the last 13 bits of its operands, and cuts its sums off.
void multiplyTF32(float *sums, const unsigned *left, const unsigned *right) {
  static float a[16][8], b[8][8];
  const int lane = (running - threads) % warpThreads, group = lane >> 2, member = lane % 4;
  placeLeftTF32(a, lane, left);
  for (int i = 0; i < 2; i++) b[i ? member + 4 : member][group] = asTF32(right[i]);
  meetWarp();
  for (int i = 0; i < 4; i++) {
    double sum = sums[i];
    for (int k = 0; k < 8; k++) sum += (double)a[i < 2 ? group : group + 8][k] * b[k][member * 2 + (i & 1)];
    sums[i] = cutOff(sum);
  }
  meetWarp();
}

void placeLeft(float (&a)[16][16], int lane, const unsigned short *left, float (*widen)(unsigned short)) {
  const int group = lane >> 2, member = lane % 4;
  for (int i = 0; i < 8; i++) {
    const bool upper = i < 2 || (4 <= i && i < 6);
    a[upper ? group : group + 8][member * 2 + (i & 1) + (i < 4 ? 0 : 8)] = widen(left[i]);
  }
}

void multiplyMatrices(float *sums, const unsigned short *left, const unsigned short *right, float (*widen)(unsigned short)) {
  static float a[16][16], b[16][8];
  const int lane = (running - threads) % warpThreads, group = lane >> 2, member = lane % 4;
  placeLeft(a, lane, left, widen);
  for (int i = 0; i < 4; i++) b[member * 2 + (i & 1) + (i < 2 ? 0 : 8)][group] = widen(right[i]);
  meetWarp();
  for (int i = 0; i < 4; i++) {
    for (int k = 0; k < 16; k++) sums[i] += a[i < 2 ? group : group + 8][k] * b[k][member * 2 + (i & 1)];
  }
  meetWarp();
}

int byteValue(unsigned char bits, bool isSigned) { return isSigned ? (signed char)bits : bits; }

// mma.m16n8k32, whose sums wrap.
void multiplyBytes(int *sums, const void *left, const void *right, bool leftSigned, bool rightSigned) {
  static int a[16][32], b[32][8];
  const int lane = (running - threads) % warpThreads, group = lane >> 2, member = lane % 4;
  for (int i = 0; i < 16; i++) {
    const bool upper = i < 4 || (8 <= i && i < 12);
    a[upper ? group : group + 8][member * 4 + (i & 3) + (i < 8 ? 0 : 16)] = byteValue(((const unsigned char *)left)[i], leftSigned);
  }
  for (int i = 0; i < 8; i++) b[member * 4 + (i & 3) + (i < 4 ? 0 : 16)][group] = byteValue(((const unsigned char *)right)[i], rightSigned);
  meetWarp();
  for (int i = 0; i < 4; i++) {
    for (int k = 0; k < 32; k++) sums[i] += (unsigned)(a[i < 2 ? group : group + 8][k] * b[k][member * 2 + (i & 1)]);
  }
  meetWarp();
}

// mma.m16n8k8 in f64.
void multiplyDoubles(double *sums, const double *left, const double *right) {
  static double a[16][8], b[8][8];
  const int lane = (running - threads) % warpThreads, group = lane >> 2, member = lane % 4;
  for (int i = 0; i < 4; i++) a[i & 1 ? group + 8 : group][i < 2 ? member : member + 4] = left[i];
  for (int i = 0; i < 2; i++) b[i ? member + 4 : member][group] = right[i];
  meetWarp();
  for (int i = 0; i < 4; i++) {
    for (int k = 0; k < 8; k++) sums[i] += a[i < 2 ? group : group + 8][k] * b[k][member * 2 + (i & 1)];
  }
  meetWarp();
}
