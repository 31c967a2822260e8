#include "hal/plan/names.h"

#include <atomic>
#include <boost/nowide/utf/utf.hpp>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"

namespace halyard::internal::plan {
namespace {

namespace utf = boost::nowide::utf;

constinit std::atomic<uint32_t> last_planner = 0;

bool IsPrintable(utf::code_point c) {
  const bool invalid = c == utf::illegal || c == utf::incomplete || c == 0xfffe || c == 0xffff;
  const bool control = c < 0x20 || (c >= 0x7f && c < 0xa0);
  // These separate lines, or override the direction of the text that follows.
  const bool rearranges = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
  return !invalid && !control && !rearranges;
}

}  // namespace

Names::Names() : planner_(++last_planner) {}

void Names::Add(std::string_view name) {
  text_ += name;
  starts_.push_back(text_.size());
}

PlanValue Names::Handle(uint32_t index) const {
  PlanValue value;
  value.planner_ = planner_;
  value.index_ = index;
  return value;
}

std::optional<uint32_t> Names::Index(PlanValue value) const {
  if (value.planner_ != planner_ || value.index_ >= starts_.size() - 1) return std::nullopt;
  return value.index_;
}

std::string Names::Quote(uint32_t index, size_t longest) const {
  const std::string name = Escaped((*this)[index], longest);
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\\\""}}), "\"");
}

std::string Escaped(std::string_view name, size_t longest) {
  std::string text;
  size_t characters = 0;
  size_t cut = 0;  // The longest prefix of `text` after which the ellipsis still fits.
  for (auto next = name.begin(); next != name.end();) {
    const auto start = next;
    const utf::code_point c = utf::utf_traits<char>::decode(next, name.end());
    if (!IsPrintable(c)) {
      absl::StrAppendFormat(&text, "\\x%02x", static_cast<uint8_t>(*start));
      next = start + 1;
      characters += 4;
    } else if (c == '\\') {
      text += "\\\\";
      characters += 2;
    } else {
      text.append(start, next);
      characters += 1;
    }
    if (characters > longest) return text.substr(0, cut) + "\xe2\x80\xa6";
    if (characters < longest) cut = text.size();
  }
  return text;
}

}  // namespace halyard::internal::plan
