// The CPU as a device: its features, its memory, and a pool of threads.
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

#include "../runtime.h"

enum { MOST_THREADS = 1024, YIELDS_BEFORE_SLEEP = 1000, CACHE_LINES = 128 };

typedef void kernel_function(void *const *args, int64_t task, void *scratch);

struct job {
  kernel_function *kernel;
  void *const *args;
  int64_t tasks, stride;
  char *scratch;
  int threads;
  _Alignas(CACHE_LINES) _Atomic int64_t next;
  atomic_int finished;
};

// A caller offers seats at its job, works on it too, and then waits only for the helpers that sat down.
static struct pool {
  pthread_mutex_t in_use, sleep;
  pthread_cond_t wake;
  struct job *job;
  int helpers;
  atomic_int seats, sleepers;
} pool;

static struct {
  int arch, cores;
  char name[49];
} host;

static void reset_pool(void) {
  pool = (struct pool){.in_use = PTHREAD_MUTEX_INITIALIZER, .sleep = PTHREAD_MUTEX_INITIALIZER, .wake = PTHREAD_COND_INITIALIZER};
}

static void find_processor(void) {
#if defined(__x86_64__)
  unsigned words[12] = {0};
  __builtin_cpu_init();
  const bool f16c = __get_cpuid(1, words, words + 1, words + 2, words + 3) && (words[2] & bit_F16C);
  const bool avx2 = f16c && __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  host.arch = avx512 ? AUTOTUNE_AVX512 : avx2 ? AUTOTUNE_AVX2 : AUTOTUNE_SSE2;
  for (unsigned i = 0; i < 3; i++) __get_cpuid(0x80000002 + i, words + 4 * i, words + 4 * i + 1, words + 4 * i + 2, words + 4 * i + 3);
  memcpy(host.name, words, sizeof words);
#elif defined(__aarch64__)
  host.arch = AUTOTUNE_NEON;
#endif
}

static void start(void) {
  find_processor();
  host.cores = (int)autotune_Max(sysconf(_SC_NPROCESSORS_ONLN), 1);
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) host.cores = CPU_COUNT(&allowed);
#endif
  reset_pool();
  pthread_atfork(NULL, NULL, reset_pool);  // a child has none of the helpers
}

static int threads_of(const autotune_Call *call) {
  return (int)autotune_Min(call->options.threads ? call->options.threads : host.cores, MOST_THREADS);
}

static int64_t suitability(autotune_Call *call, const autotune_Variant *v) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, start);
  if (v->arch > host.arch || (v->arch == AUTOTUNE_NEON) != (host.arch == AUTOTUNE_NEON)) return -1;
  const bool same_model = strstr(host.name, v->device) != NULL;
  return (int64_t)v->arch << 24 | (int64_t)same_model << 20 | autotune_Max(MOST_THREADS - abs(v->threads - threads_of(call)), 0);
}

static void *allocate(autotune_Call *call, int64_t bytes, bool zeroed) {
  void *memory;
  if (posix_memalign(&memory, CACHE_LINES, (size_t)bytes) != 0) {
    autotune_Fail(call, AUTOTUNE_NO_MEMORY, "there is no memory for %lld bytes of scratch", (long long)bytes);
    return NULL;
  }
  return zeroed ? memset(memory, 0, (size_t)bytes) : memory;
}

static void release(autotune_Call *call, void *memory) {
  (void)call;
  free(memory);
}

static void copy(autotune_Call *call, void *to, const void *from, int64_t bytes) {
  (void)call;
  memcpy(to, from, (size_t)bytes);
}

// Shares of the tasks shrink towards the end, so that the threads finish together.
static void take_tasks(struct job *job, int seat) {
  void *scratch = job->scratch ? job->scratch + seat * job->stride : NULL;
  for (int64_t task = job->next; task < job->tasks;) {
    const int64_t end = task + 1 + (job->tasks - task - 1) / (2 * job->threads);
    if (!atomic_compare_exchange_weak(&job->next, &task, end)) continue;
    while (task < end) job->kernel(job->args, task++, scratch);
  }
}

static int await_seat(void) {
  for (int yields = 0;; yields++) {
    int seat = pool.seats;
    if (seat > 0 && atomic_compare_exchange_strong(&pool.seats, &seat, seat - 1)) return seat;
    sched_yield();
    if (yields < YIELDS_BEFORE_SLEEP) continue;
    pthread_mutex_lock(&pool.sleep);
    pool.sleepers++;
    if (pool.seats == 0) pthread_cond_wait(&pool.wake, &pool.sleep);
    pool.sleepers--;
    pthread_mutex_unlock(&pool.sleep);
    yields = 0;
  }
}

static void *help(void *unused) {
  for (;;) {
    const int seat = await_seat();
    struct job *job = pool.job;
    take_tasks(job, seat);
    job->finished++;
  }
  return unused;
}

// If a thread cannot be started, the others do its share.
static void hire(int helpers) {
  sigset_t all, before;
  pthread_attr_t attributes;
  pthread_t thread;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);  // the program's signals go to its own threads
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 8 << 20);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  while (pool.helpers < helpers && pthread_create(&thread, &attributes, help, NULL) == 0) pool.helpers++;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void share(struct job *job) {
  const int offered = job->threads - 1;
  if (pool.helpers < offered) hire(offered);
  pool.job = job;
  pool.seats = offered;
  if (pool.sleepers > 0) {
    pthread_mutex_lock(&pool.sleep);
    pthread_cond_broadcast(&pool.wake);
    pthread_mutex_unlock(&pool.sleep);
  }
  take_tasks(job, 0);
  const int seated = offered - atomic_exchange(&pool.seats, 0);
  while (job->finished < seated) sched_yield();
}

static void launch(autotune_Call *call, const autotune_Launch *l, autotune_Param *params) {
  void *args[l->count + 1];
  for (int i = 0; i < l->count; i++) {
    autotune_Param *p = &params[l->params[i]];
    args[i] = p->flags ? p->value.pointer : &p->value;
  }
  struct job job = {.args = args, .tasks = l->grid[0], .threads = (int)autotune_Min(threads_of(call), l->grid[0])};
  memcpy(&job.kernel, &l->kernel, sizeof job.kernel);
  // While another call has the pool, this one stays on its own thread.
  const bool pooled = job.threads > 1 && pthread_mutex_trylock(&pool.in_use) == 0;
  if (!pooled) job.threads = 1;
  job.stride = (l->shared_bytes + CACHE_LINES - 1) / CACHE_LINES * CACHE_LINES;
  // A core prefetches as far as the next page, and would take lines from its neighbour's scratch.
  if (job.stride > 0 && pooled) job.stride += 8192;
  if (job.stride > 0) job.scratch = allocate(call, job.stride * job.threads, false);
  if (call->status == AUTOTUNE_OK) pooled ? share(&job) : take_tasks(&job, 0);
  if (pooled) pthread_mutex_unlock(&pool.in_use);
  free(job.scratch);
}

const autotune_Device autotune_Cpu = {suitability, allocate, release, copy, launch};
