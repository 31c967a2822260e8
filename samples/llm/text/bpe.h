// Byte-level byte-pair encoding of single words.

#ifndef HALYARD_SAMPLES_LLM_TEXT_BPE_H_
#define HALYARD_SAMPLES_LLM_TEXT_BPE_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "samples/llm/model/config.h"
#include "samples/llm/model/json.h"

namespace halyard::llm {

// A vocabulary spells each byte as one printable character, such as "Ġ" for a space.
std::string SpellBytes(std::string_view bytes);
// The reverse. Text with any other character stands for itself.
std::string UnspellBytes(std::string_view spelling);

class Bpe {
 public:
  // Reads the `model` of a tokenizer.json, whose status keeps any error.
  explicit Bpe(const Json& model);

  // Appends the word's tokens. Like Hugging Face, it leaves out a byte that has no token.
  void Encode(std::string_view word, std::vector<Token>& tokens) const;

  // From spellings to tokens.
  const absl::flat_hash_map<std::string, Token>& vocabulary() const { return vocabulary_; }

 private:
  struct Merge {
    size_t rank;
    Token result;
  };

  void AddMerge(const Json& merge, size_t rank);
  std::vector<Token> MergeAll(std::vector<Token> symbols) const;

  absl::flat_hash_map<std::string, Token> vocabulary_;
  absl::flat_hash_map<std::pair<Token, Token>, Merge> merges_;
  bool prefer_whole_words_;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TEXT_BPE_H_
