// The regular expressions of tokenizers.

#ifndef HALYARD_SAMPLES_LLM_TEXT_PATTERN_H_
#define HALYARD_SAMPLES_LLM_TEXT_PATTERN_H_

#include <memory>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

struct pcre2_real_code_8;

namespace halyard::llm {

class Pattern {
 public:
  static absl::StatusOr<Pattern> Compile(std::string_view expression);

  // Cuts valid UTF-8 into the matches and the text between them, none of them empty.
  absl::StatusOr<std::vector<std::string_view>> Split(std::string_view text) const;

 private:
  Pattern() = default;

  std::shared_ptr<pcre2_real_code_8> code_;
};

// Refuses valid UTF-8 with a character that is newer than PCRE2's tables. A pattern cannot tell
// whether that is a letter or a digit, and so might cut words elsewhere than the model expects.
absl::Status CheckCharactersAreKnown(std::string_view text);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TEXT_PATTERN_H_
