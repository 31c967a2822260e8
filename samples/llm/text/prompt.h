// Taking the prompt from standard input.

#ifndef HALYARD_SAMPLES_LLM_TEXT_PROMPT_H_
#define HALYARD_SAMPLES_LLM_TEXT_PROMPT_H_

#include <optional>
#include <string>

#include "absl/status/statusor.h"

namespace halyard::llm {

// Reads standard input to its end, as UTF-8 or, after a byte order mark, UTF-16. Gives UTF-8 with
// "\n" between lines and without the last line's end. Gives nothing if the input is closed, an
// empty pipe, a terminal or another device. Call it before any file is opened, since that would
// take the descriptor of a closed input.
absl::StatusOr<std::optional<std::string>> ReadPipedPrompt();

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TEXT_PROMPT_H_
