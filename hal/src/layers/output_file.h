// The file that a layer writes.

#ifndef HAL_SRC_LAYERS_OUTPUT_FILE_H_
#define HAL_SRC_LAYERS_OUTPUT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/src/queue/file.h"

namespace halyard::internal {

// Not thread-safe.
class OutputFile {
 public:
  // Replaces the file at `path`. If an open device of any process is writing that one, it takes
  // the first free name of "run.2.json", "run.3.json" and so on instead of "run.json".
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const std::string& path);

  // As above. The first is `path` itself, and so is any for a device such as /dev/null.
  static std::string Numbered(const std::string& path, int number);

  explicit OutputFile(int descriptor) : file_(descriptor) {}

  // Not buffered. After an error it writes nothing more, and gives that error, with the name.
  absl::Status Append(std::span<const std::byte> bytes);

 private:
  const File file_;
  uint64_t size_bytes_ = 0;
  absl::Status status_;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_LAYERS_OUTPUT_FILE_H_
