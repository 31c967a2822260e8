#include "samples/llm/hub/download.h"

#include <curl/curl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace halyard::llm {
namespace {

// A bar on a terminal, and one line in a log. Small files show nothing.
class ProgressBar {
 public:
  explicit ProgressBar(std::string name) : name_(std::move(name)) {}
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() {
    if (terminal_ && shown_percent_ >= 0) std::fputc('\n', stderr);
  }

  static int Update(void* self, curl_off_t total, curl_off_t done, curl_off_t, curl_off_t) {
    if (total >= kMegabyte) static_cast<ProgressBar*>(self)->Show(total, done);
    return 0;
  }

 private:
  static constexpr curl_off_t kMegabyte = 1'000'000;
  static constexpr int kWidth = 25;

  void Show(curl_off_t total, curl_off_t done) {
    const auto percent = static_cast<int>(std::min<curl_off_t>(done * 100 / total, 100));
    if (terminal_ && percent != shown_percent_) {
      absl::FPrintF(stderr, "\r%-24s [%-*s] %3d%% of %d MB", name_, kWidth,
                    std::string(percent * kWidth / 100, '#'), percent, total / kMegabyte);
    } else if (!terminal_ && shown_percent_ < 0) {
      absl::FPrintF(stderr, "Downloading %s (%d MB)\n", name_, total / kMegabyte);
    }
    shown_percent_ = percent;
  }

  std::string name_;
  bool terminal_ = isatty(STDERR_FILENO) != 0;
  int shown_percent_ = -1;
};

void ApplyEnvironment(CURL* curl) {
  // libcurl does not pass the token on when it is redirected to another host.
  const std::string token(absl::StripAsciiWhitespace(EnvironmentVariable("HF_TOKEN")));
  if (!token.empty()) {
    curl_easy_setopt(curl, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    curl_easy_setopt(curl, CURLOPT_XOAUTH2_BEARER, token.c_str());
  }
  for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
    const std::string bundle = EnvironmentVariable(name);
    if (!bundle.empty()) curl_easy_setopt(curl, CURLOPT_CAINFO, bundle.c_str());
  }
  long patience_s = 0;
  if (!absl::SimpleAtoi(EnvironmentVariable("HF_HUB_DOWNLOAD_TIMEOUT"), &patience_s) ||
      patience_s <= 0) {
    patience_s = 30;
  }
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, patience_s);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, patience_s);
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
}

absl::Status Transfer(const std::string& url, const std::string& name, std::FILE* stream) {
  std::array<char, CURL_ERROR_SIZE> reason = {};
  ProgressBar bar(name);
  const std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> handle(curl_easy_init(),
                                                                   curl_easy_cleanup);
  CURL* curl = handle.get();
  if (curl == nullptr) return absl::InternalError("libcurl cannot start");
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "halyard-llm");
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, stream);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
  curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, ProgressBar::Update);
  curl_easy_setopt(curl, CURLOPT_XFERINFODATA, &bar);
  ApplyEnvironment(curl);

  const CURLcode result = curl_easy_perform(curl);
  if (result == CURLE_OK) return absl::OkStatus();
  if (result == CURLE_WRITE_ERROR) return absl::ErrnoToStatus(errno, "cannot save " + name);
  long http_status = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &http_status);
  const std::string message = absl::StrCat(http_status == 0 ? "cannot reach " : "cannot download ",
                                           url, ": ", reason.data());
  if (http_status == 404) return absl::NotFoundError(message);
  if (http_status == 401 || http_status == 403) return absl::PermissionDeniedError(message);
  return absl::UnavailableError(message);
}

}  // namespace

absl::Status Download(const std::string& url, const std::filesystem::path& file) {
  const std::string name = file.filename();
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> stream(std::fopen(file.c_str(), "wbe"),
                                                               std::fclose);
  if (stream == nullptr) return absl::ErrnoToStatus(errno, "cannot create " + file.string());
  absl::Status status = Transfer(url, name, stream.get());
  if (status.ok() && (std::fflush(stream.get()) != 0 || fsync(fileno(stream.get())) != 0)) {
    status = absl::ErrnoToStatus(errno, "cannot save " + name);
  }
  if (!status.ok()) unlink(file.c_str());
  return status;
}

std::string EnvironmentVariable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace halyard::llm
