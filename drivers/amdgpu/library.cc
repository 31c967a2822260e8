#include "drivers/amdgpu/library.h"

#include <dlfcn.h>
#include <link.h>

#include <cstdint>
#include <cstring>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "drivers/amd/rocr_users.h"
#include "drivers/amdgpu/queue_pool.h"
#include "drivers/common/fork.h"
#include "drivers/common/shared_library.h"
#include "halyard/driver/process.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::amdgpu {
namespace {

// ROCm's packages do not put their folder on the loader's path.
constexpr const char* kLibraryNames[] = {"libhsa-runtime64.so.1",
                                         "/opt/rocm/lib/libhsa-runtime64.so.1"};

// The state between this copy of Halyard's one hsa_init and its hsa_shut_down.
struct Session {
  driver::Mutex mutex;
  bool is_open ABSL_GUARDED_BY(mutex) = false;
  bool started_by_others ABSL_GUARDED_BY(mutex) = false;  // ROCr was already running.
  bool has_handler ABSL_GUARDED_BY(mutex) = false;
  int libraries ABSL_GUARDED_BY(mutex) = 0;
};

constinit Session session;

// ROCr does not tell how many users it has. HIP is the usual one, and never stops it.
bool IsHipLoaded() {
  const auto is_hip = [](dl_phdr_info* library, size_t, void*) -> int {
    return std::strstr(library->dlpi_name, "libamdhip64") != nullptr;
  };
  return dl_iterate_phdr(is_hip, nullptr) != 0;
}

absl::StatusCode CodeOf(hsa_status_t result) {
  switch (result) {
    case HSA_STATUS_ERROR_INVALID_ALLOCATION:
    case HSA_STATUS_ERROR_OUT_OF_RESOURCES:
      return absl::StatusCode::kResourceExhausted;
    case HSA_STATUS_ERROR_INCOMPATIBLE_ARGUMENTS:
    case HSA_STATUS_ERROR_INVALID_ARGUMENT:
    case HSA_STATUS_ERROR_INVALID_CODE_OBJECT:
    case HSA_STATUS_ERROR_INVALID_ISA:
    case HSA_STATUS_ERROR_INVALID_ISA_NAME:
    case HSA_STATUS_ERROR_INVALID_SYMBOL_NAME:
    case HSA_STATUS_ERROR_VARIABLE_ALREADY_DEFINED:
    case HSA_STATUS_ERROR_VARIABLE_UNDEFINED:
      return absl::StatusCode::kInvalidArgument;
    default:
      return absl::StatusCode::kInternal;
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<const Library>> Library::Open() {
  const driver::DefaultFloatMode float_mode;
  auto library = std::make_shared<Library>();
  HALYARD_RETURN_IF_ERROR(library->FindSymbols());
  HALYARD_ASSIGN_OR_RETURN(common::VendorUsers::User user, amd::JoinRocrUsers());
  HALYARD_RETURN_IF_ERROR(library->Start());
  common::VendorUsers::Keep(std::move(user));
  return library;
}

Library::~Library() {
  if (!started_) return;
  {
    driver::MutexLock lock(session.mutex);
    if (--session.libraries > 0 || !session.has_handler) return;
    if (!(session.started_by_others || IsHipLoaded()) || !HasIdleQueues()) {
      DestroyIdleQueues(*this);
      shut_down();
      session.is_open = false;
      session.has_handler = false;  // Others may restart ROCr before the next session.
      if (!IsRunning()) return;
    }
  }
  KeepThisCodeLoaded();
}

std::string Library::Describe(hsa_status_t result) const {
  const char* text = nullptr;
  if (status_string(result, &text) == HSA_STATUS_SUCCESS) return text;
  return absl::StrFormat("hsa_status_t %#x", static_cast<uint32_t>(result));
}

absl::Status Library::SetEventHandler(hsa_amd_system_event_callback_t handler) const {
  {
    driver::MutexLock lock(session.mutex);
    if (session.has_handler) return absl::OkStatus();
    HALYARD_RETURN_IF_ERROR(Check(amd_register_system_event_handler(handler, nullptr),
                                  "hsa_amd_register_system_event_handler"));
    session.has_handler = true;
    if (!session.started_by_others) return absl::OkStatus();
  }
  // Pin the code now, since it would be too late if dlclose itself released the last device.
  KeepThisCodeLoaded();
  return absl::OkStatus();
}

void Library::KeepThisCodeLoaded() {
  Dl_info info = {};
  // This fails for a main program, which is never unloaded anyway.
  if (dladdr(&session, &info) != 0) dlopen(info.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_NODELETE);
}

absl::Status Library::FindSymbols() {
  // The delay must not cover calls of ROCr, which need a lock that ROCr takes for each fork.
  const driver::ForkDelay fork_delay;
  HALYARD_ASSIGN_OR_RETURN(const auto library, common::SharedLibrary::Open(kLibraryNames));
#define HALYARD_REQUIRED(name) HALYARD_RETURN_IF_ERROR(library.Require("hsa_" #name, name));
#define HALYARD_IMPORT(name) has_import_ &= library.Find("hsa_" #name, name);
  HALYARD_HSA_SYMBOLS(HALYARD_REQUIRED, HALYARD_IMPORT)
#undef HALYARD_REQUIRED
#undef HALYARD_IMPORT
  return absl::OkStatus();
}

absl::Status Library::Start() {
  driver::MutexLock lock(session.mutex);
  if (!session.is_open) {
    session.started_by_others = IsRunning();
    const hsa_status_t result = init();
    if (result != HSA_STATUS_SUCCESS) {
      // ROCr returns this code for any failure of the kernel's driver.
      const bool has_no_driver = result == HSA_STATUS_ERROR_OUT_OF_RESOURCES;
      return absl::UnavailableError(
          absl::StrCat(has_no_driver ? "there is no AMD GPU, or no permission for /dev/kfd: " : "",
                       Error(result, "hsa_init").message()));
    }
    session.is_open = true;
  }
  started_ = true;
  ++session.libraries;
  return absl::OkStatus();
}

bool Library::IsRunning() const {
  uint16_t version = 0;
  return system_get_info(HSA_SYSTEM_INFO_VERSION_MAJOR, &version) == HSA_STATUS_SUCCESS;
}

absl::Status Library::Error(hsa_status_t result, const char* call) const {
  const std::string text = Describe(result);
  return {CodeOf(result), absl::StrCat(call, " gave ", text.substr(0, text.find(':')))};
}

}  // namespace halyard::amdgpu
