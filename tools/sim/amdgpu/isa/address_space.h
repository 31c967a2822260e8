// Global memory, with the regions that a slice has used at hand.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_ADDRESS_SPACE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_ADDRESS_SPACE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "tools/sim/amdgpu/isa/byte_ranges.h"
#include "tools/sim/amdgpu/isa/grid.h"

namespace halyard::sim::amdgpu::isa {

class AddressSpace {
 public:
  // A stretch that allows one kind of use. Callers keep one over a run of nearby accesses.
  struct Window {
    uint64_t address = 0;
    uint64_t size = 0;
    std::byte* bytes = nullptr;
  };

  static constexpr uint64_t kLargestAccess = 64;

  // `unfenced` is as in `Launch`, and must outlive this.
  AddressSpace(GlobalMemory& memory, const ByteRanges& unfenced)
      : memory_(memory), unfenced_(unfenced) {}

  const ByteRanges& written() const { return written_; }

  // Where the host finds the bytes, or a fault of the kind `use`. Moves `window` over them.
  std::byte* Locate(uint64_t address, uint64_t size, Fault::Kind use, Window& window) {
    if (use == Fault::Kind::kWrite) written_.Add(address, size);
    if (use == Fault::Kind::kRead && !unfenced_.empty()) CheckIsFenced(address, size);
    const uint64_t offset = address - window.address;
    if (offset < window.size && size <= window.size - offset) [[likely]] {
      return window.bytes + offset;
    }
    return Open(address, size, use, window);
  }

  const std::byte* Read(uint64_t address, uint64_t size) {
    Window window;
    return Locate(address, size, Fault::Kind::kRead, window);
  }

  // Ends an instruction. Bytes that straddle two regions were a copy, which this writes back.
  void Commit();

  // Lets go of every region, so that an unmapping takes effect. No window outlives this.
  void Forget() {
    Commit();
    regions_.clear();
  }

 private:
  struct Straddler {
    std::byte* bytes() { return storage.data() + address % 16; }  // As misaligned as the original.

    uint64_t address = 0;
    uint64_t size = 0;
    Fault::Kind use = Fault::Kind::kRead;
    alignas(16) std::array<std::byte, 16 + kLargestAccess> storage = {};
  };

  void CheckIsFenced(uint64_t address, uint64_t size) const;
  std::byte* Open(uint64_t address, uint64_t size, Fault::Kind use, Window& window);
  Window Find(uint64_t address, Fault::Kind use);

  GlobalMemory& memory_;
  const ByteRanges& unfenced_;
  ByteRanges written_;
  std::vector<Region> regions_;
  std::list<Straddler> straddlers_;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_ADDRESS_SPACE_H_
