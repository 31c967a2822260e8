#include "hal/core/executables/declarations.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "hal/core/base/errors.h"
#include "hal/core/executables/grid.h"
#include "hal/core/executables/identify.h"

namespace halyard::internal {
namespace {

std::vector<KernelInfo> ReadKernels(const driver::Variant& variant) {
  if (variant.format->read_declarations != nullptr) {
    return variant.format->read_declarations(variant);
  }
  const driver::DriverEntry* reader = FindReader(variant.format);
  if (reader == nullptr) return {};
  return reader->reflect(variant).value_or(ExecutableInfo()).kernels;
}

// Variants of a kernel may differ in their parameters, and then cannot complete each other's types.
bool TakeTheSameArguments(const KernelInfo& a, const KernelInfo& b) {
  const auto size_of = [](const ParameterInfo& parameter) -> uint32_t {
    return parameter.kind == ParameterKind::kDescriptor ? sizeof(uint64_t) : parameter.size_bytes;
  };
  return std::ranges::equal(a.parameters, b.parameters, {}, size_of, size_of);
}

// Sets `own` to `theirs` if `own` is unknown or `their_format` has the source's types. Other
// formats have only what a compiler kept, or a substitute for a type that the device may lack.
template <typename Field>
void MergeField(Field& own, Field theirs, const driver::Format* their_format) {
  const bool takes_precedence = own == Field::kUnknown || their_format->has_source_types;
  if (takes_precedence && theirs != Field::kUnknown) own = theirs;
}

// Returns true if `parameter` may be a number of unknown kind, or a buffer of unknown mutability.
bool LacksType(const ParameterInfo& parameter) {
  if (parameter.kind != ParameterKind::kValue) return parameter.mutability == Mutability::kUnknown;
  return parameter.number_kind == NumberKind::kUnknown && parameter.size_bytes <= sizeof(uint64_t);
}

}  // namespace

Declarations::Declarations(std::span<const driver::Variant> variants,
                           const driver::Format* loaded) {
  std::vector<const driver::Format*> formats_seen = {loaded, nullptr};
  for (const driver::Variant& variant : variants) {
    if (std::ranges::count(formats_seen, variant.format) != 0) continue;
    formats_seen.push_back(variant.format);
    others_.insert(variant.format->has_source_types ? others_.begin() : others_.end(), {&variant});
  }
}

void Declarations::Complete(KernelInfo& kernel) {
  for (OtherVariant& other : others_) {
    const driver::Format* format = other.variant->format;
    if (!format->has_source_types && std::ranges::none_of(kernel.parameters, LacksType)) return;
    for (const KernelInfo& twin : other.Find(kernel.name)) {
      if (!TakeTheSameArguments(kernel, twin)) continue;
      for (size_t i = 0; i < kernel.parameters.size(); ++i) {
        ParameterInfo& own = kernel.parameters[i];
        const ParameterInfo& theirs = twin.parameters[i];
        MergeField(own.number_kind, theirs.number_kind, format);
        if (own.kind == ParameterKind::kValue) continue;
        MergeField(own.mutability, theirs.mutability, format);
      }
    }
  }
}

absl::StatusOr<Counts> Declarations::DefaultSize(const KernelInfo& kernel) {
  if (kernel.workgroup_size) return *kernel.workgroup_size;
  std::optional<Counts> size;
  for (OtherVariant& other : others_) {
    for (const KernelInfo& twin : other.Find(kernel.name)) {
      const std::optional<Counts>& theirs = twin.workgroup_size;
      if (size && theirs && size != theirs) {
        return Invalid("workgroup_size must be given, since the bundle's other variants declare ",
                       Dimensions(*size), " and ", Dimensions(*theirs));
      }
      if (theirs) size = theirs;
    }
  }
  return size.value_or(Counts{1, 1, 1});
}

std::span<const KernelInfo> Declarations::OtherVariant::Find(const std::string& name) {
  if (!by_name) {
    by_name.emplace();
    for (KernelInfo& kernel : ReadKernels(*variant)) {
      std::vector<KernelInfo>& kernels = (*by_name)[kernel.name];
      kernels.push_back(std::move(kernel));
    }
  }
  const auto found = by_name->find(name);
  return found != by_name->end() ? found->second : std::span<const KernelInfo>();
}

}  // namespace halyard::internal
