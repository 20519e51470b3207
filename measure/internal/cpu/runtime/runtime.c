// The CPU runtime: a thread pool, and the timing loop around it.
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

// These mirror the types in call.go.
typedef void kernel(void *const *args, int64_t task, void *scratch);
struct launch { kernel *function; void *const *args; int64_t tasks; };
struct buffer { char *data; int64_t bytes; const char *name; const char *original; };
struct call {
  const struct launch *launches; int64_t launch_count;
  const struct buffer *buffers; int64_t buffer_count;
  char *scratch; int64_t scratch_stride;
};

enum {
  MAX_THREADS = 1024,
  LINE = 64,
  PIECE = 32 << 10,   // bytes in one task of a copy or flush
  SPIN_NS = 20000,    // a waiting thread keeps its core this long,
  AWAKE_NS = 500000,  // then yields it to any taker, and after this long sleeps
};

static int64_t now(void) {
#ifdef __APPLE__
  return clock_gettime_nsec_np(CLOCK_UPTIME_RAW);
#else
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * INT64_C(1000000000) + t.tv_nsec;
#endif
}

// One turn of a waiting loop. Returns the nanoseconds waited, roughly.
struct wait { int64_t since; unsigned turns; };
static int64_t relax(struct wait *w) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __asm__ volatile("yield");
#endif
  if (++w->turns % 32) return 0;
  if (!w->since) w->since = now();
  int64_t waited = now() - w->since;
  if (waited > SPIN_NS) sched_yield();
  return waited;
}

// Every launch gives thread i the i-th range of its tasks, so the thread finds its
// data still in its cache. One that runs out takes from the others' ranges.
static struct range { _Alignas(128) _Atomic int64_t next; int64_t end; } ranges[MAX_THREADS];
static int threads = 1;

static struct {
  // Odd while the launch is open to helpers. The caller closes it when no task is
  // left, and waits only for those inside, never for one that is asleep or has no core.
  _Alignas(128) _Atomic uint64_t epoch;
  struct launch launch;
  const struct call *call;
  _Alignas(128) atomic_int inside;
  _Alignas(128) atomic_int sleepers;
  pthread_mutex_t mutex;
  pthread_cond_t wake;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};

// The caller's part is last, so that an overrun of it meets the guard zone.
static void *scratch_of(int thread) {
  return pool.call->scratch + (threads - 1 - thread) * pool.call->scratch_stride;
}

static void work(int thread) {
  const struct launch launch = pool.launch;
  void *scratch = scratch_of(thread);
  for (int i = 0; i < threads; i++) {
    struct range *range = &ranges[(thread + i) % threads];
    int64_t left;
    while ((left = range->end - atomic_load_explicit(&range->next, memory_order_relaxed)) > 0) {
      int64_t chunk = (left + 3) / 4;  // shrinking chunks: few atomics, and an even finish
      int64_t task = atomic_fetch_add_explicit(&range->next, chunk, memory_order_relaxed);
      int64_t end = task + chunk < range->end ? task + chunk : range->end;
      for (; task < end; task++) launch.function(launch.args, task, scratch);
    }
  }
}

static uint64_t await_launch(uint64_t last) {
  uint64_t epoch;
  struct wait w = {0};
  while ((epoch = pool.epoch) == last) {
    if (relax(&w) < AWAKE_NS) continue;
    pthread_mutex_lock(&pool.mutex);
    pool.sleepers++;
    while (pool.epoch == last) pthread_cond_wait(&pool.wake, &pool.mutex);
    pool.sleepers--;
    pthread_mutex_unlock(&pool.mutex);
  }
  return epoch;
}

static void *helper(void *thread) {
  for (uint64_t epoch = 0;;) {
    epoch = await_launch(epoch);
    if (epoch % 2 == 0) continue;
    pool.inside++;
    if (pool.epoch == epoch) work((int)(intptr_t)thread);
    pool.inside--;
  }
  return NULL;
}

static void run_launch(struct launch launch) {
  if (threads == 1 || launch.tasks == 1) {
    for (int64_t task = 0; task < launch.tasks; task++) launch.function(launch.args, task, scratch_of(0));
    return;
  }
  pool.launch = launch;
  for (int64_t i = 0, start = 0; i < threads; i++) {
    atomic_store_explicit(&ranges[i].next, start, memory_order_relaxed);
    ranges[i].end = start += launch.tasks / threads + (i < launch.tasks % threads);
  }
  pool.epoch++;
  if (pool.sleepers) {
    pthread_mutex_lock(&pool.mutex);
    pthread_cond_broadcast(&pool.wake);
    pthread_mutex_unlock(&pool.mutex);
  }
  work(0);
  pool.epoch++;
  for (struct wait w = {0}; pool.inside;) relax(&w);
}

static int64_t piece_bytes(const struct buffer *b, int64_t task) {
  return b->bytes - task * PIECE < PIECE ? b->bytes - task * PIECE : PIECE;
}

static void restore_piece(void *const *args, int64_t task, void *scratch) {
  const struct buffer *b = args[0];
  memcpy(b->data + task * PIECE, b->original + task * PIECE, piece_bytes(b, task));
}

#ifdef __x86_64__
static int has_clflushopt;
#endif

static void evict_piece(void *const *args, int64_t task, void *scratch) {
  const struct buffer *b = args[0];
  for (char *line = b->data + task * PIECE, *end = line + piece_bytes(b, task); line < end; line += LINE) {
#ifdef __x86_64__
    if (has_clflushopt) __asm__ volatile("clflushopt (%0)" : : "r"(line) : "memory");
    else __asm__ volatile("clflush (%0)" : : "r"(line) : "memory");
  }
  __asm__ volatile("mfence" : : : "memory");
#else
    __asm__ volatile("dc civac, %0" : : "r"(line) : "memory");
  }
  __asm__ volatile("dsb ish" : : : "memory");
#endif
}

// The pool does this too, which leaves data in the caches of the threads that will use it.
static void for_pieces(const struct buffer *b, kernel *function) {
  void *args[] = {(void *)b};
  run_launch((struct launch){function, args, (b->bytes + PIECE - 1) / PIECE});
}

static void run_launches(void) {
  for (int64_t i = 0; i < pool.call->launch_count; i++) run_launch(pool.call->launches[i]);
}

void autotune_run(const struct call *call) {
  pool.call = call;
  run_launches();
  pool.call = NULL;
}

// Takes count samples, each the mean of batch calls.
void autotune_sample(const struct call *call, int64_t cold, int64_t batch, int64_t count, double *seconds) {
  pool.call = call;
  int64_t back_to_back = cold ? 1 : batch;
  for (int64_t i = 0; i < call->buffer_count; i++)
    if (call->buffers[i].original) back_to_back = 1;
  for (int64_t sample = 0; sample < count; sample++) {
    int64_t total = 0;
    for (int64_t done = 0; done < batch; done += back_to_back) {
      for (const struct buffer *b = call->buffers; b < call->buffers + call->buffer_count; b++)
        if (b->original) for_pieces(b, restore_piece);
      for (const struct buffer *b = call->buffers; cold && b < call->buffers + call->buffer_count; b++)
        for_pieces(b, evict_piece);
      int64_t start = now();
      for (int64_t i = 0; i < back_to_back; i++) run_launches();
      total += now() - start;
    }
    seconds[sample] = 1e-9 * total / batch;
  }
  pool.call = NULL;
}

// Independent chains keep a core's units busy, so that a neighbour on its other hardware thread shows too.
static void reference_task(void *const *args, int64_t task, void *scratch) {
  uint64_t a = task, b = 1, c = 2, d = 3;
  for (int i = 0; i < 2048; i++) {
    a = a * 3 + 1, b = b * 5 + 1, c = c * 9 + 1, d = d * 3 + 1;
    __asm__ volatile("" : "+r"(a), "+r"(b), "+r"(c), "+r"(d));
  }
}

// Gives the seconds that the pool takes for a fixed piece of arithmetic: the least of a few tries, once all are awake.
double autotune_reference(void) {
  static const struct call no_scratch;
  pool.call = &no_scratch;
  int64_t least = INT64_MAX;
  for (int64_t began = now(), tries = 0; tries < 3;) {
    int awake = !pool.sleepers;
    int64_t start = now();
    run_launch((struct launch){reference_task, NULL, 16 * threads});
    int64_t end = now();
    if (end - start < least) least = end - start;
    tries += awake || end - began > AWAKE_NS;
  }
  pool.call = NULL;
  return 1e-9 * least;
}

// look.go finds the pool's threads by this name.
static void name_thread(pthread_t thread) {
#ifdef __linux__
  pthread_setname_np(thread, "autotune-pool");
#endif
}

static void say(const char *text) { (void)!write(2, text, strlen(text)); }

// Stands in for Go's handler, which would blame its own code at great length.
static void on_fault(int number, siginfo_t *info, void *context) {
  const char *address = info->si_addr;
  for (int64_t i = 0; pool.call && i < pool.call->buffer_count; i++) {
    const struct buffer *b = &pool.call->buffers[i];
    if (address >= b->data && address < b->data + b->bytes) {
      say("the kernel wrote to ");
      say(b->name);
      say(", which is read-only\n");
    }
  }
  signal(number, SIG_DFL);
  raise(number);
}

// Starts the pool. Returns 0 or an errno.
int autotune_start(int count) {
#ifdef __x86_64__
  unsigned a, b, c, d;
  has_clflushopt = __get_cpuid_count(7, 0, &a, &b, &c, &d) && (b >> 23 & 1);
#endif
  sigset_t blocked, previous;
  sigfillset(&blocked);  // Go's handlers must not run on the helpers
  static const int faults[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGABRT};
  for (unsigned i = 0; i < sizeof faults / sizeof *faults; i++) {
    sigaction(faults[i], &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
    sigdelset(&blocked, faults[i]);
  }
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  pthread_sigmask(SIG_SETMASK, &blocked, &previous);
  int error = 0;
  threads = count;
  for (intptr_t i = 1; i < count && !error; i++) {
    pthread_t thread;
    error = pthread_create(&thread, &attributes, helper, (void *)i);
    if (!error) name_thread(thread);
  }
  name_thread(pthread_self());
  pthread_sigmask(SIG_SETMASK, &previous, NULL);
  pthread_attr_destroy(&attributes);
  return error;
}
