#include "hal/src/layers/output_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "hal/src/base/errors.h"

namespace halyard::internal {

std::string OutputFile::Numbered(const std::string& path, int number) {
  std::filesystem::path name = path;
  if (std::error_code error; number == 1 || std::filesystem::is_other(name, error)) return path;
  return name.replace_extension(absl::StrCat(number, name.extension().native()));
}

absl::StatusOr<std::unique_ptr<OutputFile>> OutputFile::Create(const std::string& path) {
  if (path.find('\0') != std::string::npos) return Invalid("cannot write ", Quoted(path));
  for (int number = 1;; ++number) {
    const std::string name = Numbered(path, number);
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
    if (ftruncate(descriptor, 0) != 0) return error();
    return file;
  }
}

absl::Status OutputFile::Append(std::span<const std::byte> bytes) {
  if (!status_.ok()) return status_;
  if (const absl::Status status = file_.Write(bytes, size_bytes_); !status.ok()) {
    status_ = Within(status, "cannot write ", file_.name());
  }
  size_bytes_ += bytes.size();
  return status_;
}

}  // namespace halyard::internal
