#include "drivers/vulkan/spirv_sizes.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/elf_tables.h"

namespace halyard::vulkan {
namespace {

// Collects what the instructions before a module's first function say about workgroup sizes.
class SpirvSizeReader {
 public:
  // Reads one instruction. Returns false once no later one can matter.
  bool Add(uint32_t opcode, driver::ByteReader operands) {
    constexpr uint32_t kComputeModel = 5;
    constexpr uint32_t kLocalSizeMode = 17;
    constexpr uint32_t kLocalSizeIdMode = 38;
    constexpr uint32_t kSpecIdDecoration = 1;
    constexpr uint32_t kBuiltInDecoration = 11;
    constexpr uint32_t kWorkgroupSizeBuiltIn = 25;
    constexpr uint32_t kLaunchSizeId = 2040;  // Reserved by <halyard/kernel.glsl>.

    const auto [first, second] = operands.Read<std::array<uint32_t, 2>>();
    switch (opcode) {
      case 15:  // OpEntryPoint
        if (first == kComputeModel) entry_points_.emplace_back(second, operands.ReadString());
        break;
      case 16:  // OpExecutionMode
        if (second == kLocalSizeMode) literal_sizes_[first] = operands.Read<Triple>();
        break;
      case 331:  // OpExecutionModeId
        if (second == kLocalSizeIdMode) id_triples_[first] = operands.Read<Triple>();
        break;
      case 43:  // OpConstant
      case 50:  // OpSpecConstant
        // Modes and decorations come before constants, so it is known by now if any is needed.
        if (!builtin_ && id_triples_.empty()) return false;
        if (!set_by_launch_.contains(second)) values_[second] = operands.Read<uint32_t>();
        break;
      case 44:  // OpConstantComposite
      case 51:  // OpSpecConstantComposite
        if (second != builtin_) break;
        id_triples_[second] = operands.Read<Triple>();
        return false;
      case 71: {  // OpDecorate
        const auto literal = operands.Read<uint32_t>();
        if (second == kBuiltInDecoration && literal == kWorkgroupSizeBuiltIn) builtin_ = first;
        if (second == kSpecIdDecoration && literal == kLaunchSizeId) set_by_launch_.insert(first);
        break;
      }
      default:
        return opcode != 54;  // OpFunction
    }
    return true;
  }

  void AppendKernels(std::vector<KernelInfo>& kernels) const {
    for (const auto& [function, name] : entry_points_) {
      kernels.push_back({.name = name, .workgroup_size = SizeOf(function)});
    }
  }

 private:
  using Triple = std::array<uint32_t, 3>;

  std::optional<Triple> SizeOf(uint32_t function) const {
    const auto ids = id_triples_.find(builtin_.value_or(function));
    if (ids == id_triples_.end()) {
      const auto literal = literal_sizes_.find(function);
      return literal != literal_sizes_.end() ? std::optional(literal->second) : std::nullopt;
    }
    Triple size;
    for (size_t axis = 0; axis < size.size(); ++axis) {
      const auto value = values_.find(ids->second[axis]);
      if (value == values_.end()) return std::nullopt;
      size[axis] = value->second;
    }
    return size;
  }

  std::vector<std::pair<uint32_t, std::string>> entry_points_;  // The function and the name.
  absl::flat_hash_map<uint32_t, Triple> literal_sizes_;         // Keyed by function.
  absl::flat_hash_map<uint32_t, Triple> id_triples_;            // Keyed by function or by constant.
  absl::flat_hash_map<uint32_t, uint32_t> values_;
  absl::flat_hash_set<uint32_t> set_by_launch_;
  std::optional<uint32_t> builtin_;  // A constant that overrides each function's size.
};

}  // namespace

std::vector<KernelInfo> ReadSpirvSizes(std::span<const std::span<const std::byte>> modules) {
  constexpr size_t kHeaderBytes = 20;
  std::vector<KernelInfo> kernels;
  for (std::span<const std::byte> module : modules) {
    std::vector<uint32_t> swapped;
    if (driver::ByteReader(module).Read<uint32_t>() != kSpirvMagic) {
      swapped = driver::ReadTable<uint32_t>(module);
      for (uint32_t& word : swapped) word = __builtin_bswap32(word);
      module = std::as_bytes(std::span(swapped));
    }
    SpirvSizeReader sizes;
    for (driver::ByteReader reader(module, kHeaderBytes);;) {
      const auto [opcode, word_count] = reader.Read<std::array<uint16_t, 2>>();
      const auto operands = reader.Take((uint64_t{word_count} - 1) * sizeof(uint32_t));
      if (!reader.ok() || !sizes.Add(opcode, driver::ByteReader(operands))) break;
    }
    sizes.AppendKernels(kernels);
  }
  return kernels;
}

}  // namespace halyard::vulkan
