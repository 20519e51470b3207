// Runs one call of a program. The request on standard input is written by request.go;
// the answer on standard output is every parameter's bytes. The table kernels comes before this file.

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "fiber.h"

namespace shim {

using namespace device;

constexpr int warpThreads = 32, blockLimit = 1024;

struct Thread {
  enum { Ready, AtShuffle, AtBarrier, Done } state;
  void *stack;  // null until it starts
  int line, partner;
  unsigned members;
  unsigned long long sent, received;
  int copies, groups;           // in flight, and committed
  int products, productGroups;  // likewise
};

Thread threads[blockLimit], *running;
void *scheduler, *idleStacks[blockLimit];
int idleCount;
const Kernel *kernel;
const Argument *arguments;
bool backwards;

void fail(const char *format, ...) {
  va_list values;
  va_start(values, format);
  vfprintf(stderr, format, values);
  fprintf(stderr, " (block %u, %u, %u)\n", blockIdx.x, blockIdx.y, blockIdx.z);
  _Exit(1);
}

void yield() { switchStacks(&running->stack, scheduler); }

void barrier(int line) {
  running->state = Thread::AtBarrier, running->line = line;
  yield();
}

unsigned long long shuffle(unsigned members, unsigned long long value, int partner) {
  running->state = Thread::AtShuffle, running->members = members, running->sent = value, running->partner = partner;
  yield();
  return running->received;
}

#include "sm80.h"
#include "sm90.h"

// A fiber serves one thread after another, so a kernel that never waits needs just one.
void serveThreads() {
  for (;;) {
    kernel->run(arguments);
    running->state = Thread::Done;
    yield();
  }
}

// nth is the one of count things whose turn is i.
long long nth(long long i, long long count) { return backwards ? count - 1 - i : i; }

void resume(unsigned t) {
  running = &threads[t];
  if (running->state != Thread::Ready) return;
  if (!running->stack) running->stack = idleCount ? idleStacks[--idleCount] : newFiber(serveThreads);
  threadIdx = {t % blockDim.x, t / blockDim.x % blockDim.y, t / blockDim.x / blockDim.y};
  switchStacks(&scheduler, running->stack);
  if (running->state == Thread::Done) idleStacks[idleCount++] = running->stack;
}

// exchange completes the shuffle that a warp waits at, if it waits at one.
bool exchange(Thread *warp, int size) {
  unsigned present = 0;
  for (int lane = 0; lane < size; lane++) present |= (unsigned)(warp[lane].state == Thread::AtShuffle) << lane;
  for (int lane = 0; lane < size; lane++) {
    Thread &t = warp[lane];
    if (t.state != Thread::AtShuffle) continue;
    if (t.members != present) fail("bad shuffle: it names lanes %#x, but lanes %#x reach it", t.members, present);
    const unsigned source = lane ^ t.partner;
    if (source >= warpThreads || !(present >> source & 1)) fail("bad shuffle: lane %d reads lane %u, which takes no part", lane, source);
    t.received = warp[source].sent, t.state = Thread::Ready;
  }
  return present != 0;
}

// Each warp runs as far as it can before the next starts, which is the order that shows a missing barrier best.
void runBlock(int count) {
  if (kernel->shared) memset(kernel->shared, 0xff, kernel->sharedBytes);
  memset(threads, 0, count * sizeof(Thread));
  const int warps = (count + warpThreads - 1) / warpThreads;
  for (;;) {
    for (int w = 0; w < warps; w++) {
      const int first = nth(w, warps) * warpThreads, size = count - first < warpThreads ? count - first : warpThreads;
      do {
        for (int lane = 0; lane < size; lane++) resume(first + nth(lane, size));
      } while (exchange(threads + first, size));
    }
    for (int t = 1; t < count; t++) {
      if (threads[t].state != threads[0].state || threads[t].line != threads[0].line) {
        fail("divergent barrier: threads 0 and %d do not both reach the one on line %d", t,
             threads[threads[0].state == Thread::Done ? t : 0].line);
      }
    }
    if (threads[0].state == Thread::Done) return;
    for (int t = 0; t < count; t++) threads[t].state = Thread::Ready;
  }
}

void receive(void *data, long long bytes) {
  if ((long long)fread(data, 1, bytes, stdin) != bytes) fail("the request ends early");
}

long long next() {
  long long n;
  receive(&n, sizeof n);
  return n;
}

void runLaunch(Argument *params) {
  kernel = &kernels[next()];
  gridDim = {(unsigned)next(), (unsigned)next(), (unsigned)next()};
  blockDim = {(unsigned)next(), (unsigned)next(), (unsigned)next()};
  for (long long counters = next(); counters > 0; counters--) receive(params[next()].data, sizeof(long long));
  const long long count = next();
  Argument *list = (Argument *)malloc(count * sizeof(Argument));
  for (int i = 0; i < count; i++) list[i] = params[next()];
  arguments = list;
  const long long threadCount = (long long)blockDim.x * blockDim.y * blockDim.z, blocks = (long long)gridDim.x * gridDim.y * gridDim.z;
  if (threadCount > blockLimit) fail("a block of %lld threads is over the limit of %d", threadCount, blockLimit);
  for (long long i = 0; i < blocks; i++) {
    const long long b = nth(i, blocks);
    blockIdx = {unsigned(b % gridDim.x), unsigned(b / gridDim.x % gridDim.y), unsigned(b / gridDim.x / gridDim.y)};
    runBlock(threadCount);
  }
  free(list);
}

void runCall() {
  const long long count = next();
  Argument *params = (Argument *)malloc(count * sizeof(Argument));
  for (Argument *p = params; p < params + count; p++) {
    p->scalar = next(), p->bytes = next();
    if (posix_memalign(&p->data, 64, p->bytes) != 0) fail("no memory for %lld bytes", p->bytes);
    receive(p->data, p->bytes);
  }
  for (long long launches = next(); launches > 0; launches--) runLaunch(params);
  for (Argument *p = params; p < params + count; p++) fwrite(p->data, 1, p->bytes, stdout);
}

}  // namespace shim

int main(int argc, char **) {
  shim::backwards = argc > 1;
  shim::runCall();
  return fflush(stdout) != 0;
}
