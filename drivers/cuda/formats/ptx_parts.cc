#include "drivers/cuda/formats/ptx_parts.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "absl/strings/ascii.h"

namespace halyard::cuda {
namespace {

bool IsIdentifier(std::string_view token) {
  return !token.empty() && PtxTokens::IsWordCharacter(token[0]) && !absl::ascii_isdigit(token[0]);
}

bool IsLinkage(std::string_view token) {
  return token == ".visible" || token == ".extern" || token == ".weak" || token == ".common";
}

// Returns true for the string literals and tables of nvcc and clang, which nothing writes.
bool IsCompilersConstant(std::string_view name) {
  return name.starts_with("$str") || name.starts_with("_$_str") || name.starts_with("__const_$_") ||
         name.starts_with("__cudart_");
}

// Returns how `token` changes the depth of brackets.
int DepthChange(std::string_view token) {
  if (token == "(" || token == "{") return 1;
  return token == ")" || token == "}" ? -1 : 0;
}

// Marks all the nodes that `pending` reaches, including those themselves.
std::vector<bool> Reach(size_t count, std::vector<size_t> pending, const auto& edges_of) {
  std::vector<bool> is_reached(count);
  while (!pending.empty()) {
    const size_t node = pending.back();
    pending.pop_back();
    if (is_reached[node]) continue;
    is_reached[node] = true;
    const std::vector<size_t>& edges = edges_of(node);
    pending.insert(pending.end(), edges.begin(), edges.end());
  }
  return is_reached;
}

}  // namespace

PtxParts::PtxParts(std::string_view text)
    : text_(text.substr(0, text.find('\0'))), tokens_(text_), symbols_(kDebugInfo + 1) {
  while (!tokens_.next().empty()) {
    const std::string_view first = Take();
    while (IsLinkage(last_) && !tokens_.next().empty()) Take();
    size_t symbol = kDebugInfo;
    if (last_ == ".entry" || last_ == ".func") {
      symbol = ReadFunction();
    } else if (last_ == ".global" || last_ == ".const" || last_ == ".shared") {
      symbol = ReadVariables(last_, /*is_extern=*/first == ".extern");
    } else if (last_ == ".alias") {
      symbol = ReadAlias();
    } else if (last_ == "," && tokens_.next() == "debug") {  // An option of .target.
      Take();
      has_debug_info_ = true;
    } else if (last_ == ".section") {
      // Line information names only this section, and this section names no code.
      const bool is_kept = tokens_.next() == ".debug_str";
      while (!tokens_.next().empty() && Take() != "}") continue;
      if (is_kept) continue;
    } else {
      continue;
    }
    const std::string_view piece(first.begin(), last_.end());
    pieces_.push_back({piece, symbol, static_cast<size_t>(std::ranges::count(piece, '\n'))});
  }
  SpreadTies();
}

bool PtxParts::StandsAlone(std::string_view kernel) const {
  const auto found = symbol_of_name_.find(kernel);
  return found != symbol_of_name_.end() && !symbols_[found->second].is_tied;
}

std::string PtxParts::Select(std::span<const std::string_view> kernels, Globals globals) const {
  std::vector<size_t> roots;
  for (const std::string_view kernel : kernels) {
    const auto found = symbol_of_name_.find(kernel);
    if (found != symbol_of_name_.end()) roots.push_back(found->second);
  }
  for (size_t i = 0; globals == Globals::kAll && i < symbols_.size(); ++i) {
    if (symbols_[i].is_global) roots.push_back(i);
  }
  const std::vector<bool> is_kept = Reach(symbols_.size(), std::move(roots),
                                          [this](size_t i) -> auto& { return symbols_[i].uses; });
  std::string module;
  std::string_view::iterator rest = text_.begin();
  for (const Piece& piece : pieces_) {
    if (is_kept[piece.symbol]) continue;
    module.append(rest, piece.text.begin()).append(piece.line_ends, '\n');
    rest = piece.text.end();
  }
  return module.append(rest, text_.end());
}

// The caller has checked that there is a next token.
std::string_view PtxParts::Take() { return last_ = tokens_.Take(); }

size_t PtxParts::Declare(std::string_view name) {
  const auto [entry, is_new] = symbol_of_name_.emplace(name, symbols_.size());
  if (is_new) symbols_.emplace_back();
  return entry->second;
}

// PTX declares each name before its use. A local name that hides a symbol only keeps too much.
void PtxParts::NoteUse(size_t user, std::string_view token, bool is_call) {
  if (!IsIdentifier(token)) return;
  const auto found = symbol_of_name_.find(token);
  if (found == symbol_of_name_.end()) return;
  symbols_[user].uses.push_back(found->second);
  if (symbols_[found->second].is_function && !is_call) symbols_[user].is_tied = true;
}

size_t PtxParts::ReadFunction() {
  std::string_view name;
  bool is_in_pragma = false;
  for (int64_t depth = 0; !tokens_.next().empty();) {
    const std::string_view token = Take();
    if (token == "{" || (token == ";" && !is_in_pragma)) break;
    if (token == ".pragma" || token == ";") is_in_pragma = token == ".pragma";
    depth += DepthChange(token);
    if (depth == 0 && name.empty() && IsIdentifier(token)) name = token;
  }
  const size_t function = Declare(name);
  symbols_[function].is_function = true;
  if (last_ == "{") ReadBody(function);
  return function;
}

void PtxParts::ReadBody(size_t function) {
  bool is_call = false;
  for (int64_t depth = 1; depth > 0 && !tokens_.next().empty();) {
    const std::string_view previous = last_;
    const std::string_view token = Take();
    depth += DepthChange(token);
    if (token == "call" || token == ";") is_call = token == "call";
    // In an instruction, such as ld.global, ".global" adjoins the word before it.
    const bool declares_global =
        token == ".global" && (previous.data() + previous.size() != token.data() ||
                               !PtxTokens::IsWordCharacter(previous.back()));
    if (declares_global || token == ".callprototype" || token == ".calltargets") {
      symbols_[function].is_tied = true;
    }
    NoteUse(function, token, is_call);
  }
}

// One declaration may have several names, which are then kept together, under the first.
size_t PtxParts::ReadVariables(std::string_view space, bool is_extern) {
  size_t first = kDebugInfo;
  bool awaits_name = true;
  for (int64_t depth = 0; !tokens_.next().empty() && Take() != ";";) {
    depth += DepthChange(last_);
    if (depth == 0 && last_ == ",") {
      awaits_name = true;
    } else if (depth == 0 && awaits_name && IsIdentifier(last_)) {
      awaits_name = false;
      const size_t variable = Declare(last_);
      if (first == kDebugInfo) first = variable;
      symbols_[variable].uses.push_back(first);
      if (space == ".shared" || IsCompilersConstant(last_)) continue;
      symbols_[variable].is_global |= !is_extern;
      symbols_[first].is_tied = true;
    } else if (first != kDebugInfo) {
      NoteUse(first, last_, /*is_call=*/false);
    }
  }
  return first;
}

size_t PtxParts::ReadAlias() {
  const size_t alias = Declare(tokens_.next());
  while (!tokens_.next().empty() && Take() != ";") NoteUse(alias, last_, /*is_call=*/true);
  return alias;
}

// Ties each symbol that uses a tied one.
void PtxParts::SpreadTies() {
  std::vector<std::vector<size_t>> users(symbols_.size());
  std::vector<size_t> tied;
  for (size_t i = 0; i < symbols_.size(); ++i) {
    for (const size_t used : symbols_[i].uses) users[used].push_back(i);
    if (symbols_[i].is_tied) tied.push_back(i);
  }
  const std::vector<bool> is_tied =
      Reach(symbols_.size(), std::move(tied), [&users](size_t i) -> auto& { return users[i]; });
  for (size_t i = 0; i < symbols_.size(); ++i) symbols_[i].is_tied = is_tied[i];
}

}  // namespace halyard::cuda
