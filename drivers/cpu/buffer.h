// Memory of the CPU device, whose addresses are the host's pointers.

#ifndef DRIVERS_CPU_BUFFER_H_
#define DRIVERS_CPU_BUFFER_H_

#include <cstdint>
#include <memory>

#include "absl/status/statusor.h"
#include "halyard/driver/buffer.h"

namespace halyard::cpu {

// Gives huge pages where the system has them: streaming through weights otherwise misses the TLB.
// ResourceExhausted if all that the process has from here would exceed `limit_bytes`. The system
// would grant more than a cgroup allows, and then kill the process that touches it.
absl::StatusOr<std::unique_ptr<driver::Buffer>> AllocatePages(uint64_t size_bytes,
                                                              uint64_t limit_bytes);

// Gives small pages, which count against nothing until they are touched.
absl::StatusOr<std::unique_ptr<driver::Buffer>> ReservePages(uint64_t size_bytes);

// Memory that someone else owns.
std::unique_ptr<driver::Buffer> ViewOf(void* data);

}  // namespace halyard::cpu

#endif  // DRIVERS_CPU_BUFFER_H_
