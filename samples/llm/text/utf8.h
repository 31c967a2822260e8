// Making text of a model's bytes, which need not be valid UTF-8.

#ifndef HALYARD_SAMPLES_LLM_TEXT_UTF8_H_
#define HALYARD_SAMPLES_LLM_TEXT_UTF8_H_

#include <string>
#include <string_view>

namespace halyard::llm {

// With U+FFFD in place of each ill-formed sequence.
std::string ToValidUtf8(std::string_view bytes);

// The same for bytes that come in pieces. No result ends inside a character.
class Utf8Stream {
 public:
  std::string Append(std::string_view bytes);
  // What is still held back.
  std::string Finish();

 private:
  std::string held_;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TEXT_UTF8_H_
