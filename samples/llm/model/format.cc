#include "samples/llm/model/format.h"

#include <fnmatch.h>

#include <algorithm>
#include <system_error>

#include "absl/strings/str_format.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/file.h"

namespace halyard::llm {
namespace {

struct WeightFormat {
  const char* file_pattern;
  const char* name;
};

// The first match counts, so a pattern stands before the wider ones that include it.
constexpr WeightFormat kOtherFormats[] = {
    {"*.gguf", "GGUF"},
    {"*.llamafile", "GGUF"},
    {"*.ggml", "GGML"},
    {"*ggml*.bin", "GGML"},
    {"*adapter_model.*", "LoRA adapter"},
    {"*openvino_model.*", "OpenVINO"},
    {"*pytorch_model*.bin", "PyTorch"},
    {"*.pth", "PyTorch"},
    {"*.pt", "PyTorch"},
    {"*.ckpt", "PyTorch"},
    {"*.pte", "ExecuTorch"},
    {"*.onnx", "ONNX"},
    {"*.h5", "TensorFlow"},
    {"*.keras", "Keras"},
    {"*.tflite", "LiteRT"},
    {"*.litertlm", "LiteRT"},
    {"*.msgpack", "Flax"},
    {"*.npz", "NumPy"},
    {"*.mlmodel", "Core ML"},
    {"*.mlpackage", "Core ML"},
    {"*.engine", "TensorRT"},
    {"*.nemo", "NeMo"},
};

}  // namespace

absl::Status UnsupportedFormat(std::string_view subject, std::string_view format) {
  return absl::UnimplementedError(absl::StrFormat(
      "%s is in the %s format, which is unsupported; use a model that has config.json, "
      "tokenizer.json and %s or its shards",
      subject, format, kWeightsFile));
}

absl::Status CheckFormatOfNames(const std::vector<std::string>& files) {
  const auto has = [&files](const char* name) { return std::ranges::count(files, name) != 0; };
  if (!has(kWeightsFile) && !has(kShardIndexFile)) {
    for (const WeightFormat& format : kOtherFormats) {
      const auto file = std::ranges::find_if(files, [&format](const std::string& name) {
        return fnmatch(format.file_pattern, name.c_str(), FNM_CASEFOLD) == 0;
      });
      if (file != files.end()) return UnsupportedFormat(*file, format.name);
    }
  }
  if (has("tokenizer.model") && !has("tokenizer.json")) {
    return UnsupportedFormat("tokenizer.model", "SentencePiece or tiktoken");
  }
  return absl::OkStatus();
}

absl::Status CheckFormatAt(const std::filesystem::path& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (!fs::is_directory(path, error)) {
    // Ollama and others keep GGUF files under names without an extension.
    const absl::StatusOr<MappedFile> file = MappedFile::Open(path);
    if (file.ok() && file->bytes().starts_with("GGUF")) return UnsupportedFormat("it", "GGUF");
    return CheckFormatOfNames({path.filename()});
  }
  std::vector<std::string> files;
  fs::recursive_directory_iterator file(path, fs::directory_options::skip_permission_denied, error);
  for (; !error && file != fs::end(file); file.increment(error)) {
    if (file.depth() > 0) file.disable_recursion_pending();
    files.push_back(file->path().lexically_relative(path));
  }
  std::ranges::sort(files);
  return CheckFormatOfNames(files);
}

}  // namespace halyard::llm
