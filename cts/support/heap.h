// Watches the heap use of the code that is linked into this program: Halyard's and the suite's.

#ifndef CTS_SUPPORT_HEAP_H_
#define CTS_SUPPORT_HEAP_H_

#include <cstdint>

namespace halyard::cts {

// How often such code has called operator new on this thread.
uint64_t AllocationsOnThisThread();

// The bytes that the whole process has on the C library's heap, which a sanitizer does not use.
uint64_t HeapBytesInUse();

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_HEAP_H_
