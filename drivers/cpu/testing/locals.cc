// Kernels that need much stack.

#include <halyard/kernel.h>

#include <cstddef>
#include <cstdint>

#ifndef LARGE_MIB
#define LARGE_MIB 20
#endif
#ifndef HELPER_MIB
#define HELPER_MIB 2
#endif

namespace hk = halyard::kernel;

// Fills `count` words with `value`, waits at the barriers, and tells how many words have kept it.
static uint32_t Keep(volatile uint32_t* words, size_t count, uint32_t value, uint32_t barriers) {
  for (size_t i = 0; i < count; ++i) words[i] = value;
  for (uint32_t i = 0; i < barriers; ++i) hk::Barrier();
  uint32_t kept = 0;
  for (size_t i = 0; i < count; ++i) kept += words[i] == value ? 1 : 0;
  return kept;
}

HALYARD_KERNEL(keep_80_kib, uint32_t* out, uint32_t barriers) {
  volatile uint32_t words[20 << 10];
  out[hk::GlobalId().x] = Keep(words, 20 << 10, hk::GlobalId().x, barriers);
}

// This frame and the next would not fit a stack together, but neither kernel can call the other.
HALYARD_KERNEL(keep_large, uint32_t* out, uint32_t barriers) {
  volatile uint32_t words[size_t{LARGE_MIB} << 18];
  out[hk::GlobalId().x] = Keep(words, size_t{LARGE_MIB} << 18, hk::GlobalId().x, barriers);
}

[[gnu::noinline]] static uint32_t Helper(uint32_t barriers) {
  volatile uint32_t words[HELPER_MIB << 18];
  return Keep(words, HELPER_MIB << 18, 1, barriers);
}

HALYARD_WORKGROUP_KERNEL(keep_22_mib, uint32_t* out, uint32_t barriers) {
  volatile uint32_t words[20 << 18];
  out[workgroup.id.x] = Keep(words, 20 << 18, workgroup.id.x, barriers);
  out[workgroup.id.x] += Helper(barriers);
}

// Each level has a barrier on the way down and one on the way up, and gives 1 if its frame is
// whole.
[[gnu::noinline]] static uint32_t Descend(uint32_t levels, uint32_t words) {
  if (levels == 0) return 0;
  auto* own = static_cast<volatile uint32_t*>(__builtin_alloca(words * sizeof(uint32_t)));
  const uint32_t value = levels * 1024 + hk::LocalId().x;
  own[0] = value;
  own[words - 1] = value;
  hk::Barrier();
  const uint32_t below = Descend(levels - 1, words);
  hk::Barrier();
  return below + (own[0] == value && own[words - 1] == value ? 1 : 0);
}

// Neighbouring invocations have frames of different sizes.
HALYARD_KERNEL(recurse, uint32_t* out, uint32_t levels, uint32_t words) {
  out[hk::GlobalId().x] = Descend(levels, words + 32 * (hk::LocalId().x % 8));
}

// It touches only the lowest word of its array.
HALYARD_KERNEL(step_down, uint64_t size_bytes) {
  *static_cast<volatile uint32_t*>(__builtin_alloca(size_bytes)) = 1;
}

#if defined(ALLOCA_CODE) && defined(__x86_64__)
// What clang makes of an `alloca` of 6 MiB, in each of its forms. It never runs.
asm(R"(.text
  mov %rsp, %rcx; lea -0x600000(%rcx), %rax
  mov %rsp, %rax; lea -0x600000(%rax), %rsp
  mov %rsp, %r12; lea -0x600000(%r12), %r13
  mov %rsp, %rax; add $-0x600000, %rax
  mov %rsp, %r14; add $-0x600000, %r14
  mov %rsp, %rax; sub $0x600000, %rax
  mov %rsp, %rbx; sub $0x600000, %rbx
  movabs $-0x600000, %r12; add %rsp, %r12)");
#endif
