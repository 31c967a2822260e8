// Runs the kernels of a code object in the interpreter, with no runtime between.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_MACHINE_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_MACHINE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/sim/amdgpu/isa/grid.h"

namespace halyard::sim::amdgpu::isa {

struct Shape {
  std::array<uint32_t, 3> workgroups = {1, 1, 1};
  std::array<uint16_t, 3> workgroup_size = {64, 1, 1};
  uint32_t dynamic_lds_bytes = 0;
  std::array<uint32_t, 3> short_by = {};  // Work-items that the last workgroups lack.
  uint32_t stack_bytes = 0;               // Beyond what the kernel's descriptor asks for.
};

// Kernels see only the code object and what was given to `Map`, exact to the byte, at the host's
// addresses. Code for gfx9-generic runs on `kGfx908`, and for gfx9-4-generic on `kGfx942`.
class Machine final : public GlobalMemory {
 public:
  // Copies the ELF file's segments. Throws if it cannot.
  Machine(Target target, std::span<const std::byte> code_object);

  // Returns the range's first element. The range must outlive every run that uses it.
  template <typename Range>
  auto* Map(Range& range) {
    const std::span elements(range);
    using Element = typename decltype(elements)::element_type;
    MapBytes(std::as_bytes(elements), !std::is_const_v<Element>, false);
    return elements.data();
  }

  void MapBytes(std::span<const std::byte> bytes, bool writable, bool executable);

  // The arguments are laid out as in a struct, with the hidden ones of code object 5 after them.
  // Throws `Fault`.
  template <typename... Arguments>
  void Run(const std::string& kernel, const Shape& shape, const Arguments&... arguments) {
    std::vector<std::byte> bytes;
    (Append(bytes, std::as_bytes(std::span(&arguments, 1)), alignof(Arguments)), ...);
    RunPacked(kernel, shape, std::move(bytes));
  }

  // Where a dynamic symbol was loaded. Throws if there is none.
  std::byte* Symbol(const std::string& name);

  Region Find(uint64_t address) override;

 private:
  static void Append(std::vector<std::byte>& bytes, std::span<const std::byte> value,
                     size_t alignment);
  void RunPacked(const std::string& kernel, const Shape& shape, std::vector<std::byte> arguments);

  Target target_;
  std::vector<std::byte> storage_;
  std::map<std::string, std::byte*> symbols_;
  std::vector<Region> regions_;
  uint32_t runs_ = 0;
};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_MACHINE_H_
