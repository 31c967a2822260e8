#include "drivers/cuda/formats/reflect.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "drivers/cuda/formats/cubin.h"
#include "drivers/cuda/formats/fatbin.h"
#include "drivers/cuda/formats/ptx.h"
#include "halyard/driver/byte_reader.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {

absl::StatusOr<ExecutableInfo> ReflectImage(const driver::Format* format,
                                            std::span<const std::byte> image) {
  return format == &kPtx ? ReflectPtx(driver::AsText(image)) : ReflectCubin(image);
}

absl::StatusOr<ExecutableInfo> Reflect(const driver::Variant& variant) {
  if (variant.format != &kFatbin) return ReflectImage(variant.format, variant.images.front());
  HALYARD_ASSIGN_OR_RETURN(std::vector<ExecutableInfo> infos, ReflectEachTarget(variant));
  return std::move(*std::ranges::find_if(infos, &ExecutableInfo::reflected));
}

absl::StatusOr<std::vector<ExecutableInfo>> ReflectEachTarget(const driver::Variant& variant) {
  std::vector<ExecutableInfo> infos;
  if (variant.format != &kFatbin) return infos;
  HALYARD_ASSIGN_OR_RETURN(const std::vector<FatbinEntry> entries,
                           ReadFatbin(variant.images.front()));
  absl::Status unlinked;
  for (const FatbinEntry& entry : entries) {
    HALYARD_ASSIGN_OR_RETURN(const std::string unpacked, Unpack(entry));
    const std::span<const std::byte> image = std::as_bytes(std::span(unpacked));
    absl::StatusOr<ExecutableInfo> reflected = ReflectImage(entry.format, image);
    const bool is_reflected = reflected.ok();
    if (!is_reflected && (entry.format != &kCubin || !IsUnlinkedCubin(image)))
      return reflected.status();
    unlinked.Update(reflected.status());
    ExecutableInfo& info = infos.emplace_back(std::move(reflected).value_or(ExecutableInfo()));
    info.target = entry.target;
    info.size_bytes = image.size();
    info.reflected = is_reflected;
  }
  if (std::ranges::none_of(infos, &ExecutableInfo::reflected)) return unlinked;
  return infos;
}

}  // namespace halyard::cuda
