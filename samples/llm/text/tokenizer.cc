#include "samples/llm/text/tokenizer.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "halyard/status_macros.h"
#include "samples/llm/text/utf8.h"

namespace halyard::llm {
namespace {

// GPT-2's words, which the type ByteLevel implies.
constexpr std::string_view kByteLevelWords =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

constexpr size_t kMaxSteps = 64;
constexpr size_t kMaxTemplateTokens = 1024;

// A stage of a tokenizer is absent, one step, or a sequence of steps under `list_key`.
std::vector<Json> Steps(const Json& stage, const std::string& list_key) {
  if (stage.is_null()) return {};
  if (stage["type"].String() != "Sequence") return {stage};
  std::vector<Json> steps = stage[list_key].Items();
  if (steps.size() <= kMaxSteps) return steps;
  stage[list_key].Refuse(absl::StrCat("may have at most ", kMaxSteps, " steps"));
  return {};
}

Token ReadToken(const Json& id) { return static_cast<Token>(id.Integer(0, kMaxDimension)); }

bool Overlap(std::string_view a, std::string_view b) {
  return !b.empty() && a.data() < b.data() + b.size() && b.data() < a.data() + a.size();
}

}  // namespace

absl::StatusOr<Tokenizer> Tokenizer::Read(const std::filesystem::path& folder) {
  HALYARD_ASSIGN_OR_RETURN(const Json json, Json::Read(folder / "tokenizer.json"));
  return FromJson(json);
}

absl::StatusOr<Tokenizer> Tokenizer::FromJson(const Json& json) {
  Tokenizer tokenizer(json);
  HALYARD_RETURN_IF_ERROR(json.status());
  return tokenizer;
}

Tokenizer::Tokenizer(const Json& json) : bpe_(json["model"]) {
  for (const Json& step : Steps(json["normalizer"], "normalizers")) {
    step["type"].Refuse("no normalizer is implemented");
  }
  ReadPreTokenizer(json["pre_tokenizer"]);
  ReadPostProcessor(json["post_processor"]);
  json["decoder"]["type"].Allow({R"("ByteLevel")"});
  for (const auto& [spelling, token] : bpe_.vocabulary()) bytes_[token] = UnspellBytes(spelling);
  ReadAddedTokens(json["added_tokens"]);
}

void Tokenizer::ReadAddedTokens(const Json& list) {
  for (const Json& entry : list.Items()) {
    for (const char* key : {"single_word", "lstrip", "rstrip"}) entry[key].Allow({"false", "null"});
    const AddedToken added = {
        .text = entry["content"].String(),
        .token = ReadToken(entry["id"]),
        .special = entry["special"].Bool(/*if_null=*/false),
        .second_pass = entry["normalized"].Bool(/*if_null=*/false),
    };
    if (added.text.empty()) entry["content"].Refuse("must not be empty");
    bytes_[added.token] = added.special ? "" : UnspellBytes(added.text);
    added_.push_back(added);
  }
  std::ranges::sort(added_, std::greater(), [](const AddedToken& a) { return a.text.size(); });
}

void Tokenizer::ReadPreTokenizer(const Json& json) {
  const std::vector<Json> steps = Steps(json, "pretokenizers");
  if (steps.empty()) json.Refuse("must end with ByteLevel");
  for (const Json& step : steps) {
    if (&step == &steps.back()) {
      step["type"].Allow({R"("ByteLevel")"});
      step["add_prefix_space"].Allow({"false"});
      if (step["use_regex"].Bool(/*if_null=*/true)) AddSplitter(step, kByteLevelWords);
      continue;
    }
    step["type"].Allow({R"("Split")", R"("Digits")"});
    if (step["type"].String() == "Digits") {
      AddSplitter(step, step["individual_digits"].Bool(/*if_null=*/false) ? "\\p{N}" : "\\p{N}+");
    } else {
      step["behavior"].Allow({R"("Isolated")"});
      step["invert"].Allow({"false"});
      const Json expression = step["pattern"]["Regex"];
      AddSplitter(expression, expression.String());
    }
  }
}

void Tokenizer::AddSplitter(const Json& source, std::string_view expression) {
  absl::StatusOr<Pattern> pattern = Pattern::Compile(expression);
  if (!pattern.ok()) return source.Refuse(std::string(pattern.status().message()));
  splitters_.push_back(*std::move(pattern));
}

void Tokenizer::ReadPostProcessor(const Json& json) {
  for (const Json& step : Steps(json, "processors")) {
    // ByteLevel only trims offsets here.
    step["type"].Allow({R"("TemplateProcessing")", R"("ByteLevel")"});
    std::vector<Token>* side = &prefix_;
    for (const Json& item : step["single"].Items()) {
      if (!item["Sequence"].is_null()) {
        side = &suffix_;
        continue;
      }
      const std::string name = item["SpecialToken"]["id"].String();
      for (const Json& id : step["special_tokens"][name]["ids"].Items()) {
        side->push_back(ReadToken(id));
      }
      if (side->size() > kMaxTemplateTokens) {
        return step["single"].Refuse(
            absl::StrCat("may add at most ", kMaxTemplateTokens, " tokens on a side"));
      }
    }
  }
}

absl::StatusOr<std::vector<Token>> Tokenizer::Encode(std::string_view text) const {
  HALYARD_ASSIGN_OR_RETURN(std::vector<Token> tokens, EncodeText(text, /*literal=*/{}));
  tokens.insert(tokens.begin(), prefix_.begin(), prefix_.end());
  tokens.insert(tokens.end(), suffix_.begin(), suffix_.end());
  return tokens;
}

absl::StatusOr<std::vector<Token>> Tokenizer::Encode(const ChatPrompt& chat) const {
  // As one text, because a word may run from the template into the message.
  const std::string text = chat.before + chat.message + chat.after;
  return EncodeText(text, std::string_view(text).substr(chat.before.size(), chat.message.size()));
}

absl::StatusOr<std::vector<Token>> Tokenizer::EncodeText(std::string_view text,
                                                         std::string_view literal) const {
  if (ToValidUtf8(text) != text) return absl::InvalidArgumentError("the prompt is not UTF-8");
  HALYARD_RETURN_IF_ERROR(CheckCharactersAreKnown(text));
  std::vector<Piece> pieces = {{text}};
  for (const bool second_pass : {false, true}) {
    pieces = CutAddedTokens(pieces, second_pass, literal);
  }
  std::vector<Token> tokens;
  for (const Piece& piece : pieces) {
    if (piece.added != nullptr) {
      tokens.push_back(piece.added->token);
    } else {
      HALYARD_RETURN_IF_ERROR(EncodeWords(piece.text, /*splitter=*/0, tokens));
    }
  }
  return tokens;
}

std::vector<Tokenizer::Piece> Tokenizer::CutAddedTokens(const std::vector<Piece>& pieces,
                                                        bool second_pass,
                                                        std::string_view literal) const {
  std::vector<Piece> result;
  for (Piece rest : pieces) {
    for (size_t start = 0; rest.added == nullptr && start < rest.text.size();) {
      const auto found = std::ranges::find_if(added_, [&](const AddedToken& added) {
        const std::string_view here = rest.text.substr(start, added.text.size());
        return added.second_pass == second_pass && here == added.text &&
               !(added.special && Overlap(here, literal));
      });
      if (found == added_.end()) {
        ++start;
        continue;
      }
      result.push_back({rest.text.substr(0, start)});
      result.push_back({found->text, &*found});
      rest.text.remove_prefix(std::exchange(start, 0) + found->text.size());
    }
    result.push_back(rest);
  }
  return result;
}

absl::Status Tokenizer::EncodeWords(std::string_view text, size_t splitter,
                                    std::vector<Token>& tokens) const {
  if (splitter == splitters_.size()) {
    bpe_.Encode(text, tokens);
    return absl::OkStatus();
  }
  HALYARD_ASSIGN_OR_RETURN(const auto words, splitters_[splitter].Split(text));
  for (const std::string_view word : words) {
    HALYARD_RETURN_IF_ERROR(EncodeWords(word, splitter + 1, tokens));
  }
  return absl::OkStatus();
}

std::string_view Tokenizer::Decode(Token token) const {
  const auto found = bytes_.find(token);
  return found == bytes_.end() ? std::string_view() : found->second;
}

}  // namespace halyard::llm
