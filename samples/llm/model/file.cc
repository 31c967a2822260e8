#include "samples/llm/model/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <string>
#include <system_error>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/status/status.h"

namespace halyard::llm {

absl::StatusOr<MappedFile> MappedFile::Open(const std::filesystem::path& file) {
  const std::string failure = "cannot read " + file.filename().string();
  std::error_code error;
  const size_t size = std::filesystem::file_size(file, error);
  if (error) return absl::ErrnoToStatus(error.value(), failure);
  MappedFile result;
  if (size == 0) return result;

  const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, failure);
  absl::Cleanup close_file = [descriptor] { close(descriptor); };
  void* data = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (data == MAP_FAILED) return absl::ErrnoToStatus(errno, failure);
  std::move(close_file).Cancel();
  result.mapping_.reset(data, [size, descriptor](void* mapping) {
    munmap(mapping, size);
    close(descriptor);
  });
  result.descriptor_ = descriptor;
  result.bytes_ = {static_cast<const char*>(data), size};
  return result;
}

bool Exists(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

}  // namespace halyard::llm
