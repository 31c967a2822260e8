// The waves of one workgroup at a time, taking turns between barriers.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_WORKGROUP_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_WORKGROUP_H_

#include <array>
#include <cstdint>
#include <vector>

#include "tools/sim/amdgpu/isa/address_space.h"
#include "tools/sim/amdgpu/isa/kernel.h"
#include "tools/sim/amdgpu/isa/lds.h"
#include "tools/sim/amdgpu/isa/wave.h"
#include "tools/sim/random.h"

namespace halyard::sim::amdgpu::isa {

class Workgroup {
 public:
  using Id = std::array<uint32_t, 3>;

  Workgroup(const Kernel& kernel, AddressSpace& memory);

  bool finished() const { return live_.empty(); }

  void Start(Id id, Random& random);

  // Runs about `fuel` instructions, or fewer if it finishes, and returns the fuel that is left.
  int Run(int fuel);

 private:
  void SetScalars(Wave& wave, unsigned wave_count) const;
  void SetWorkItems(Wave& wave, Id size) const;
  int RunWave(Wave& wave, int fuel);

  const Kernel& kernel_;
  AddressSpace& memory_;
  Lds lds_;
  std::vector<Wave> waves_;
  std::vector<Wave*> live_;  // In the order of their turns.
  Id id_ = {};
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_WORKGROUP_H_
