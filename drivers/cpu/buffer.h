// Memory of the CPU device, whose addresses are the host's pointers.

#ifndef DRIVERS_CPU_BUFFER_H_
#define DRIVERS_CPU_BUFFER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "halyard/driver/buffer.h"

namespace halyard::cpu {

// Allocates memory, in huge pages where the system has them: streaming through weights otherwise
// misses the TLB. ResourceExhausted if the process's total from this function would exceed
// `limit_bytes`. Linux would grant more than a cgroup allows, and kill the process on first touch.
absl::StatusOr<std::unique_ptr<driver::Buffer>> AllocatePages(uint64_t size_bytes,
                                                              uint64_t limit_bytes);

// Maps small pages, which count against no limit until they are touched.
absl::StatusOr<std::unique_ptr<driver::Buffer>> ReservePages(uint64_t size_bytes);

// Wraps memory that someone else owns.
std::unique_ptr<driver::Buffer> ViewOf(void* data);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_BUFFER_H_
