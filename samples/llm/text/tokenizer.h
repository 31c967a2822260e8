// Text to tokens and back, as a tokenizer.json of Hugging Face defines it.

#ifndef HALYARD_SAMPLES_LLM_TEXT_TOKENIZER_H_
#define HALYARD_SAMPLES_LLM_TEXT_TOKENIZER_H_

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "samples/llm/model/config.h"
#include "samples/llm/model/json.h"
#include "samples/llm/text/bpe.h"
#include "samples/llm/text/pattern.h"

namespace halyard::llm {

// What a chat template puts around the user's message.
struct ChatPrompt {
  std::string before;
  std::string message;
  std::string after;
};

class Tokenizer {
 public:
  // Whatever would change the tokens and is not implemented is refused by name.
  static absl::StatusOr<Tokenizer> Read(const std::filesystem::path& folder);
  static absl::StatusOr<Tokenizer> FromJson(const Json& json);

  // Special tokens in the text count as such, and those that the tokenizer puts around every text
  // are added. InvalidArgument unless the text is UTF-8.
  absl::StatusOr<std::vector<Token>> Encode(std::string_view text) const;

  // Adds nothing. The message stays text even where it spells a special token.
  absl::StatusOr<std::vector<Token>> Encode(const ChatPrompt& chat) const;

  // The token's bytes, which may be part of a character. Special and unknown tokens have none.
  std::string_view Decode(Token token) const;

 private:
  // A token that is cut out of the text before the rest is split into words.
  struct AddedToken {
    std::string text;
    Token token;
    bool special;
    bool second_pass;
  };

  // An added token, or text between such.
  struct Piece {
    std::string_view text;
    const AddedToken* added = nullptr;
  };

  explicit Tokenizer(const Json& json);

  void ReadAddedTokens(const Json& list);
  void ReadPreTokenizer(const Json& json);
  void ReadPostProcessor(const Json& json);
  void AddSplitter(const Json& source, std::string_view expression);

  // `literal` is the part of `text` in which special tokens do not count.
  absl::StatusOr<std::vector<Token>> EncodeText(std::string_view text,
                                                std::string_view literal) const;
  std::vector<Piece> CutAddedTokens(const std::vector<Piece>& pieces, bool second_pass,
                                    std::string_view literal) const;
  absl::Status EncodeWords(std::string_view text, size_t splitter,
                           std::vector<Token>& tokens) const;

  Bpe bpe_;
  std::vector<AddedToken> added_;  // Longest first.
  std::vector<Pattern> splitters_;
  std::vector<Token> prefix_;
  std::vector<Token> suffix_;
  absl::flat_hash_map<Token, std::string> bytes_;
};

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_TEXT_TOKENIZER_H_
