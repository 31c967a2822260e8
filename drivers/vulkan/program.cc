#include "drivers/vulkan/program.h"

#include <algorithm>
#include <cstring>
#include <functional>
#include <string>
#include <string_view>
#include <utility>

#include "drivers/vulkan/normalize.h"
#include "drivers/vulkan/reflection.h"
#include "drivers/vulkan/requirements.h"
#include "drivers/vulkan/validation.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::vulkan {
namespace {

struct Preamble {
  std::vector<std::string_view> kernels;
  std::vector<std::string_view> notes;
  std::optional<uint32_t> level;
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
    const auto text_at = [&](size_t word) {
      const std::string_view rest =
          driver::AsText(image.subspan((at + word) * kWordBytes, (count - word) * kWordBytes));
      return rest.substr(0, rest.find('\0'));
    };
    if (op == spv::OpEntryPoint && word_at(at + 1) == spv::ExecutionModelGLCompute) {
      preamble.kernels.push_back(text_at(3));
    } else if (op == spv::OpModuleProcessed) {
      preamble.notes.push_back(text_at(1));
      if (!preamble.level) preamble.level = LevelIn(preamble.notes.back());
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

absl::StatusOr<Program> Program::Open(const driver::Variant& variant, const Target& target) {
  Program program;
  program.target_ = target;
  program.outline_.kernels.reserve(variant.images.size());
  const bool is_alone = variant.images.size() == 1;
  std::vector<size_t> with_globals;
  for (const std::span<const std::byte> bytes : variant.images) {
    const Preamble preamble = ReadPreamble(bytes);
    const size_t number = program.images_.size();
    Image& image = program.images_.emplace_back(Image{bytes, preamble.level});
    if (is_alone || preamble.kernels.empty()) {
      const absl::Status status = program.LoadImage(image).status();
      HALYARD_RETURN_IF_ERROR(preamble.kernels.empty() ? status : OnlyDamage(status));
    }
    if (preamble.kernels.empty()) {
      return driver::Invalid("the SPIR-V module has no compute entry point");
    }
    for (const std::string_view note : preamble.notes) {
      HALYARD_RETURN_IF_ERROR(program.initial_data_.Read(note, program.globals_));
    }
    if (image.level > target.level) continue;
    for (size_t i = 0; i < preamble.kernels.size(); ++i) {
      HALYARD_RETURN_IF_ERROR(program.AddKernel(preamble.kernels[i], {number, i}));
    }
    if (preamble.may_have_globals) with_globals.push_back(number);
  }
  for (const size_t number : with_globals) {
    HALYARD_RETURN_IF_ERROR(program.AddGlobals(program.images_[number]));
  }
  program.outline_.globals = program.globals_.all();
  if (is_alone) HALYARD_RETURN_IF_ERROR(program.DescribeAll().status());
  return program;
}

absl::Status Program::AddKernel(std::string_view name, Place place) {
  const auto [entry, is_new] = indices_.try_emplace(name, places_.size());
  if (is_new) {
    outline_.kernels.push_back({.name = std::string(name)});
    places_.emplace_back();
  }
  std::vector<Place>& places = places_[entry->second];
  const auto level_of = [&](const Place& each) { return images_[each.image].level; };
  for (const Place& other : places) {
    if (level_of(other) && level_of(place) && level_of(other) != level_of(place)) continue;
    return driver::Invalid("two SPIR-V entry points are named '", driver::Printable(name), "'");
  }
  places.push_back(place);
  std::ranges::sort(places, std::greater(), level_of);
  return absl::OkStatus();
}

// Validation takes many times as long as this, and waits until one of the image's kernels is used.
absl::Status Program::AddGlobals(const Image& image) {
  absl::StatusOr<std::vector<uint32_t>> words = Normalize(image.bytes, target_.keeps_printf);
  return words.ok() ? globals_.Add(Module(*std::move(words))) : OnlyDamage(words.status());
}

absl::StatusOr<const Module*> Program::LoadImage(Image& image) const {
  if (!image.module && image.error.ok()) {
    image.error = [&]() -> absl::Status {
      HALYARD_ASSIGN_OR_RETURN(std::vector<uint32_t> words,
                               Normalize(image.bytes, target_.keeps_printf));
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
  for (std::vector<Place>& places = places_[index];; places.erase(places.begin())) {
    Image& image = images_[places.front().image];
    const absl::StatusOr<const Module*> module = LoadImage(image);
    HALYARD_RETURN_IF_ERROR(InKernel(module.status(), outline_.kernels[index].name));
    if (places.size() == 1 || target_.features == nullptr ||
        CheckSupport(*target_.features, **module).ok()) {
      return Entry{**module, (*module)->entry_points()[places.front().entry_point],
                   image.level.has_value()};
    }
  }
}

absl::StatusOr<KernelInfo> Program::Describe(size_t index) {
  HALYARD_ASSIGN_OR_RETURN(const Entry found, Load(index));
  const auto& [module, entry, is_translated] = found;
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
