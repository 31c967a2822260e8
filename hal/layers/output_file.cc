#include "hal/layers/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ctime>
#include <filesystem>

#include "absl/time/time.h"
#include "hal/core/base/errors.h"
#include "hal/core/base/fork.h"

namespace halyard::internal {

namespace {

// Reads the clock that the system uses for the modification times of files.
absl::Time CoarseNow() {
  timespec now = {};
  clock_gettime(CLOCK_REALTIME_COARSE, &now);
  return absl::TimeFromTimespec(now);
}

const absl::Time program_start = CoarseNow();

// Inserts `number` before the extension of `path`, unless it is 1 or `path` is a device or a pipe.
std::string Numbered(const std::string& path, int number) {
  std::filesystem::path name = path;
  if (std::error_code error; number == 1 || std::filesystem::is_other(name, error)) return path;
  return name.replace_extension(absl::StrCat(number, name.extension().native()));
}

// Returns true if `file` may be the output of a parent, a child or a sibling of this process.
bool MayBeFromRelatedProcess(const struct stat& file, const OutputPath& path) {
  if (file.st_size == 0) return false;
  const absl::Time written = absl::TimeFromTimespec(file.st_mtim);
  if (ProcessStamp::IsInChild()) return written >= program_start;
  return path.first_number > 1 && written > program_start;
}

}  // namespace

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const OutputPath& path) {
  if (path.name.find('\0') != std::string::npos) return Invalid("cannot write ", Quoted(path.name));
  for (int number = path.first_number;; ++number) {
    const std::string name = Numbered(path.name, number);
    const auto error = [&name] {
      const int cause = errno;
      return absl::ErrnoToStatus(cause, absl::StrCat("cannot write ", Quoted(name)));
    };
    // Without O_NONBLOCK, a pipe would keep this waiting for its reader.
    const int descriptor = open(name.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor < 0) return error();
    auto file = std::make_unique<OutputFile>(descriptor);
    struct stat status = {};
    if (fstat(descriptor, &status) != 0 || lseek(descriptor, 0, SEEK_CUR) < 0) return error();
    if (!S_ISREG(status.st_mode)) return file;
    if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) continue;
    // Until the lock was taken, another device may have been writing it.
    if (fstat(descriptor, &status) != 0) return error();
    if (MayBeFromRelatedProcess(status, path)) continue;
    if (ftruncate(descriptor, 0) != 0) return error();
    return file;
  }
}

// Closing alone would leave the lock with a forked child's copy of the descriptor.
OutputFile::~OutputFile() { flock(descriptor_, LOCK_UN); }

absl::Status OutputFile::Append(std::span<const std::byte> bytes, size_t trailer_bytes) {
  if (!status_.ok()) return status_;
  if (const absl::Status status = file_.Write(bytes, size_bytes_); !status.ok()) {
    status_ = Within(status, "cannot write ", file_.name());
  }
  size_bytes_ += bytes.size() - trailer_bytes;
  return status_;
}

}  // namespace halyard::internal
