#include "drivers/cuda/library.h"

#include <dlfcn.h>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"

namespace halyard::cuda {
namespace {

constexpr char kLibraryName[] = "libcuda.so.1";
constexpr int kOldestVersion = 12000;

// The errors after which a context runs nothing more.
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

absl::Status Missing(const char* symbol) {
  return absl::UnavailableError(absl::StrCat(kLibraryName, " has no ", symbol));
}

}  // namespace

absl::StatusOr<Library> Library::Open() {
  Library library;
  const absl::Status status = library.Start();
  if (!status.ok()) return absl::UnavailableError(status.message());
  return library;
}

std::string Library::version() const {
  return absl::StrCat(version_ / 1000, ".", version_ % 1000 / 10);
}

absl::Status Library::Start() {
  // By its soname, which finds a copy that is loaded already. Its threads outlive any use of it.
  void* handle = dlopen(kLibraryName, RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return absl::UnavailableError(dlerror());

  const auto get_version =
      reinterpret_cast<PFN_cuDriverGetVersion_v2020>(dlsym(handle, kGetVersionSymbol));
  if (get_version == nullptr) return Missing(kGetVersionSymbol);
  HALYARD_RETURN_IF_ERROR(Check(get_version(&version_), kGetVersionSymbol));
  if (version_ < kOldestVersion) {
    return absl::UnavailableError(
        absl::StrCat(kLibraryName, " is for CUDA ", version(),
                     ", but 12.0 or later is needed (CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER)"));
  }

  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(handle, kGetProcAddressSymbol));
  if (get_address == nullptr) return Missing(kGetProcAddressSymbol);
  HALYARD_RETURN_IF_ERROR(FindSymbols(get_address));
  return Check(init(0), "cuInit");
}

absl::Status Library::FindSymbols(PFN_cuGetProcAddress_v12000 get_address) {
  const auto find = [get_address]<typename Function>(const char* name, int version,
                                                     Function& function) {
    void* address = nullptr;
    CUdriverProcAddressQueryResult ignored = {};
    // For a name that it lacks, it succeeds and gives null.
    if (get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &ignored) ==
        CUDA_SUCCESS) {
      function = reinterpret_cast<Function>(address);
    }
    return function != nullptr;
  };
#define HALYARD_REQUIRED(name, version, member) \
  if (!find(#name, version, member)) return Missing(#name);
#define HALYARD_GRAPH(name, version, member) has_graphs_ &= find(#name, version, member);
#define HALYARD_IMPORT(name, version, member) has_import_ &= find(#name, version, member);
  HALYARD_CUDA_SYMBOLS(HALYARD_REQUIRED, HALYARD_GRAPH, HALYARD_IMPORT)
#undef HALYARD_REQUIRED
#undef HALYARD_GRAPH
#undef HALYARD_IMPORT
  return absl::OkStatus();
}

absl::Status Library::Error(CUresult result, const char* call) const {
  const char* name = nullptr;
  if (result == CUDA_ERROR_STUB_LIBRARY) {
    // The stub gives this for every call, also when asked for the name.
    name = "CUDA_ERROR_STUB_LIBRARY: the libcuda.so.1 that was found is the toolkit's stub";
  } else if (get_error_name == nullptr || get_error_name(result, &name) != CUDA_SUCCESS) {
    return {CodeOf(result), absl::StrCat(call, " gave CUresult ", static_cast<int>(result))};
  }
  return {CodeOf(result), absl::StrCat(call, " gave ", name)};
}

}  // namespace halyard::cuda
