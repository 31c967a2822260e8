// The file that a layer writes.

#ifndef HAL_LAYERS_OUTPUT_FILE_H_
#define HAL_LAYERS_OUTPUT_FILE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "hal/core/queue/file.h"

namespace halyard::internal {

// The sequence of names "run.json", "run.2.json", "run.3.json" and so on, from `first_number` on.
struct OutputPath {
  std::string name;
  int first_number = 1;
};

// Not thread-safe.
class OutputFile {
 public:
  // Creates or truncates the first file of `path` that no open device of any process is writing. In
  // a forked child, or if `first_number` is above 1, a related process may have chosen the same
  // name, so files written since the program started are skipped too.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const OutputPath& path);

  explicit OutputFile(int descriptor) : descriptor_(descriptor), file_(descriptor) {}
  ~OutputFile();

  // Writes `bytes` without buffering. The next call overwrites their last `trailer_bytes`. After an
  // error, every call writes nothing and returns that error, which names the file.
  absl::Status Append(std::span<const std::byte> bytes, size_t trailer_bytes = 0);

 private:
  const int descriptor_;
  const File file_;
  uint64_t size_bytes_ = 0;
  absl::Status status_;
};

}  // namespace halyard::internal

#endif  // HAL_LAYERS_OUTPUT_FILE_H_
