#include "cts/support/heap.h"

#include <malloc.h>

#include <cstddef>
#include <new>

namespace halyard::cts {
namespace {

thread_local uint64_t allocations = 0;

}  // namespace

uint64_t AllocationsOnThisThread() { return allocations; }

uint64_t HeapBytesInUse() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

// The linker's --wrap sends the program's own calls of each operator new here. Shared libraries
// still call the real one, which under a sanitizer is the sanitizer's.
#define CTS_COUNT_CALLS(symbol, parameters, arguments) \
  extern "C" void* __real_##symbol parameters;         \
  extern "C" void* __wrap_##symbol parameters {        \
    ++allocations;                                     \
    return __real_##symbol arguments;                  \
  }

// NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names.
CTS_COUNT_CALLS(_Znwm, (size_t size), (size))
CTS_COUNT_CALLS(_Znam, (size_t size), (size))
CTS_COUNT_CALLS(_ZnwmSt11align_val_t, (size_t size, std::align_val_t to), (size, to))
CTS_COUNT_CALLS(_ZnamSt11align_val_t, (size_t size, std::align_val_t to), (size, to))
CTS_COUNT_CALLS(_ZnwmRKSt9nothrow_t, (size_t size, const std::nothrow_t& tag), (size, tag))
CTS_COUNT_CALLS(_ZnamRKSt9nothrow_t, (size_t size, const std::nothrow_t& tag), (size, tag))
// NOLINTEND(bugprone-reserved-identifier)

}  // namespace halyard::cts
