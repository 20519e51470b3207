// A model of wgmma with both operands in shared memory, after the PTX manual. Part of runtime.h.

unsigned sharedAddress(const void *p) { return (const unsigned char *)p - kernel->shared; }

struct Operand {
  unsigned long long descriptor;
  bool transposed;

  unsigned field(int first) const { return (descriptor >> first & 0x3fff) << 4; }

  unsigned short at(int outer, int k) const {
    if (descriptor >> 62 != 1) fail("only the 128-byte swizzle is modelled");
    const unsigned start = field(0), leading = field(16), stride = field(32);
    unsigned address = start + (transposed ? outer / 64 * leading + k / 8 * stride + k % 8 * 128 + outer % 64 * 2
                                           : outer / 8 * stride + outer % 8 * 128 + k * 2);
    address ^= (address >> 7 & 7) << 4;
    return *(const unsigned short *)(kernel->shared + address);
  }
};

struct Product {
  float *sums;
  int columns, group;
  Operand left, right;
  float (*widen)(unsigned short);
};

Product *productsOf[blockLimit];

// A product is made as late as it may be, so a buffer that is reused too soon shows.
void startProducts(float *sums, int columns, unsigned long long left, unsigned long long right, bool leftTransposed, bool rightTransposed,
                   float (*widen)(unsigned short)) {
  Product *&list = productsOf[running - threads];
  if (running->products % 64 == 0) list = (Product *)realloc(list, (running->products + 64) * sizeof(Product));
  list[running->products++] = {sums, columns, running->productGroups, {left, leftTransposed}, {right, rightTransposed}, widen};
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
      for (int k = 0; k < 16; k++) product.sums[i] += product.widen(product.left.at(row, k)) * product.widen(product.right.at(column, k));
    }
  }
  running->products = left;
}
