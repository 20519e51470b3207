// A model of wgmma, after the PTX manual. Part of runtime.h.

unsigned sharedAddress(const void *p) { return (const unsigned char *)p - kernel->shared; }

struct Operand {
  unsigned long long descriptor;
  bool transposed;

  unsigned field(int first) const { return (descriptor >> first & 0x3fff) << 4; }

  template <class T = unsigned short> T at(int outer, int k) const {
    if (descriptor >> 62 != 1) fail("only the 128-byte swizzle is modelled");
    const unsigned start = field(0), leading = field(16), stride = field(32);
    unsigned address = start + (transposed ? outer / 64 * leading + k / 8 * stride + k % 8 * 128 + outer % 64 * 2
                                           : outer / 8 * stride + outer % 8 * 128 + k * sizeof(T));
    address ^= (address >> 7 & 7) << 4;
    return *(const T *)(kernel->shared + address);
  }
};

struct Product {
  float *sums;
  int columns, group;
  Operand left, right;
  float (*widen)(unsigned short);  // null for TF32
  bool first;
  float rows[2][16];  // of a left operand that comes from registers, and so has no descriptor
  int *wholeSums;  // in place of sums, for bytes
  bool isSigned[2];
};

Product *productsOf[blockLimit];

// A product is made as late as it may be, so a buffer that is reused too soon shows.
void start(const Product &product) {
  Product *&list = productsOf[running - threads];
  if (running->products % 64 == 0) list = (Product *)realloc(list, (running->products + 64) * sizeof(Product));
  list[running->products++] = product;
}

void startProducts(float *sums, int columns, unsigned long long left, unsigned long long right, bool leftTransposed, bool rightTransposed,
                   float (*widen)(unsigned short)) {
  start({sums, columns, running->productGroups, {left, leftTransposed}, {right, rightTransposed}, widen, false, {}});
}

void startTF32(float *sums, int columns, const float *left, unsigned long long right, bool first) {
  static float a[16][8];
  const int lane = (running - threads) % warpThreads, group = lane >> 2;
  placeLeftTF32(a, lane, left);
  meetWarp();
  Product product = {sums, columns, running->productGroups, {}, {right, false}, nullptr, first, {}};
  for (int i = 0; i < 2; i++) __builtin_memcpy(product.rows[i], a[group + 8 * i], sizeof a[0]);
  start(product);
  meetWarp();
}

void startWeighing(float *sums, int columns, const unsigned short *left, unsigned long long right, bool transposed, float (*widen)(unsigned short)) {
  static float a[16][16];
  const int lane = (running - threads) % warpThreads;
  placeLeft(a, lane, left, widen);
  meetWarp();
  Product product = {sums, columns, running->productGroups, {}, {right, transposed}, widen, false, {}};
  for (int i = 0; i < 2; i++) __builtin_memcpy(product.rows[i], a[(lane >> 2) + 8 * i], sizeof a[0]);
  start(product);
  meetWarp();
}

void startBytes(int *sums, int columns, unsigned long long left, unsigned long long right, bool leftSigned, bool rightSigned) {
  start({nullptr, columns, running->productGroups, {left, false}, {right, false}, nullptr, false, {}, sums, {leftSigned, rightSigned}});
}

void commitProducts() { running->productGroups++; }

void awaitProducts(int pending) {
  const int thread = running - threads, warp = thread / warpThreads % 4, lane = thread % warpThreads;
  Product *list = productsOf[thread];
  int left = 0;
  for (int p = 0; p < running->products; p++) {
    const Product product = list[p];
    if (product.group >= running->productGroups - pending) {
      list[left++] = product;
      continue;
    }
    for (int i = 0; i < product.columns / 2; i++) {
      const int row = 16 * warp + (lane >> 2) + (i & 2 ? 8 : 0), column = 8 * (i >> 2) + 2 * (lane & 3) + (i & 1);
      if (product.wholeSums) {
        for (int k = 0; k < 32; k++) {
          const int a = byteValue(product.left.at<unsigned char>(row, k), product.isSigned[0]);
          product.wholeSums[i] += (unsigned)(a * byteValue(product.right.at<unsigned char>(column, k), product.isSigned[1]));
        }
        continue;
      }
      if (product.widen) {
        for (int k = 0; k < 16; k++) {
          const float a = product.left.descriptor ? product.widen(product.left.at(row, k)) : product.rows[i >> 1 & 1][k];
          product.sums[i] += a * product.widen(product.right.at(column, k));
        }
        continue;
      }
      double sum = product.first ? 0 : product.sums[i];
      for (int k = 0; k < 8; k++) sum += (double)product.rows[i >> 1 & 1][k] * asTF32(product.right.at<float>(column, k));
      product.sums[i] = cutOff(sum);
    }
  }
  running->products = left;
}
