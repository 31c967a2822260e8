// Downloading one file.

#ifndef HALYARD_SAMPLES_LLM_HUB_DOWNLOAD_H_
#define HALYARD_SAMPLES_LLM_HUB_DOWNLOAD_H_

#include <filesystem>
#include <string>

#include "absl/status/status.h"

namespace halyard::llm {

// Writes `url` to `file` and flushes it to the disk, with progress on standard error. A failure
// leaves no file. NotFound for HTTP status 404, and PermissionDenied for 401 and 403.
//
// It reads HF_TOKEN, HF_HUB_DOWNLOAD_TIMEOUT, and CURL_CA_BUNDLE or SSL_CERT_FILE; libcurl reads
// the proxy variables.
absl::Status Download(const std::string& url, const std::filesystem::path& file);

// Empty if it is not set.
std::string EnvironmentVariable(const char* name);

}  // namespace halyard::llm

#endif  // HALYARD_SAMPLES_LLM_HUB_DOWNLOAD_H_
