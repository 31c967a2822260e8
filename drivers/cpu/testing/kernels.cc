// Kernels that only the CPU can run.

#include <halyard/kernel.h>

#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <thread>

namespace hk = halyard::kernel;

template <typename A, typename B>
struct Both {
  A first;
  B second;
};

HALYARD_GLOBAL uint32_t variable = 5;
extern "C" __attribute__((visibility("default"))) const uint32_t constant = 6;

HALYARD_WORKGROUP_KERNEL(describe, uint32_t* out, Both<char, double> /*unnamed*/, uint16_t base) {
  const hk::Uint3 id = workgroup.id;
  const uint32_t index = (id.z * workgroup.count.y + id.y) * workgroup.count.x + id.x;
  out[index] += base + workgroup.size.x * 1000 + id.z * 100 + id.y * 10 + id.x;
}

// Each workgroup stays until `quorum` of them have arrived.
HALYARD_WORKGROUP_KERNEL(meet, uint32_t* arrived, uint32_t quorum) {
  const std::atomic_ref count(*arrived);
  for (++count; count < quorum;) std::this_thread::yield();
}

// Each workgroup writes its thread's identity, and stays until `quorum` have arrived.
HALYARD_WORKGROUP_KERNEL(name_thread, uint32_t* words, uint32_t quorum) {
  words[1 + workgroup.id.x] = gettid();
  const std::atomic_ref count(words[0]);
  for (++count; count < quorum;) std::this_thread::yield();
  std::this_thread::sleep_for(std::chrono::microseconds(100));
}

HALYARD_WORKGROUP_KERNEL(divide, float* out, float dividend, float divisor) {
  *out = dividend / divisor;
}

// Invocations below `first` leave at once; the rest pass their numbers round through barriers.
HALYARD_KERNEL(rotate, uint32_t* out, uint32_t first, uint32_t steps) {
  const uint32_t self = hk::LocalId().x;
  if (self < first) return;
  auto* ring = hk::DynamicShared<uint32_t>();
  uint32_t value = self;
  for (uint32_t step = 0; step < steps; ++step) {
    ring[self] = value;
    hk::Barrier();
    value = ring[self + 1 < hk::WorkgroupSize().x ? self + 1 : first];
    hk::Barrier();
  }
  out[hk::GlobalId().x] = value;
}

// The invocation `thrower` throws between two barriers.
HALYARD_KERNEL(fail, uint32_t thrower) {
  hk::Barrier();
  if (hk::LocalId().x == thrower) throw std::out_of_range("no such row");
  hk::Barrier();
}

// Tells the rounding mode, and then leaves another behind.
HALYARD_KERNEL(change_rounding, int* out) {
  *out = std::fegetround();
  std::fesetround(FE_UPWARD);
}
