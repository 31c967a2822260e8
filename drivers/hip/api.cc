#include "drivers/hip/api.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "drivers/amd/rocr_users.h"
#include "drivers/common/shared_library.h"
#include "halyard/status_macros.h"

namespace halyard::hip {
namespace {

absl::StatusCode CodeOf(hipError_t result) {
  switch (result) {
    case hipErrorLaunchOutOfResources:
    case hipErrorOutOfMemory:
      return absl::StatusCode::kResourceExhausted;
    case hipErrorInvalidConfiguration:
    case hipErrorInvalidImage:
    case hipErrorInvalidKernelFile:
    case hipErrorInvalidSource:
    case hipErrorInvalidValue:
    case hipErrorNoBinaryForGpu:
    case hipErrorSharedObjectInitFailed:
    case hipErrorSharedObjectSymbolNotFound:
      return absl::StatusCode::kInvalidArgument;
    case hipErrorNotFound:
      return absl::StatusCode::kNotFound;
    case hipErrorPeerAccessAlreadyEnabled:
      return absl::StatusCode::kAlreadyExists;
    case hipErrorHostMemoryAlreadyRegistered:
      return absl::StatusCode::kFailedPrecondition;
    case hipErrorInvalidDevice:
    case hipErrorNoDevice:
      return absl::StatusCode::kUnavailable;
    // From version 7, every call gives the error of a kernel that has faulted.
    case hipErrorAssert:
    case hipErrorDeinitialized:
    case hipErrorECCNotCorrectable:
    case hipErrorIllegalAddress:
    case hipErrorLaunchFailure:
    case hipErrorLaunchTimeOut:
      return absl::StatusCode::kDataLoss;
    default:
      return absl::StatusCode::kInternal;
  }
}

}  // namespace

constinit thread_local const char* Api::blocked_reason = nullptr;

absl::Status Api::Error(Result result, const char* call) const {
  if (blocked_reason != nullptr) {
    return absl::DataLossError(absl::StrCat(call, " was not made: ", blocked_reason));
  }
  const char* name = get_error_name(result);
  absl::StatusCode code = CodeOf(result);
  // Some faults share a code with a bad call. After a fault, a valid call returns that code too.
  const bool may_be_fault =
      code == absl::StatusCode::kInvalidArgument || code == absl::StatusCode::kInternal;
  int count = 0;
  if (may_be_fault && device_get_count(&count) == result) code = absl::StatusCode::kDataLoss;
  static_cast<void>(get_last_error());
  return {code, absl::StrCat(call, " gave ", name)};
}

absl::StatusOr<Library> StartLibrary() {
  HALYARD_ASSIGN_OR_RETURN(const auto file, common::SharedLibrary::Open(kSonames));
  HALYARD_ASSIGN_OR_RETURN(common::VendorUsers::User user, amd::JoinRocrUsers());
  Library hip;
  const auto find = [&file](auto& symbol) { file.Find(symbol.name, symbol.function); };
  HALYARD_RETURN_IF_ERROR(hip.FindSymbols(file, find));
  absl::Status started = hip.Call(hip.init, 0U);
  // In version 5, hipInit succeeds even if a mask hides every GPU.
  if (started.ok()) started = hip.Get(hip.device_get_count).status();
  if (absl::IsUnavailable(started)) {
    return absl::UnavailableError(absl::StrCat(file.name(), " finds no GPU: ", started.message()));
  }
  HALYARD_RETURN_IF_ERROR(started);
  common::VendorUsers::Keep(std::move(user));
  HALYARD_ASSIGN_OR_RETURN(const int version, hip.Get(hip.get_version));
  HALYARD_ASSIGN_OR_RETURN(hip.abi, FindAbi(file, version));
  return hip;
}

}  // namespace halyard::hip
