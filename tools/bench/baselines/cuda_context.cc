#include "tools/bench/baselines/cuda_context.h"

#include <dlfcn.h>

#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "halyard/status_macros.h"

namespace halyard::bench {
namespace {

absl::Status Missing(const char* function) {
  return absl::UnavailableError(absl::StrFormat("libcuda.so.1 has no %s", function));
}

template <typename Function>
absl::Status Find(PFN_cuGetProcAddress_v12000 get_address, const char* name, int version,
                  Function& function) {
  void* address = nullptr;
  CUdriverProcAddressQueryResult ignored = {};
  const CUresult result =
      get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, &ignored);
  if (result != CUDA_SUCCESS || address == nullptr) return Missing(name);
  function = reinterpret_cast<Function>(address);
  return absl::OkStatus();
}

}  // namespace

CudaContext::~CudaContext() {
  if (context_ == nullptr) return;
  if (stream_ != nullptr && Enter().ok()) cuStreamDestroy(stream_);
  Leave().IgnoreError();
  cuDevicePrimaryCtxRelease(device_);
}

absl::Status CudaContext::Open(std::string_view uuid) {
  HALYARD_RETURN_IF_ERROR(FindFunctions());
  HALYARD_BENCH_CU(*this, cuInit, 0);
  HALYARD_RETURN_IF_ERROR(FindDevice(uuid));
  HALYARD_BENCH_CU(*this, cuDevicePrimaryCtxRetain, &context_, device_);
  HALYARD_RETURN_IF_ERROR(Enter());
  HALYARD_BENCH_CU(*this, cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING);
  return Leave();
}

absl::Status CudaContext::Leave() {
  if (!is_current_) return absl::OkStatus();
  is_current_ = false;
  CUcontext popped = nullptr;
  HALYARD_BENCH_CU(*this, cuCtxPopCurrent, &popped);
  return absl::OkStatus();
}

absl::Status CudaContext::Error(const char* function, CUresult result) const {
  const char* name = nullptr;
  if (cuGetErrorName(result, &name) != CUDA_SUCCESS) name = "an error";
  return absl::InternalError(
      absl::StrFormat("%s gave %s (%d)", function, name, static_cast<int>(result)));
}

absl::Status CudaContext::FindFunctions() {
  // Never closed, as its threads outlive any use of it.
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::UnavailableError(dlerror());
  constexpr char kGetAddress[] = "cuGetProcAddress_v2";
  const auto get_address =
      reinterpret_cast<PFN_cuGetProcAddress_v12000>(dlsym(library, kGetAddress));
  if (get_address == nullptr) return Missing(kGetAddress);

  absl::Status status;
#define HALYARD_BENCH_FIND(name, version) status.Update(Find(get_address, #name, version, name));
  HALYARD_BENCH_CUDA_FUNCTIONS(HALYARD_BENCH_FIND)
#undef HALYARD_BENCH_FIND
  return status;
}

absl::Status CudaContext::FindDevice(std::string_view uuid) {
  const std::string digits = absl::StrReplaceAll(std::string(uuid), {{"-", ""}});
  int count = 0;
  HALYARD_BENCH_CU(*this, cuDeviceGetCount, &count);
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    CUuuid id = {};
    HALYARD_BENCH_CU(*this, cuDeviceGet, &device_, ordinal);
    HALYARD_BENCH_CU(*this, cuDeviceGetUuid, &id, device_);
    if (absl::BytesToHexString({id.bytes, sizeof(id.bytes)}) == digits) return absl::OkStatus();
  }
  return absl::UnavailableError(absl::StrFormat("no CUDA device has the UUID %s", uuid));
}

absl::Status CudaContext::Push() {
  HALYARD_BENCH_CU(*this, cuCtxPushCurrent, context_);
  is_current_ = true;
  return absl::OkStatus();
}

}  // namespace halyard::bench
