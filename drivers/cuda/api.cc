#include "drivers/cuda/api.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "drivers/common/fork.h"
#include "drivers/common/shared_library.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

constexpr const char* kSonames[] = {"libcuda.so.1"};
constexpr int kOldestVersion = 12000;

constinit common::VendorUsers cuda_users;

// Returns true for the errors after which a context runs nothing more.
bool IsSticky(CUresult result) {
  // The headers of CUDA 12.0 have no name for these.
  constexpr int kContained = 226;
  constexpr int kTensorMemoryLeak = 721;
  switch (static_cast<int>(result)) {
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    case CUDA_ERROR_DEINITIALIZED:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_EXTERNAL_DEVICE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
    case CUDA_ERROR_MPS_CLIENT_TERMINATED:
    case CUDA_ERROR_NVLINK_UNCORRECTABLE:
    case kContained:
    case kTensorMemoryLeak:
      return true;
    default:
      return false;
  }
}

absl::StatusCode CodeOf(CUresult result) {
  switch (result) {
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
    case CUDA_ERROR_OUT_OF_MEMORY:
      return absl::StatusCode::kResourceExhausted;
    case CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE:
    case CUDA_ERROR_INVALID_CLUSTER_SIZE:
    case CUDA_ERROR_INVALID_IMAGE:
    case CUDA_ERROR_INVALID_PTX:
    case CUDA_ERROR_INVALID_SOURCE:
    case CUDA_ERROR_INVALID_VALUE:
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
    case CUDA_ERROR_SHARED_OBJECT_SYMBOL_NOT_FOUND:
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return absl::StatusCode::kInvalidArgument;
    case CUDA_ERROR_NOT_FOUND:
      return absl::StatusCode::kNotFound;
    case CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED:
      return absl::StatusCode::kAlreadyExists;
    case CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED:
      return absl::StatusCode::kFailedPrecondition;
    case CUDA_ERROR_DEVICE_NOT_LICENSED:
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_INVALID_DEVICE:
    case CUDA_ERROR_JIT_COMPILATION_DISABLED:
    case CUDA_ERROR_JIT_COMPILER_NOT_FOUND:
      return absl::StatusCode::kUnavailable;
    default:
      return IsSticky(result) ? absl::StatusCode::kDataLoss : absl::StatusCode::kInternal;
  }
}

// Adds a hint to CUDA_ERROR_NOT_INITIALIZED, which is all that CUDA returns in the child of a
// process where another library had started it.
absl::Status CheckStart(const Library& cu, CUresult result, const char* call) {
  absl::Status status = cu.Check(result, call);
  if (result != CUDA_ERROR_NOT_INITIALIZED) return status;
  return {status.code(),
          absl::StrCat(status.message(), ", as it does if CUDA was started before a fork")};
}

absl::Status ReadVersion(const common::SharedLibrary& file, Library& cu) {
  constexpr char kSymbol[] = "cuDriverGetVersion";
  PFN_cuDriverGetVersion_v2020 get_version = nullptr;
  HALYARD_RETURN_IF_ERROR(file.Require(kSymbol, get_version));
  HALYARD_RETURN_IF_ERROR(CheckStart(cu, get_version(&cu.version), kSymbol));
  if (cu.version >= kOldestVersion) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(file.name(), " is for CUDA ", cu.VersionText(),
                   ", but 12.0 or later is needed (CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)"));
}

}  // namespace

absl::StatusOr<Library> StartLibrary() {
  HALYARD_ASSIGN_OR_RETURN(common::VendorUsers::User user, cuda_users.Join("CUDA"));
  HALYARD_ASSIGN_OR_RETURN(const auto file, common::SharedLibrary::Open(kSonames));
  Library cu;
  HALYARD_RETURN_IF_ERROR(ReadVersion(file, cu));
  PFN_cuGetProcAddress_v12000 get_address = nullptr;
  HALYARD_RETURN_IF_ERROR(file.Require("cuGetProcAddress_v2", get_address));
  const auto find = [get_address]<typename Function>(stream::Symbol<Function>& symbol) {
    void* address = nullptr;
    CUdriverProcAddressQueryResult ignored = {};
    // For an unknown name, cuGetProcAddress succeeds and returns null.
    if (get_address(symbol.name, &address, symbol.version, CU_GET_PROC_ADDRESS_LEGACY_STREAM,
                    &ignored) == CUDA_SUCCESS) {
      symbol.function = reinterpret_cast<Function>(address);
    }
  };
  HALYARD_RETURN_IF_ERROR(cu.FindSymbols(file, find));
  HALYARD_RETURN_IF_ERROR(CheckStart(cu, cu.init(0U), cu.init.name));
  common::VendorUsers::Keep(std::move(user));
  return cu;
}

std::string Api::VersionText() const {
  return absl::StrCat(version / 1000, ".", version % 1000 / 10);
}

absl::Status Api::Error(Result result, const char* call) const {
  const char* name = nullptr;
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    // The stub returns this for every call, including cuGetErrorName.
    name = "CUDA_ERROR_STUB_LIBRARY: the libcuda.so.1 that was found is the toolkit's stub";
  } else if (Provide(stream::Needs::kNothing) == CUDA_ERROR_DEINITIALIZED) {
    name = "CUDA_ERROR_DEINITIALIZED, because the process is exiting";
  } else if (get_error_name.function == nullptr || get_error_name(result, &name) != CUDA_SUCCESS) {
    return {CodeOf(result), absl::StrCat(call, " gave CUresult ", static_cast<int>(result))};
  }
  return {CodeOf(result), absl::StrCat(call, " gave ", name)};
}

}  // namespace halyard::cuda
