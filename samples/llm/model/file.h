// Read-only files in memory.

#ifndef HALYARD_SAMPLES_LLM_MODEL_FILE_H_
#define HALYARD_SAMPLES_LLM_MODEL_FILE_H_

#include <filesystem>
#include <memory>
#include <string_view>

#include "absl/status/statusor.h"

namespace halyard::llm {

// Copies share the mapping and the descriptor.
class MappedFile {
 public:
  static absl::StatusOr<MappedFile> Open(const std::filesystem::path& file);

  std::string_view bytes() const { return bytes_; }
  // Open for reading, unless the file is empty.
  int descriptor() const { return descriptor_; }

 private:
  std::shared_ptr<void> mapping_;
  std::string_view bytes_;
  int descriptor_ = -1;
};

// False also when it cannot be told.
bool Exists(const std::filesystem::path& path);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_MODEL_FILE_H_
