// Memory of the CPU device, whose addresses are the host's pointers.

#ifndef DRIVERS_CPU_BUFFER_H_
#define DRIVERS_CPU_BUFFER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "halyard/driver/buffer.h"

namespace halyard::cpu {

enum class Pages : uint8_t {
  kHuge,    // Where the system has them. Streaming through weights otherwise misses the TLB.
  kSparse,  // Small, and not counted against the system's memory until they are touched.
};

absl::StatusOr<std::unique_ptr<driver::Buffer>> MapPages(uint64_t size_bytes, Pages pages);

// Memory that someone else owns.
std::unique_ptr<driver::Buffer> ViewOf(void* data);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_BUFFER_H_
