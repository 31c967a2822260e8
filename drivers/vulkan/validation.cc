#include "drivers/vulkan/validation.h"

#include <cstring>
#include <spirv-tools/libspirv.hpp>
#include <string>
#include <vector>

#include "drivers/vulkan/known_features.h"
#include "drivers/vulkan/stand_in.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

// Whether the validator knows every opcode and every enumerant in `words`.
bool ValidatorCanParse(std::span<const uint32_t> words) {
  const spvtools::Context context(SPV_ENV_VULKAN_1_3);
  return spvBinaryParse(context.CContext(), nullptr, words.data(), words.size(), nullptr, nullptr,
                        nullptr) == SPV_SUCCESS;
}

absl::Status RunValidator(std::span<const uint32_t> words, const Layouts& layouts) {
  spvtools::SpirvTools tools(words[kVersionWord] >= kVersion16 ? SPV_ENV_VULKAN_1_3
                                                               : SPV_ENV_VULKAN_1_2);
  std::string reason;
  tools.SetMessageConsumer(
      [&](spv_message_level_t level, const char*, const spv_position_t&, const char* message) {
        // Further lines hold disassembly.
        if (level <= SPV_MSG_ERROR) reason.assign(message, std::strcspn(message, "\n"));
      });
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(layouts.scalar_buffers);
  options.SetWorkgroupScalarBlockLayout(layouts.scalar_shared_memory);
  options.SetUniformBufferStandardLayout(true);
  options.SetAllowLocalSizeId(true);
  options.SetFriendlyNames(false);  // Friendly names take quadratic time if names repeat.
  if (tools.Validate(words.data(), words.size(), options)) return absl::OkStatus();
  return driver::Invalid("the SPIR-V module is not valid for Vulkan: ", reason);
}

}  // namespace

std::string NameOfCapability(uint32_t capability) {
  std::vector<uint32_t> words = {spv::MagicNumber, kVersion16, 0, 1, 0};
  Emit(words, spv::OpCapability, {capability});
  std::string text;
  if (!spvtools::SpirvTools(SPV_ENV_VULKAN_1_3).Disassemble(words, &text)) {
    return std::to_string(capability);
  }
  const size_t start = text.find(' ') + 1;
  return text.substr(start, text.find('\n') - start);
}

absl::Status Validate(const Module& module, const Layouts& layouts) {
  absl::Status status = RunValidator(module.words(), layouts);
  if (status.ok()) return status;
  HALYARD_RETURN_IF_ERROR(CheckExtensionsAreKnown(module.extensions()));
  if (ValidatorCanParse(module.words()) && !HasRenamedExtension(module)) return status;
  HALYARD_ASSIGN_OR_RETURN(const std::vector<uint32_t> stand_in, MakeStandIn(module));
  return RunValidator(stand_in, layouts);
}

}  // namespace halyard::vulkan
