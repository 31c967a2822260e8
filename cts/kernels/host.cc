// What only a host shared object can have.

#include <halyard/kernel.h>

#include <cfenv>
#include <csignal>

namespace hk = halyard::kernel;

HALYARD_GLOBAL uint32_t primes[4] = {2, 3, 5, 7};

// Adds to a word of its own, so a second call for one workgroup would show.
HALYARD_WORKGROUP_KERNEL(per_workgroup, uint32_t* to) {
  to[workgroup.id.y * workgroup.count.x + workgroup.id.x] +=
      100 * workgroup.size.x + 10 * workgroup.id.y + workgroup.id.x;
}

// The same, through the functions of portable kernels.
HALYARD_WORKGROUP_KERNEL(per_workgroup_portably, uint32_t* to) {
  uint32_t& word = *hk::DynamicShared<uint32_t>();
  word = 100 * hk::WorkgroupSize().x + 10 * hk::WorkgroupId().y + hk::WorkgroupId().x;
  hk::Barrier();
  to[hk::WorkgroupId().y * hk::WorkgroupCount().x + hk::WorkgroupId().x] += word;
}

// GCC makes such a variable unique in the process.
__attribute__((visibility("default"))) inline uint32_t calls = 0;

HALYARD_KERNEL(count_calls, uint32_t* to) { *to = ++calls; }

// It runs in whichever thread loads the object.
[[gnu::constructor]] static void Meddle() {
  std::fesetround(FE_UPWARD);
  std::signal(SIGUSR2, SIG_IGN);
}

HALYARD_KERNEL(round_down) { std::fesetround(FE_DOWNWARD); }

HALYARD_KERNEL(tell_rounding, int32_t* to) { to[hk::GlobalId().x] = std::fegetround(); }

// Gives each invocation the sum of 128 Ki copies of its number.
HALYARD_KERNEL(sum_locals, uint32_t* to, uint32_t barriers) {
  volatile uint32_t own[128 << 10];
  for (volatile uint32_t& word : own) word = hk::GlobalId().x;
  for (uint32_t i = 0; i < barriers; ++i) hk::Barrier();
  for (const uint32_t word : own) to[hk::GlobalId().x] += word;
}
