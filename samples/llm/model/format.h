// Recognizing models that are saved for other engines, so that they are refused by name.

#ifndef HALYARD_SAMPLES_LLM_MODEL_FORMAT_H_
#define HALYARD_SAMPLES_LLM_MODEL_FORMAT_H_

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"

namespace halyard::llm {

// Unimplemented, saying that `subject` is in `format` and what is supported instead.
absl::Status UnsupportedFormat(std::string_view subject, std::string_view format);

// Takes the relative paths of a model's files. Gives Unimplemented if the weights or the tokenizer
// are there only in an unsupported format, and otherwise OK, even if files are missing.
absl::Status CheckFormatOfNames(const std::vector<std::string>& files);

// The same for one file, or for the files of a folder and of the folders directly inside it.
absl::Status CheckFormatAt(const std::filesystem::path& path);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_MODEL_FORMAT_H_
