// Loads modules for `Context`.

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "drivers/amd/builtins.h"
#include "drivers/amd/code_object.h"
#include "drivers/hip/context.h"
#include "halyard/status_macros.h"

namespace halyard::hip {

absl::StatusOr<stream::LoadedModule<Context>> Context::Load(const driver::Variant& variant) const {
  const std::span<const std::byte> given = variant.images.front();
  stream::LoadedModule<Context> module;
  HALYARD_ASSIGN_OR_RETURN(amd::CodeObject object, Validate(given));
  module.info = std::move(object.info);
  module.check_options = [abis = std::move(object.abis)](size_t index,
                                                         const KernelOptions& options) {
    return amd::CheckWaveSize(abis[index], options);
  };
  module.refusals = std::move(object.refusals);
  // HIP reads the image in place, as aligned structures, for as long as the module is loaded.
  module.image = std::make_unique_for_overwrite<std::byte[]>(given.size());
  std::copy_n(given.data(), given.size(), module.image.get());
  HALYARD_ASSIGN_OR_RETURN(module.handle, Make<Module>(api_.module_load_data, module.image.get()));
  return module;
}

absl::StatusOr<Context::Owned<hipModule_t>> Context::LoadBuiltins() const {
  HALYARD_ASSIGN_OR_RETURN(const std::span<const std::byte> image, amd::FindBuiltins(targets_));
  const absl::Status status = Validate(image).status();
  if (!status.ok()) {
    return absl::UnavailableError(absl::StrCat("the builtin kernels: ", status.message()));
  }
  return Make<Module>(api_.module_load_data, image.data());
}

// Checks `image` first, since HIP takes no length and some versions abort on code they cannot run.
absl::StatusOr<amd::CodeObject> Context::Validate(std::span<const std::byte> image) const {
  absl::StatusOr<amd::CodeObject> object = amd::ReadCodeObject(image);
  if (!object.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(object.status().message(), " (hipErrorInvalidImage)"));
  }
  if (object->version > api_.abi.newest_code_object) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the code object is of version ", object->version, ", and HIP ", api_.abi.version,
        " takes none after ", api_.abi.newest_code_object, "; build it with -mcode-object-version=",
        api_.abi.newest_code_object, " (hipErrorInvalidImage)"));
  }
  // A bundle's label may be wrong, so read the target from the object.
  const std::string target = amd::NameTarget(image);
  if (std::ranges::count(targets_, target) == 0) {
    return absl::InvalidArgumentError(
        absl::StrCat("the code object is for ", target, ", but the GPU takes ",
                     absl::StrJoin(targets_, ", "), " (", kNoCodeError, ")"));
  }
  return object;
}

}  // namespace halyard::hip
