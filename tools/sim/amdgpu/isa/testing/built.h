// The files that were built for these tests.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_BUILT_H_
#define HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_BUILT_H_

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <vector>

#include "tools/sim/amdgpu/isa/testing/machine.h"

namespace halyard::sim::amdgpu::isa {

struct Build {
  Target target;
  std::string name;  // Of the processor, and then of any options.

  std::vector<std::byte> Read(const std::string& stem) const {
    const std::string path = SIM_BUILT_FOLDER "/" + stem + "-" + name + ".co";
    std::vector<std::byte> bytes(std::filesystem::file_size(path));
    std::ifstream(path, std::ios::binary)
        .read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
    return bytes;
  }

  Machine Load(const std::string& stem) const { return {target, Read(stem)}; }
};

inline void PrintTo(const Build& build, std::ostream* stream) { *stream << build.name; }

inline const Build kGfx90a = {Target::kGfx90a, "gfx90a"};
inline const Build kGfx942 = {Target::kGfx942, "gfx942"};
inline const Build kGfx950 = {Target::kGfx950, "gfx950"};

}  // namespace halyard::sim::amdgpu::isa

#endif  // HALYARD_TOOLS_SIM_AMDGPU_ISA_TESTING_BUILT_H_
