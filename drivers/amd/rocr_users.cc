#include "drivers/amd/rocr_users.h"

#include <sys/ioctl.h>

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <system_error>

#include "absl/strings/numbers.h"

namespace halyard::amd {
namespace {

constinit common::VendorUsers rocr_users;

// In a child, ROCr claims to be running, and crashes on memory that was not inherited. Only the
// kernel's driver reveals the fork: it rejects a descriptor that another process opened.
bool HasInheritedKfd() {
  constexpr auto kGetVersion = _IOR('K', 1, uint64_t);  // AMDKFD_IOC_GET_VERSION
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc/self/fd", error);
       !error && entry != std::filesystem::end(entry); entry.increment(error)) {
    std::error_code ignored;
    int descriptor = -1;
    uint64_t version = 0;
    if (std::filesystem::read_symlink(entry->path(), ignored) == "/dev/kfd" &&
        absl::SimpleAtoi(entry->path().filename().string(), &descriptor) &&
        ioctl(descriptor, kGetVersion, &version) != 0 && errno == EBADF) {
      return true;
    }
  }
  return false;
}

}  // namespace

absl::StatusOr<common::VendorUsers::User> JoinRocrUsers() {
  constexpr char kVendor[] = "ROCm";
  if (rocr_users.empty() && HasInheritedKfd()) return common::StartedBeforeFork(kVendor);
  return rocr_users.Join(kVendor);
}

}  // namespace halyard::amd
