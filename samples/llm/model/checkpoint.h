// The tensors of a model, in safetensors files.

#ifndef HALYARD_SAMPLES_LLM_MODEL_CHECKPOINT_H_
#define HALYARD_SAMPLES_LLM_MODEL_CHECKPOINT_H_

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "samples/llm/model/file.h"

namespace halyard::llm {

inline constexpr char kWeightsFile[] = "model.safetensors";
inline constexpr char kShardIndexFile[] = "model.safetensors.index.json";

enum class ElementType : uint8_t { kBfloat16, kFloat16, kFloat32 };

constexpr uint64_t SizeOf(ElementType type) { return type == ElementType::kFloat32 ? 4 : 2; }

// Where a tensor's numbers are to be read from.
struct Tensor {
  std::string name = {};
  ElementType type = ElementType::kFloat32;
  std::vector<uint64_t> shape = {};
  int file_descriptor = -1;  // Open while the checkpoint lives.
  uint64_t file_offset_bytes = 0;
  uint64_t size_bytes = 0;
};

class Checkpoint {
 public:
  // Opens the folder's one file of weights, or else its shards, and checks every header.
  static absl::StatusOr<Checkpoint> Open(const std::filesystem::path& folder);

  // An error unless the tensor is there with this shape.
  absl::StatusOr<Tensor> Find(const std::string& name, const std::vector<uint64_t>& shape) const;

  bool AllMatricesAre(ElementType type) const;

 private:
  absl::Status AddFile(const std::filesystem::path& file);

  std::vector<MappedFile> files_;
  std::map<std::string, Tensor> tensors_;
};

// The files that the folder's `kShardIndexFile` names.
absl::StatusOr<std::vector<std::string>> ReadShardNames(const std::filesystem::path& folder);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_MODEL_CHECKPOINT_H_
