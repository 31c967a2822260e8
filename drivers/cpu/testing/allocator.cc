// An object with an allocator of its own, whose blocks no other allocator can free.

#include <halyard/kernel.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <sstream>

alignas(64) static char arena[1 << 16];
static size_t used_bytes = 0;
static uint32_t foreign_blocks = 0;

static void* Take(size_t size_bytes) {
  return arena + (used_bytes += size_bytes + 64) - size_bytes;
}
static void Give(void* block) {
  foreign_blocks += block < arena || block > arena + used_bytes ? 1 : 0;
}

// A compiler could otherwise bind the calls itself.
#define REPLACEABLE [[gnu::noinline, gnu::weak]]
REPLACEABLE void* operator new(size_t size_bytes) { return Take(size_bytes); }
REPLACEABLE void operator delete(void* block) noexcept { Give(block); }
REPLACEABLE void operator delete(void* block, size_t /*size_bytes*/) noexcept { Give(block); }
extern "C" REPLACEABLE void* malloc(size_t size) noexcept { return Take(size); }
extern "C" REPLACEABLE void free(void* ptr) noexcept { Give(ptr); }

// Frees what each runtime has allocated.
HALYARD_KERNEL(exchange, uint32_t* out) {
  {
    std::ostringstream stream;
    stream << "a text that is too long for a small string " << out[0];
    char* volatile copy = strdup(stream.str().c_str());
    out[0] = std::strlen(copy);
    std::free(copy);
  }
  out[1] = foreign_blocks;
}
