// Several threads call at once, each asking for threads of its own.
#include <cstdio>
#include <cstdlib>
#include <thread>

#include "my.h"

static void call(int threads) {
  const int rows = threads == 1 ? 64 : 4001, cols = 40;
  float *x = new float[rows * cols], *y = new float[rows];
  for (int i = 0; i < rows * cols; i++) x[i] = i / cols;
  const my_options options = {nullptr, threads, nullptr};
  for (int scale = 0; scale < 50; scale++) {
    bool right = my_sums(scale, x, y, rows, cols, &options) == MY_OK;
    for (int i = 0; i < rows; i++) right = right && y[i] == scale * i * cols;
    if (!right) std::printf("wrong with %d threads: %s %s\n", threads, my_last_kernel(), my_last_error()), std::exit(1);
  }
}

int main() {
  std::thread first(call, 1), second(call, 2);
  call(5);
  first.join();
  second.join();
}
