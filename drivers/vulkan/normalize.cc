#include "drivers/vulkan/normalize.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "drivers/vulkan/grammar.h"
#include "drivers/vulkan/module_limits.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

absl::StatusOr<std::vector<uint32_t>> ReadWords(std::span<const std::byte> image) {
  const auto cut_off = [&] {
    return driver::Invalid("the SPIR-V module is cut off at ", image.size(), " bytes");
  };
  if (image.size() % sizeof(uint32_t) != 0 || image.size() < kHeaderWords * sizeof(uint32_t)) {
    return cut_off();
  }
  if (driver::ByteReader(image).Read<uint32_t>() != spv::MagicNumber) {
    return driver::Invalid("the module is not SPIR-V in the host's byte order");
  }
  HALYARD_RETURN_IF_ERROR(CheckModuleLimits(image));
  std::vector<uint32_t> words(image.size() / sizeof(uint32_t));
  std::memcpy(words.data(), image.data(), image.size());
  for (size_t word = kHeaderWords; word < words.size();) {
    const size_t size = words[word] >> spv::WordCountShift;
    if (size == 0) {
      return driver::Invalid("the SPIR-V module has an empty instruction at word ", word);
    }
    if (size > words.size() - word) return cut_off();
    word += size;
  }
  constexpr uint32_t kMinorMask = 0xff00;
  if (const uint32_t version = words[kVersionWord];
      version > kVersion16 && (version & ~kMinorMask) == (kVersion16 & ~kMinorMask)) {
    return absl::UnimplementedError(absl::StrCat("the module is SPIR-V 1.",
                                                 (version & kMinorMask) >> 8,
                                                 ", and the vulkan driver knows up to 1.6"));
  }
  return words;
}

class Normalizer {
 public:
  Normalizer(std::span<const uint32_t> words, bool keeps_printf)
      : in_(InstructionsOf(words)), out_(words.begin(), words.begin() + kHeaderWords) {
    out_.reserve(words.size());
    for (const Instruction instruction : in_) FindRemoved(instruction, keeps_printf);
  }

  absl::StatusOr<std::vector<uint32_t>> Write() && {
    for (const Instruction instruction : in_) {
      const spv::Op op = instruction.op();
      if (op == spv::OpDecorate && groups_.contains(instruction[1])) {
        groups_[instruction[1]].push_back(instruction);
      } else if (op == spv::OpGroupDecorate || op == spv::OpGroupMemberDecorate) {
        HALYARD_RETURN_IF_ERROR(ExpandGroup(instruction));
      } else if (!IsRemoved(instruction)) {
        out_.insert(out_.end(), instruction.words().begin(), instruction.words().end());
      }
    }
    return std::move(out_);
  }

 private:
  void FindRemoved(Instruction instruction, bool keeps_printf) {
    const spv::Op op = instruction.op();
    if (op == spv::OpExtInstImport && instruction.Text(2).starts_with("NonSemantic.")) {
      if (keeps_printf && instruction.Text(2) == "NonSemantic.DebugPrintf") {
        has_printf_ = true;
      } else {
        removed_.insert(instruction[1]);
      }
    } else if (op == spv::OpExtInst || op == kOpExtInstWithForwardRefs) {
      if (removed_.contains(instruction[3])) removed_.insert(instruction[2]);
    } else if (op == spv::OpDecorationGroup) {
      removed_.insert(instruction[1]);
      groups_[instruction[1]];
    }
  }

  bool IsRemoved(Instruction instruction) const {
    switch (static_cast<uint32_t>(instruction.op())) {
      case spv::OpDecorateString:
      case spv::OpMemberDecorateString:
      case spv::OpModuleProcessed:
      case spv::OpSource:
      case spv::OpSourceContinued:
      case spv::OpSourceExtension:
        return true;
      case spv::OpDecorateId:
        return instruction[2] == spv::DecorationCounterBuffer;
      case spv::OpExtension: {
        const std::string_view name = instruction.Text(1);
        return name.starts_with("SPV_GOOGLE_") || name == "SPV_KHR_relaxed_extended_instruction" ||
               (name == "SPV_KHR_non_semantic_info" && !has_printf_);
      }
      case spv::OpDecorate:
      case spv::OpDecorationGroup:
      case spv::OpExtInstImport:
      case spv::OpName:
        return removed_.contains(instruction[1]);
      case spv::OpExtInst:
      case kOpExtInstWithForwardRefs:
        return removed_.contains(instruction[3]);
      default:
        return false;
    }
  }

  // Gives each target of `use` its own copy of the group's decorations.
  absl::Status ExpandGroup(Instruction use) {
    constexpr size_t kMaxDecorationWords = 64;
    constexpr size_t kMaxWords = 1 << 22;
    const auto group = groups_.find(use[1]);
    if (group == groups_.end()) {
      return driver::Invalid("the SPIR-V module has no decoration group ", use[1]);
    }
    const bool of_members = use.op() == spv::OpGroupMemberDecorate;
    for (size_t target = 2; target < use.size(); target += of_members ? 2 : 1) {
      for (const Instruction decoration : group->second) {
        if (out_.size() > kMaxWords || decoration.size() > kMaxDecorationWords) {
          return driver::Invalid("the SPIR-V module's decoration groups expand to too many words");
        }
        if (of_members) {
          Emit(out_, spv::OpMemberDecorate, {use[target], use[target + 1]}, decoration.words(2));
        } else {
          Emit(out_, spv::OpDecorate, {use[target]}, decoration.words(2));
        }
      }
    }
    return absl::OkStatus();
  }

  const std::vector<Instruction> in_;
  std::vector<uint32_t> out_;
  absl::flat_hash_set<uint32_t> removed_;  // The ids that lose their definitions.
  absl::flat_hash_map<uint32_t, std::vector<Instruction>> groups_;
  bool has_printf_ = false;
};

}  // namespace

absl::StatusOr<std::vector<uint32_t>> Normalize(std::span<const std::byte> image,
                                                bool keeps_printf) {
  HALYARD_ASSIGN_OR_RETURN(const std::vector<uint32_t> words, ReadWords(image));
  return Normalizer(words, keeps_printf).Write();
}

}  // namespace halyard::vulkan
