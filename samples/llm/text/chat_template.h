// Wrapping a message as the model was trained to see it. Templates are programs in Jinja; this
// recognizes common ones instead of running them.

#ifndef HALYARD_SAMPLES_LLM_TEXT_CHAT_TEMPLATE_H_
#define HALYARD_SAMPLES_LLM_TEXT_CHAT_TEMPLATE_H_

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "samples/llm/text/tokenizer.h"

namespace halyard::llm {

// The source in chat_template.jinja, or else in tokenizer_config.json. NotFound if there is none.
absl::StatusOr<std::string> ReadChatTemplate(const std::filesystem::path& folder);

// One message from the user, and the start of the answer. Some templates state the date of `now`.
// Unimplemented for a template other than ChatML and that of Llama 3.1 to 3.3.
absl::StatusOr<ChatPrompt> ApplyChatTemplate(std::string_view source, const std::string& message,
                                             absl::Time now);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TEXT_CHAT_TEMPLATE_H_
