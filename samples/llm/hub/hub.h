// Finding a model by its folder or by its name on the Hugging Face hub.

#ifndef HALYARD_SAMPLES_LLM_HUB_HUB_H_
#define HALYARD_SAMPLES_LLM_HUB_HUB_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"

namespace halyard::llm {

// Gives `model` if it is a folder. Otherwise it is OWNER/NAME, which is downloaded from HF_ENDPOINT
// into the user's cache unless it is there. The cache only ever shows a whole, checked model.
// A model in another engine's format is refused with the name of that format.
absl::StatusOr<std::filesystem::path> FindModel(const std::string& model);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_HUB_HUB_H_
