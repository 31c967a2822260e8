#include "drivers/cuda/formats/reflect.h"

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
  const std::span<const std::byte> file = variant.images.front();
  if (variant.format != &kFatbin) return ReflectImage(variant.format, file);
  HALYARD_ASSIGN_OR_RETURN(const std::vector<FatbinEntry> entries, ReadFatbin(file));
  ExecutableInfo first;
  for (const FatbinEntry& entry : entries) {
    HALYARD_ASSIGN_OR_RETURN(const std::string image, Unpack(entry));
    HALYARD_ASSIGN_OR_RETURN(ExecutableInfo info,
                             ReflectImage(entry.format, std::as_bytes(std::span(image))));
    if (&entry == &entries.front()) first = std::move(info);
  }
  return first;
}

}  // namespace halyard::cuda
