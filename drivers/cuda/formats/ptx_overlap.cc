#include "drivers/cuda/formats/ptx_overlap.h"

#include <charconv>
#include <utility>

#include "absl/strings/str_replace.h"
#include "drivers/cuda/formats/ptx_tokens.h"

namespace halyard::cuda {
namespace {

constexpr char kAwaitMark[] = "// halyard: await earlier work";

// Reads the digits that follow `prefix` in `token`.
int NumberAfter(std::string_view prefix, std::string_view token) {
  int number = 0;
  if (token.starts_with(prefix))
    std::from_chars(token.begin() + prefix.size(), token.end(), number);
  return number;
}

}  // namespace

bool HasAwaitingCalls(std::string_view text) {
  return text.find(kAwaitMark) != std::string_view::npos;
}

std::set<std::string_view> KernelsThatAwait(std::string_view text) {
  constexpr std::string_view kRecord = "// halyard: awaits on every path: ";
  std::set<std::string_view> names;
  for (size_t at = 0; (at = text.find(kRecord)) != std::string_view::npos;) {
    text.remove_prefix(at + kRecord.size());
    names.insert(text.substr(0, text.find_first_of(" \r\n")));
  }
  return names;
}

bool EnableAwaiting(std::string& text) {
  constexpr std::pair kFirstVersion = {7, 8};
  constexpr int kFirstTarget = 90;
  constexpr int kOldestToRaise = 80;  // Older code may use instructions that later targets dropped.
  PtxTokens tokens(text);
  tokens.TakeIf(".version");
  const std::pair version = {NumberAfter("", tokens.Take()), NumberAfter(".", tokens.Take())};
  tokens.TakeIf(".target");
  const std::string_view name = tokens.next();
  const int target = NumberAfter("sm_", name);
  if (version < kFirstVersion || target < kOldestToRaise) return false;
  if (target < kFirstTarget) text.replace(name.data() - text.data(), name.size(), "sm_90");
  // The next kernel may start once this one is past its wait. ptxas may move a non-coherent load
  // above the wait, so there must be none.
  absl::StrReplaceAll({{kAwaitMark, "griddepcontrol.wait; griddepcontrol.launch_dependents;"},
                       {"ld.global.nc", "ld.global"}},
                      &text);
  return true;
}

}  // namespace halyard::cuda
