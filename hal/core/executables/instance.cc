#include "hal/core/executables/instance.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "hal/core/base/errors.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/status_macros.h"

namespace halyard::internal {
namespace {

const driver::Variant* ChooseVariant(const Bundle& bundle, const DeviceInfo& device) {
  for (const std::string& target : device.targets) {
    const auto match = std::ranges::find(bundle.variants, target, &driver::Variant::target);
    if (match != bundle.variants.end()) return &*match;
  }
  return nullptr;
}

absl::Status NoCode(const Bundle& bundle, const PhysicalDevice& physical) {
  const auto name = [](std::string* out, const driver::Variant& variant) {
    *out += variant.target;
  };
  const char* error = physical.vendor().no_code_error();
  return Invalid("the executable has no code for ", physical.info().uri,
                 error != nullptr ? absl::StrCat(" (", error, ")") : "", ", which takes ",
                 absl::StrJoin(physical.info().targets, ", "), "; it has ",
                 absl::StrJoin(bundle.variants, ", ", name));
}

template <typename Info>
absl::StatusOr<Instance::Symbol> FindSymbol(
    const char* what, std::string_view name,
    const absl::flat_hash_map<std::string, Instance::Symbol>& symbols,
    const std::vector<Info>& known) {
  if (const auto found = symbols.find(std::string(name)); found != symbols.end()) {
    if (!found->second.is_ambiguous) return found->second;
    return Invalid("two parts of the executable have different ", what, "s named ", Quoted(name),
                   "; load them one by one");
  }
  constexpr size_t kMostListed = 20;
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(known.size(), kMostListed); ++i) {
    names.push_back(Quoted(known[i].name));
  }
  if (known.size() > kMostListed) names.push_back(absl::StrCat(known.size(), " in all"));
  return Error(absl::StatusCode::kNotFound, "the executable has no ", what, " ", Quoted(name),
               "; it has ", names.empty() ? "none" : absl::StrJoin(names, ", "));
}

// Each source that uses a template's kernel has a copy of it. Only a template's mangled name has
// the return type.
bool IsTemplate(const KernelInfo& kernel) {
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(kernel.name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr && std::string_view(text.get()).starts_with("void ");
}

std::vector<std::string_view> ContentOf(const driver::Variant& variant) {
  std::vector<std::string_view> images(variant.images.size());
  std::ranges::transform(variant.images, images.begin(), driver::AsText);
  return images;
}

}  // namespace

size_t CodeBytesOf(const driver::Variant& variant) {
  size_t size_bytes = 0;
  for (const auto& image : variant.images) size_bytes += image.size();
  return size_bytes;
}

absl::StatusOr<Instance> Instance::Load(std::shared_ptr<PhysicalDevice> device,
                                        std::span<const Bundle> parts) {
  Instance instance;
  instance.device_ = std::move(device);
  const char* no_code_error = instance.device_->vendor().no_code_error();
  absl::Status no_code;
  std::set<std::vector<std::string_view>> seen;
  for (size_t part = 0; part < parts.size(); ++part) {
    const driver::Variant* variant = ChooseVariant(parts[part], instance.device_->info());
    if (variant == nullptr || !seen.insert(ContentOf(*variant)).second) continue;
    const absl::Status status = instance.Add(part, *variant);
    if (no_code_error != nullptr && absl::StrContains(status.message(), no_code_error)) {
      no_code.Update(status);  // The driver has looked inside a container.
    } else if (!status.ok()) {
      return parts.size() == 1 ? status : Within(status, "part ", part + 1, " of ", parts.size());
    }
  }
  if (instance.modules_.empty())
    return no_code.ok() ? NoCode(parts.front(), *instance.device_) : no_code;
  if (!instance.globals_.empty()) {
    instance.all_globals_ =
        std::make_unique<Storage>(instance.device_, Memory::kDevice, Location());
  }
  return instance;
}

absl::Status Instance::Add(size_t part, const driver::Variant& variant) {
  HALYARD_ASSIGN_OR_RETURN(auto loaded, device_->vendor().Load(variant));
  driver::Executable* module = modules_.emplace_back(std::move(loaded)).get();
  if (modules_.size() == 1) outline_ = {.target = variant.target, .reflected = true};
  outline_.size_bytes += CodeBytesOf(variant);
  const auto add = [&](const auto& declared, auto& listed, auto& symbols, auto is_copy) {
    for (size_t i = 0; i < declared.size(); ++i) {
      const Symbol symbol = {module, i, part, variant.format, listed.size()};
      const auto [known, is_new] = symbols.emplace(declared[i].name, symbol);
      if (is_new) listed.push_back(declared[i]);
      known->second.is_ambiguous |= !is_new && !is_copy(declared[i]);
    }
  };
  add(module->info().kernels, outline_.kernels, kernels_, IsTemplate);
  add(module->info().globals, outline_.globals, globals_, [](const GlobalInfo&) { return false; });
  return absl::OkStatus();
}

absl::StatusOr<Instance::Symbol> Instance::FindKernel(std::string_view name) const {
  return FindSymbol("kernel", name, kernels_, outline_.kernels);
}

absl::StatusOr<Instance::Symbol> Instance::FindGlobal(std::string_view name) const {
  return FindSymbol("global", name, globals_, outline_.globals);
}

}  // namespace halyard::internal
