#include "drivers/vulkan/module_limits.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "absl/container/flat_hash_map.h"
#include "drivers/vulkan/grammar.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

constexpr uint64_t kMostModuleBytes = 256 << 20;
constexpr uint64_t kMostEntryPoints = 1024;
constexpr uint64_t kMostNameBytes = 4096;  // Includes the NUL.
constexpr uint64_t kMostTypeDepth = 64;
constexpr uint64_t kMostTypeParts = 1 << 16;

absl::Status AtMost(uint64_t limit, uint64_t count, const char* what) {
  if (count <= limit) return absl::OkStatus();
  return driver::Invalid("the SPIR-V module has ", count, " ", what, ", over the limit of ", limit);
}

// Bounds the depth and the expanded size of types. The validator walks a type
// recursively, and visits a part once for each use.
class TypeTrees {
 public:
  // `operands` are the type's id and then those of its parts.
  absl::Status Add(std::span<const std::byte> operands) {
    driver::ByteReader ids(operands);
    const auto id = ids.Read<uint32_t>();
    Tree tree;
    for (auto part_id = ids.Read<uint32_t>(); ids.ok(); part_id = ids.Read<uint32_t>()) {
      const auto found = trees_.find(part_id);
      const Tree part = found != trees_.end() ? found->second : Tree();
      tree.depth = std::max(tree.depth, part.depth + 1);
      tree.parts += part.parts + 1;
    }
    trees_[id] = tree;
    HALYARD_RETURN_IF_ERROR(AtMost(kMostTypeDepth, tree.depth, "levels in a type"));
    return AtMost(kMostTypeParts, tree.parts, "parts in a type");
  }

 private:
  struct Tree {
    uint64_t depth = 0;
    uint64_t parts = 0;
  };

  absl::flat_hash_map<uint32_t, Tree> trees_;
};

}  // namespace

absl::Status CheckModuleLimits(std::span<const std::byte> image) {
  constexpr size_t kWordBytes = sizeof(uint32_t);
  HALYARD_RETURN_IF_ERROR(AtMost(kMostModuleBytes, image.size(), "bytes"));
  driver::ByteReader reader(image);
  // The parsers allocate memory for every id that the header announces.
  const uint32_t id_bound = reader.Read<std::array<uint32_t, 5>>()[3];
  HALYARD_RETURN_IF_ERROR(AtMost((1 << 16) + 16 * image.size(), id_bound, "ids"));

  TypeTrees types;
  uint64_t entry_points = 0;
  while (true) {
    const auto [op, word_count] = reader.Read<std::array<uint16_t, 2>>();
    const std::span<const std::byte> operands =
        reader.Take((word_count - uint64_t{1}) * kWordBytes);
    if (!reader.ok()) return absl::OkStatus();
    if (op == spv::OpEntryPoint) {
      HALYARD_RETURN_IF_ERROR(AtMost(kMostEntryPoints, ++entry_points, "entry points"));
    } else if (op == spv::OpName || op == spv::OpMemberName) {
      const size_t id_bytes = std::min(operands.size(), (op == spv::OpName ? 1 : 2) * kWordBytes);
      HALYARD_RETURN_IF_ERROR(
          AtMost(kMostNameBytes, operands.size() - id_bytes, "bytes in a name"));
    } else if (op == spv::OpTypeStruct) {
      HALYARD_RETURN_IF_ERROR(types.Add(operands));
    } else if (op == spv::OpTypeArray || op == spv::OpTypeRuntimeArray) {
      HALYARD_RETURN_IF_ERROR(types.Add(operands.first(std::min(operands.size(), 2 * kWordBytes))));
    }
  }
}

}  // namespace halyard::vulkan
