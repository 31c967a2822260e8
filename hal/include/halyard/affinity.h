// Choosing among the physical devices of a `Device`, such as the two of "cuda://0,1".

#ifndef HALYARD_AFFINITY_H_
#define HALYARD_AFFINITY_H_

#include <cstdint>

namespace halyard {

// A set of physical devices, in which bit i is the i-th that the URI lists. Where one device is
// needed, the lowest set bit selects it. A set with none of them is InvalidArgument.
using QueueAffinity = uint64_t;

inline constexpr QueueAffinity kAnyAffinity = ~QueueAffinity{0};

// The set of one physical device.
constexpr QueueAffinity AffinityOf(uint64_t index) {
  return index < 64 ? QueueAffinity{1} << index : 0;
}

}  // namespace halyard

#endif  // HALYARD_AFFINITY_H_
