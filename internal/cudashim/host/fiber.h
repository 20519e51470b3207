// Stacks that take turns on one thread. swapcontext would cost a system call at each turn.

#include <stdint.h>
#include <sys/mman.h>

// Saves the caller's registers on its stack, stores that stack in *from, and resumes the stack to.
extern "C" void switchStacks(void **from, void *to) asm("shim_switch_stacks");

#if defined(__x86_64__)
constexpr int savedWords = 8, returnWord = 6;
asm(R"(
.text
shim_switch_stacks:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  ret
)");
#elif defined(__aarch64__)
constexpr int savedWords = 20, returnWord = 1;
asm(R"(
.text
.p2align 2
shim_switch_stacks:
  stp x29, x30, [sp, -160]!
  stp x19, x20, [sp, 16]
  stp x21, x22, [sp, 32]
  stp x23, x24, [sp, 48]
  stp x25, x26, [sp, 64]
  stp x27, x28, [sp, 80]
  stp d8, d9, [sp, 96]
  stp d10, d11, [sp, 112]
  stp d12, d13, [sp, 128]
  stp d14, d15, [sp, 144]
  mov x2, sp
  str x2, [x0]
  mov sp, x1
  ldp x19, x20, [sp, 16]
  ldp x21, x22, [sp, 32]
  ldp x23, x24, [sp, 48]
  ldp x25, x26, [sp, 64]
  ldp x27, x28, [sp, 80]
  ldp d8, d9, [sp, 96]
  ldp d10, d11, [sp, 112]
  ldp d12, d13, [sp, 128]
  ldp d14, d15, [sp, 144]
  ldp x29, x30, [sp], 160
  ret
)");
#else
#error "threads are emulated on x86-64 and 64-bit Arm only"
#endif

namespace shim {

// newFiber returns a stack that runs entry when it is first resumed. Entry never returns.
void *newFiber(void (*entry)()) {
  constexpr long stackBytes = 1 << 20, guardBytes = 1 << 16;
  char *base = (char *)mmap(nullptr, stackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (base == MAP_FAILED || mprotect(base, guardBytes, PROT_NONE) != 0) fail("no memory for a thread's stack");
  uintptr_t *saved = (uintptr_t *)(base + stackBytes) - savedWords;
  saved[returnWord] = (uintptr_t)entry;
  return saved;
}

}  // namespace shim
