#include "drivers/vulkan/program.h"

#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "drivers/vulkan/normalize.h"
#include "drivers/vulkan/reflection.h"
#include "drivers/vulkan/validation.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

struct Preamble {
  std::vector<std::string_view> kernels;
  bool may_have_globals = false;
};

// Reads a module, which may be damaged in any way, up to its first type.
Preamble ReadPreamble(std::span<const std::byte> image) {
  constexpr size_t kWordBytes = sizeof(uint32_t);
  Preamble preamble;
  const size_t size = image.size() / kWordBytes;
  const auto word_at = [image](size_t index) {
    uint32_t word = 0;
    std::memcpy(&word, &image[index * kWordBytes], kWordBytes);
    return word;
  };
  for (size_t at = kHeaderWords, count = 0; at < size; at += count) {
    const uint32_t op = word_at(at) & spv::OpCodeMask;
    count = word_at(at) >> spv::WordCountShift;
    if (count == 0 || count > size - at ||
        (op >= spv::OpTypeVoid && op <= spv::OpTypeForwardPointer)) {
      break;
    }
    if (count < 4) continue;
    if (op == spv::OpEntryPoint && word_at(at + 1) == spv::ExecutionModelGLCompute) {
      const std::string_view rest =
          driver::AsText(image.subspan((at + 3) * kWordBytes, (count - 3) * kWordBytes));
      preamble.kernels.push_back(rest.substr(0, rest.find('\0')));
    } else if (op == spv::OpDecorate && word_at(at + 2) == spv::DecorationDescriptorSet) {
      preamble.may_have_globals |= word_at(at + 3) == kGlobalsSet;
    }
  }
  return preamble;
}

absl::Status OnlyDamage(const absl::Status& status) {
  return absl::IsInvalidArgument(status) ? status : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Program> Program::Open(const driver::Variant& variant, bool keeps_printf) {
  Program program;
  program.keeps_printf_ = keeps_printf;
  program.outline_.kernels.reserve(variant.images.size());
  const bool is_alone = variant.images.size() == 1;
  for (const std::span<const std::byte> image : variant.images) {
    HALYARD_RETURN_IF_ERROR(program.AddImage(image, is_alone));
  }
  program.outline_.globals = program.globals_.all();
  absl::flat_hash_set<std::string_view> names(program.outline_.kernels.size());
  for (const KernelInfo& kernel : program.outline_.kernels) {
    if (names.insert(kernel.name).second) continue;
    return driver::Invalid("two SPIR-V entry points are named '", driver::Printable(kernel.name),
                           "'");
  }
  if (is_alone) HALYARD_RETURN_IF_ERROR(program.DescribeAll().status());
  return program;
}

absl::Status Program::AddImage(std::span<const std::byte> bytes, bool is_alone) {
  Image& image = images_.emplace_back(Image{bytes});
  const Preamble preamble = ReadPreamble(bytes);
  if (is_alone || preamble.kernels.empty()) {
    const absl::Status status = LoadImage(image).status();
    HALYARD_RETURN_IF_ERROR(preamble.kernels.empty() ? status : OnlyDamage(status));
  }
  if (preamble.kernels.empty()) {
    return driver::Invalid("the SPIR-V module has no compute entry point");
  }
  for (size_t i = 0; i < preamble.kernels.size(); ++i) {
    outline_.kernels.push_back({.name = std::string(preamble.kernels[i])});
    places_.push_back({images_.size() - 1, i});
  }
  if (!preamble.may_have_globals) return absl::OkStatus();
  // Validation takes many times as long, and waits until one of the module's kernels is used.
  absl::StatusOr<std::vector<uint32_t>> words = Normalize(bytes, keeps_printf_);
  return words.ok() ? globals_.Add(Module(*std::move(words))) : OnlyDamage(words.status());
}

absl::StatusOr<const Module*> Program::LoadImage(Image& image) const {
  if (!image.module && image.error.ok()) {
    image.error = [&]() -> absl::Status {
      HALYARD_ASSIGN_OR_RETURN(std::vector<uint32_t> words, Normalize(image.bytes, keeps_printf_));
      auto module = std::make_unique<const Module>(std::move(words));
      HALYARD_RETURN_IF_ERROR(Validate(*module));
      image.module = std::move(module);
      return absl::OkStatus();
    }();
  }
  HALYARD_RETURN_IF_ERROR(image.error);
  return image.module.get();
}

absl::StatusOr<Program::Entry> Program::Load(size_t index) {
  const auto [image, entry_point] = places_[index];
  const absl::StatusOr<const Module*> module = LoadImage(images_[image]);
  HALYARD_RETURN_IF_ERROR(InKernel(module.status(), outline_.kernels[index].name));
  return Entry{**module, (*module)->entry_points()[entry_point]};
}

absl::StatusOr<KernelInfo> Program::Describe(size_t index) {
  HALYARD_ASSIGN_OR_RETURN(const Entry found, Load(index));
  const auto& [module, entry] = found;
  HALYARD_ASSIGN_OR_RETURN(Reflection reflection,
                           Reflect(module, entry, globals_, {}, TypeSizes(module, entry, {})));
  return std::move(reflection.info);
}

absl::StatusOr<ExecutableInfo> Program::DescribeAll() {
  ExecutableInfo info = outline_;
  for (size_t i = 0; i < info.kernels.size(); ++i) {
    absl::StatusOr<KernelInfo> kernel = Describe(i);
    HALYARD_RETURN_IF_ERROR(OnlyDamage(kernel.status()));
    if (kernel.ok()) {
      info.kernels[i] = *std::move(kernel);
    } else {
      info.kernels[i].problem = std::string(kernel.status().message());
    }
  }
  return info;
}

}  // namespace halyard::vulkan
