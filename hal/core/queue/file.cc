#include "hal/core/queue/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <system_error>

#include "hal/core/base/errors.h"

namespace halyard::internal {
namespace {

std::string NameOf(int descriptor) {
  std::error_code error;
  const auto path =
      std::filesystem::read_symlink(absl::StrCat("/proc/self/fd/", descriptor), error);
  return error ? absl::StrCat("descriptor ", descriptor) : Quoted(path.native());
}

// Returns why `descriptor` does not suit `access`, or null if it does.
const char* WhyUnsuitable(int descriptor, const struct stat& status, int flags,
                          File::Access access) {
  const bool writes = access == File::Access::kWrite;
  if (S_ISDIR(status.st_mode)) return "is a directory";
  if ((flags & O_PATH) != 0 || (flags & O_ACCMODE) == (writes ? O_RDONLY : O_WRONLY)) {
    return writes ? "is not open for writing" : "is not open for reading";
  }
  if (lseek(descriptor, 0, SEEK_CUR) < 0) return "has no offsets, being a pipe or the like";
  if ((flags & O_DIRECT) != 0) return "is open with O_DIRECT, which takes only whole blocks";
  if (writes && (flags & O_APPEND) != 0) return "is open with O_APPEND, which ignores offsets";
  return nullptr;
}

}  // namespace

File::~File() {
  if (!IsLocked()) close(descriptor_);
}

bool File::IsLocked() const {
  // Unlike F_GETLK, this also finds the process's own locks. Those of open files have no pid.
  struct flock lock = {};
  lock.l_type = F_WRLCK;
  return fcntl(descriptor_, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid != -1;
}

std::string File::name() const { return NameOf(descriptor_); }

absl::Status File::Read(std::span<std::byte> to, uint64_t offset_bytes) const {
  while (!to.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pread(descriptor_, to.data(), to.size(), static_cast<off_t>(offset_bytes)));
    if (count < 0) return absl::ErrnoToStatus(errno, "cannot read");
    if (count == 0) return OutOfRange("the file has no byte at offset ", offset_bytes);
    to = to.subspan(count);
    offset_bytes += count;
  }
  return absl::OkStatus();
}

absl::Status File::Write(std::span<const std::byte> from, uint64_t offset_bytes) const {
  while (!from.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(
        pwrite(descriptor_, from.data(), from.size(), static_cast<off_t>(offset_bytes)));
    if (count <= 0) {
      const int error = count < 0 ? errno : ENOSPC;
      return absl::ErrnoToStatus(error, absl::StrCat("stopped at offset ", offset_bytes));
    }
    from = from.subspan(count);
    offset_bytes += count;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const File>> OpenFiles::Duplicate(int descriptor,
                                                                 File::Access access) {
  struct stat status = {};
  if (fstat(descriptor, &status) != 0) return Invalid("descriptor ", descriptor, " is not open");
  const int flags = fcntl(descriptor, F_GETFL);
  if (const char* reason = WhyUnsuitable(descriptor, status, flags, access)) {
    return Invalid(NameOf(descriptor), " ", reason);
  }

  driver::MutexLock lock(mutex_);
  std::erase_if(locked_, [](const auto& file) { return !file->IsLocked(); });
  const Identity identity(status.st_dev, status.st_ino, flags);
  if (const auto known = files_.find(identity); known != files_.end()) {
    if (std::shared_ptr<const File> file = known->second.lock()) return file;
  }
  std::erase_if(files_, [](const auto& entry) { return entry.second.expired(); });
  const int duplicate = fcntl(descriptor, F_DUPFD_CLOEXEC, 0);
  if (duplicate < 0) return absl::ErrnoToStatus(errno, "cannot duplicate the descriptor");
  auto file = std::make_shared<const File>(duplicate);
  // Each opening of a device file may lead to something else.
  if (S_ISREG(status.st_mode)) files_[identity] = file;
  if (file->IsLocked()) locked_.push_back(file);
  return file;
}

}  // namespace halyard::internal
