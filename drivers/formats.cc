// The one list of the drivers' formats, which every build has.

#include "drivers/amd/format.h"
#include "drivers/cpu/format.h"
#include "drivers/cuda/format.h"
#include "drivers/vulkan/format.h"
#include "halyard/driver/driver.h"

namespace halyard::driver {

std::span<const Format* const> BuiltinFormats() {
  static constexpr const Format* kFormats[] = {&amd::kCodeObject, &cuda::kCubin, &cpu::kHostObject,
                                               &vulkan::kSpirv,   &cuda::kPtx,   &cuda::kFatbin};
  return kFormats;
}

}  // namespace halyard::driver
