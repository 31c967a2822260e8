#include "samples/llm/text/bpe.h"

#include <array>
#include <cstdint>
#include <functional>
#include <limits>
#include <queue>

#include "absl/strings/str_split.h"

namespace halyard::llm {
namespace {

// The printable bytes of Latin-1 stand for themselves, and the others for U+0100 onwards.
constexpr std::array<int, 256> kCodePoints = [] {
  std::array<int, 256> code_points = {};
  int next = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    code_points[byte] = printable ? byte : next++;
  }
  return code_points;
}();

// For each code point of up to two bytes, the byte that it stands for, or -1.
constexpr std::array<int, 0x800> kBytes = [] {
  std::array<int, 0x800> bytes = {};
  bytes.fill(-1);
  for (int byte = 0; byte < 256; ++byte) bytes[kCodePoints[byte]] = byte;
  return bytes;
}();

}  // namespace

std::string SpellBytes(std::string_view bytes) {
  std::string spelling;
  for (const char byte : bytes) {
    const int code_point = kCodePoints[static_cast<uint8_t>(byte)];
    if (code_point < 0x80) {
      spelling += byte;
    } else {
      spelling += static_cast<char>(0xC0 | code_point >> 6);
      spelling += static_cast<char>(0x80 | (code_point & 0x3F));
    }
  }
  return spelling;
}

std::string UnspellBytes(std::string_view spelling) {
  std::string bytes;
  for (size_t i = 0; i < spelling.size(); ++i) {
    int code_point = static_cast<uint8_t>(spelling[i]);
    if (code_point >= 0xE0) return std::string(spelling);
    if (code_point >= 0x80) code_point = (code_point & 0x1F) << 6 | (spelling[++i] & 0x3F);
    if (kBytes[code_point] < 0) return std::string(spelling);
    bytes += static_cast<char>(kBytes[code_point]);
  }
  return bytes;
}

Bpe::Bpe(const Json& model) : prefer_whole_words_(model["ignore_merges"].Bool(/*if_null=*/false)) {
  model["type"].Allow({R"("BPE")", "null"});
  if (model["byte_fallback"].Bool(/*if_null=*/false)) {
    model["byte_fallback"].Refuse("only byte-level BPE is implemented, not SentencePiece's");
  }
  model["dropout"].Allow({"null", "0.0"});
  model["unk_token"].Allow({"null"});
  model["continuing_subword_prefix"].Allow({"null", R"("")"});
  model["end_of_word_suffix"].Allow({"null", R"("")"});

  for (const auto& [spelling, id] : model["vocab"].Members()) {
    vocabulary_[spelling] = static_cast<Token>(id.Integer(0, kMaxDimension));
  }
  if (vocabulary_.empty()) model["vocab"].Refuse("must have tokens");
  size_t rank = 0;
  for (const Json& merge : model["merges"].Items()) AddMerge(merge, rank++);
}

void Bpe::AddMerge(const Json& merge, size_t rank) {
  // Older files have "a b", and newer ones ["a", "b"].
  std::vector<std::string> parts;
  if (merge.is_string()) {
    parts = absl::StrSplit(merge.String(), ' ');
  } else {
    for (const Json& part : merge.Items()) parts.push_back(part.String());
  }
  if (parts.size() != 2) return merge.Refuse("must be two tokens");
  const auto left = vocabulary_.find(parts[0]);
  const auto right = vocabulary_.find(parts[1]);
  const auto joined = vocabulary_.find(parts[0] + parts[1]);
  if (const auto end = vocabulary_.end(); left == end || right == end || joined == end) {
    return merge.Refuse("both parts and their join must be in the vocabulary");
  }
  merges_[{left->second, right->second}] = {rank, joined->second};
}

void Bpe::Encode(std::string_view word, std::vector<Token>& tokens) const {
  if (prefer_whole_words_) {
    const auto whole = vocabulary_.find(SpellBytes(word));
    if (whole != vocabulary_.end()) return tokens.push_back(whole->second);
  }
  std::vector<Token> symbols;
  for (size_t i = 0; i < word.size(); ++i) {
    const auto byte = vocabulary_.find(SpellBytes(word.substr(i, 1)));
    if (byte != vocabulary_.end()) symbols.push_back(byte->second);
  }
  for (const Token token : MergeAll(std::move(symbols))) tokens.push_back(token);
}

// Applies the merge of the lowest rank, leftmost first, until none is left. A heap over a linked
// list keeps a long word from taking quadratic time.
std::vector<Token> Bpe::MergeAll(std::vector<Token> symbols) const {
  constexpr Token kAbsorbed = std::numeric_limits<Token>::max();
  const size_t count = symbols.size();
  std::vector<size_t> previous(count);
  std::vector<size_t> next(count);
  for (size_t i = 0; i < count; ++i) {
    previous[i] = i == 0 ? count : i - 1;
    next[i] = i + 1;
  }
  const auto merge_at = [&](size_t left) -> const Merge* {
    if (left == count || next[left] == count) return nullptr;
    const auto found = merges_.find({symbols[left], symbols[next[left]]});
    return found == merges_.end() ? nullptr : &found->second;
  };

  using Candidate = std::pair<size_t, size_t>;  // The rank, and the place of the left symbol.
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
  const auto offer = [&](size_t left) {
    if (const Merge* merge = merge_at(left)) candidates.emplace(merge->rank, left);
  };
  for (size_t i = 0; i < count; ++i) offer(i);
  while (!candidates.empty()) {
    const auto [rank, left] = candidates.top();
    candidates.pop();
    const Merge* merge = merge_at(left);
    if (merge == nullptr || merge->rank != rank) continue;  // Another merge took a symbol.
    symbols[left] = merge->result;
    symbols[next[left]] = kAbsorbed;
    next[left] = next[next[left]];
    if (next[left] != count) previous[next[left]] = left;
    offer(previous[left]);
    offer(left);
  }
  std::erase(symbols, kAbsorbed);
  return symbols;
}

}  // namespace halyard::llm
