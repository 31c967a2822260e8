// Host shared objects.

#include "cts/fuzz/harness.h"
#include "drivers/cpu/host_object.h"

namespace halyard::fuzz {
namespace {

const Fuzzer kHostObject("host_object", [](Input input) {
  const absl::StatusOr<ExecutableInfo> info = cpu::ReflectHostObject(input);
  if (!Accepted(info.status())) return;
  Check(!info->kernels.empty());
  CheckReflection(*info);
});

}  // namespace
}  // namespace halyard::fuzz
