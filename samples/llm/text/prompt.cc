#include "samples/llm/text/prompt.h"

#include <iconv.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "halyard/status_macros.h"

namespace halyard::llm {
namespace {

// More than any model's context holds. It ends the reading of an endless input.
constexpr size_t kMaxPromptBytes = 16 << 20;

absl::StatusOr<std::string> ReadStandardInput() {
  constexpr int kQuietMilliseconds = 1000;
  pollfd input = {.fd = STDIN_FILENO, .events = POLLIN, .revents = 0};
  if (poll(&input, 1, kQuietMilliseconds) == 0) {
    std::fputs("Waiting for the prompt on standard input; --prompt gives one instead\n", stderr);
  }
  std::string bytes;
  std::array<char, 1 << 16> chunk;
  while (bytes.size() <= kMaxPromptBytes) {
    const ssize_t count = read(STDIN_FILENO, chunk.data(), chunk.size());
    if (count == 0) return bytes;
    if (count > 0) {
      bytes.append(chunk.data(), count);
    } else if (errno == EAGAIN) {
      poll(&input, 1, /*timeout=*/-1);  // The parent left the descriptor non-blocking.
    } else {
      return absl::ErrnoToStatus(errno, "cannot read the prompt from standard input");
    }
  }
  return absl::OutOfRangeError(absl::StrCat("the prompt on standard input is over the limit of ",
                                            kMaxPromptBytes, " bytes"));
}

absl::StatusOr<std::string> DecodePrompt(std::string bytes) {
  const bool wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
  iconv_t converter = iconv_open("UTF-8", wide ? "UTF-16" : "UTF-8");
  if (reinterpret_cast<intptr_t>(converter) == -1) return absl::ErrnoToStatus(errno, "iconv");
  std::string text(2 * bytes.size(), '\0');
  char* from = bytes.data();
  char* to = text.data();
  size_t unread = bytes.size();
  size_t room = text.size();
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  text.resize(text.size() - room);
  if (unread == 0 && !absl::StrContains(text, '\0')) return text;
  return absl::InvalidArgumentError(
      "the prompt on standard input is neither UTF-8 text nor UTF-16 with a byte order mark");
}

}  // namespace

absl::StatusOr<std::optional<std::string>> ReadPipedPrompt() {
  struct stat input = {};
  if (fstat(STDIN_FILENO, &input) != 0 || S_ISCHR(input.st_mode)) return std::nullopt;
  HALYARD_ASSIGN_OR_RETURN(std::string bytes, ReadStandardInput());
  if (bytes.empty() && !S_ISREG(input.st_mode)) {
    // Job runners give their commands an empty pipe, so that is no error.
    std::fputs("Standard input is empty, so the default prompt is used\n", stderr);
    return std::nullopt;
  }
  HALYARD_ASSIGN_OR_RETURN(std::string text, DecodePrompt(std::move(bytes)));
  text = absl::StrReplaceAll(absl::StripPrefix(text, "\uFEFF"), {{"\r\n", "\n"}, {"\r", "\n"}});
  if (absl::StripAsciiWhitespace(text).empty()) {
    return absl::InvalidArgumentError("the prompt on standard input is blank");
  }
  if (text.ends_with('\n')) text.pop_back();
  return text;
}

}  // namespace halyard::llm
