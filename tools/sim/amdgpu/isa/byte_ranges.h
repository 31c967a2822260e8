// A set of addresses that is cheap to add to.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_BYTE_RANGES_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_BYTE_RANGES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace halyard::sim::amdgpu::isa {

class ByteRanges {
 public:
  bool empty() const { return ranges_.empty(); }

  void Add(uint64_t address, uint64_t size) {
    if (!empty() && ranges_.back().end == address) {
      ranges_.back().end += size;
    } else {
      Append({address, address + size});
    }
  }

  void Add(const ByteRanges& other);

  // Sorts and joins the ranges, which `Overlaps` needs after any `Add`.
  void Compact();

  bool Overlaps(uint64_t address, uint64_t size) const;

 private:
  struct Range {
    uint64_t begin;
    uint64_t end;
  };

  void Append(Range range);

  std::vector<Range> ranges_;
  size_t compacted_ = 0;  // How many there were after the last `Compact`.
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_BYTE_RANGES_H_
