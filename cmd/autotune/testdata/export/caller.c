// The argument is the kind of kernel that this processor should get at a tuned size.
#include <stdio.h>
#include <string.h>

#include "my.h"

static int failures;

#define EXPECT(condition) \
  if (!(condition)) failures++, printf("line %d: %s (%s; %s)\n", __LINE__, #condition, my_last_kernel(), my_last_error())
#define REFUSED(call, status, text) EXPECT((call) == (status) && strstr(my_last_error(), text))

static void sums(const char *at_tuned_size) {
  float x[] = {1, 2, 3, 4, 5, 6}, y[3];
  EXPECT(my_sums(2, x, y, 3, 2, NULL) == MY_OK && y[0] == 6 && y[1] == 14 && y[2] == 22);
  EXPECT(strstr(my_last_kernel(), at_tuned_size));
  EXPECT(my_sums(1, x + 1, y, 1, 5, NULL) == MY_OK && y[0] == 20 && y[1] == 14 && strstr(my_last_kernel(), "general"));
  EXPECT(my_sums(1, NULL, y, 2, 0, NULL) == MY_OK && y[0] == 0 && y[1] == 0 && y[2] == 22);
  REFUSED(my_sums(1, x, x + 5, 3, 2, NULL), MY_BAD_ARGUMENT, "overlap");
  REFUSED(my_sums(1, NULL, y, 3, 2, NULL), MY_BAD_ARGUMENT, "x is a null pointer");
  REFUSED(my_sums(1, x, y, -3, 2, NULL), MY_BAD_ARGUMENT, "rows is -3");
  REFUSED(my_sums(1, x, y, INT64_C(1) << 40, INT64_C(1) << 40, NULL), MY_BAD_ARGUMENT, "more than 2^48");
}

static void odd(void) {
  float x[] = {10, 20, 30}, total[] = {1, 2}, first[5], second[5];
  int32_t at[] = {2, 0};
  my_random random = {7, 0};
  const my_options options = {.random = &random};
  EXPECT(my_n9_x(x, at, total, 3, first, 2, 5, &options) == MY_OK && total[0] == 91 && total[1] == 32);
  EXPECT(my_n9_x(x, at, total, 0, second, 2, 5, &options) == MY_OK && random.offset == 2 && memcmp(first, second, sizeof first) != 0);
  random.offset = 0;
  EXPECT(my_n9_x(x, at, total, 0, second, 2, 5, &options) == MY_OK && memcmp(first, second, sizeof first) == 0);
  REFUSED(my_n9_x(x, at, total, INT64_C(1) << 31, first, 2, 5, NULL), MY_BAD_ARGUMENT, "9*\\\"$(x)'\303\251?\?: \"by\" is 2147483648");
  at[1] = 3;
  REFUSED(my_n9_x(x, at, total, 1, first, 2, 5, NULL), MY_BAD_ARGUMENT, "element 1 of lambda is 3");
  EXPECT(total[0] == 91);
}

// Both sizes of the handwritten kernel define gemm, and c is misaligned for it.
static void handwritten(void) {
  const float a[] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
  float memory[10] = {0}, *c = (uintptr_t)memory % 64 ? memory : memory + 1;
  EXPECT(my_gemm(c, a, a, 2, 2, NULL) == MY_OK && c[0] == 7 && c[3] == 22 && c[4] == 0);
  EXPECT(my_gemm(c, a, a, 3, 3, NULL) == MY_OK && c[0] == 37 && c[8] == 150);
  REFUSED(my_gemm(c, a, a, 1, 1, NULL), MY_NO_KERNEL, "problem_size_x=1");
}

int main(int count, char **words) {
  float one[4] = {0}, other[4];
  if (count != 2) return 2;
  sums(words[1]);
  odd();
  if (strcmp(words[1], "tuned") == 0) handwritten();
  else REFUSED(my_gemm(other, one, one, 2, 2, NULL), MY_NO_KERNEL, "runs on this device");
  return failures;
}
