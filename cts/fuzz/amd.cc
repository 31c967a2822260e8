// AMD code objects, with their metadata.

#include <vector>

#include "cts/fuzz/harness.h"
#include "drivers/amd/code_object.h"

namespace halyard::fuzz {
namespace {

// Any file has a target, and an accepted one has room for all that a launch writes.
const Fuzzer kCodeObject("code_object", [](Input input) {
  Check(!amd::NameTarget(input).empty());
  const absl::StatusOr<amd::CodeObject> object = amd::ReadCodeObject(input);
  if (!Accepted(object.status())) return;
  CheckReflection(object->info);
  Check(object->abis.size() == object->info.kernels.size());
  for (size_t i = 0; i < object->abis.size(); ++i) {
    const amd::KernelAbi& abi = object->abis[i];
    Check(object->info.kernels[i].argument_bytes <= abi.kernarg_bytes);
    std::vector<std::byte> kernargs(abi.kernarg_bytes);
    amd::WriteHiddenArguments(abi.hidden, {1, 1, 1}, {}, kernargs.data());
  }
});

}  // namespace
}  // namespace halyard::fuzz
