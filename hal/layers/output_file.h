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

// The names "run.json", "run.2.json", "run.3.json" and so on, from one of them on.
struct OutputPath {
  std::string name;
  int first_number = 1;
};

// Not thread-safe.
class OutputFile {
 public:
  // Replaces the file of the first name that no open device of any process is writing. Where
  // forks may have chosen the same name, it also passes over files that were written since the
  // program started: in a child, and for a `first_number` above 1.
  static absl::StatusOr<std::unique_ptr<OutputFile>> Create(const OutputPath& path);

  explicit OutputFile(int descriptor) : descriptor_(descriptor), file_(descriptor) {}
  ~OutputFile();

  // Not buffered. The next call overwrites the last `trailer_bytes` of `bytes`. After an error it
  // writes nothing more, and gives that error, with the name.
  absl::Status Append(std::span<const std::byte> bytes, size_t trailer_bytes = 0);

 private:
  const int descriptor_;
  const File file_;
  uint64_t size_bytes_ = 0;
  absl::Status status_;
};

}  // namespace halyard::internal

#endif  // HAL_LAYERS_OUTPUT_FILE_H_
