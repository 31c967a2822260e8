#include "samples/llm/hub/hub.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "halyard/status_macros.h"
#include "samples/llm/hub/download.h"
#include "samples/llm/model/checkpoint.h"
#include "samples/llm/model/config.h"
#include "samples/llm/model/file.h"
#include "samples/llm/model/format.h"
#include "samples/llm/model/json.h"
#include "samples/llm/text/tokenizer.h"

namespace halyard::llm {
namespace {

namespace fs = std::filesystem;

// The hub forbids "--" too, so it can stand for the slash in the name of a folder.
bool IsHubName(const std::string& name) {
  const auto is_part = [](const std::string& part) {
    const auto allowed = [](char c) {
      return absl::ascii_isalnum(c) || absl::StrContains("._-", c);
    };
    return !part.empty() && part[0] != '.' && !absl::StrContains(part, "--") &&
           std::ranges::all_of(part, allowed);
  };
  const std::vector<std::string> parts = absl::StrSplit(name, '/');
  return parts.size() == 2 && std::ranges::all_of(parts, is_part);
}

absl::StatusOr<fs::path> CacheFolder() {
  // The XDG specification has a relative path ignored.
  const fs::path cache = EnvironmentVariable("XDG_CACHE_HOME");
  if (cache.is_absolute()) return cache / "halyard/models";
  const fs::path home = EnvironmentVariable("HOME");
  if (home.is_absolute()) return home / ".cache/halyard/models";
  return absl::FailedPreconditionError("set HOME or XDG_CACHE_HOME to have a cache to download to");
}

std::string Endpoint() {
  const std::string endpoint = EnvironmentVariable("HF_ENDPOINT");
  return std::string(endpoint.empty() ? "https://huggingface.co"
                                      : absl::StripSuffix(endpoint, "/"));
}

// Asks the hub which files a repository has. Gives none if it does not say, as a mirror may not.
std::vector<std::string> ListRepository(const std::string& name, const fs::path& scratch) {
  const fs::path file = scratch / "listing.json";
  if (!Download(Endpoint() + "/api/models/" + name, file).ok()) return {};
  const absl::StatusOr<Json> listing = Json::Read(file);
  if (!listing.ok()) return {};
  std::vector<std::string> files;
  for (const Json& entry : (*listing)["siblings"].Items()) {
    files.push_back(entry["rfilename"].String());
  }
  return files;
}

absl::Status DownloadFiles(const std::string& name, const fs::path& folder) {
  const auto download = [&](const std::string& file) {
    return Download(absl::StrCat(Endpoint(), "/", name, "/resolve/main/", file), folder / file);
  };

  absl::Status status = download("config.json");
  if (absl::IsNotFound(status) || absl::IsPermissionDenied(status)) {
    return {status.code(), absl::StrCat("no such folder or public model (a gated or private one "
                                        "needs HF_TOKEN): ",
                                        status.message())};
  }
  HALYARD_RETURN_IF_ERROR(status);
  // A model that cannot run is refused before its weights are downloaded.
  HALYARD_RETURN_IF_ERROR(ReadConfig(folder).status());
  HALYARD_RETURN_IF_ERROR(download("tokenizer.json"));
  HALYARD_RETURN_IF_ERROR(Tokenizer::Read(folder).status());
  for (const char* file :
       {"generation_config.json", "tokenizer_config.json", "chat_template.jinja"}) {
    status = download(file);
    if (!status.ok() && !absl::IsNotFound(status)) return status;
  }

  status = download(kWeightsFile);
  if (absl::IsNotFound(status)) {
    const absl::Status index = download(kShardIndexFile);
    HALYARD_RETURN_IF_ERROR(absl::IsNotFound(index) ? status : index);
    HALYARD_ASSIGN_OR_RETURN(const std::vector<std::string> shards, ReadShardNames(folder));
    for (const std::string& shard : shards) HALYARD_RETURN_IF_ERROR(download(shard));
  } else {
    HALYARD_RETURN_IF_ERROR(status);
  }
  return Checkpoint::Open(folder).status();
}

// Downloads beside `folder`, and renames the result into place.
absl::Status Install(const std::string& name, const fs::path& folder) {
  const fs::path cache = folder.parent_path();
  const std::string failure = "cannot write to the cache " + cache.string();
  std::error_code error;
  fs::create_directories(cache, error);
  if (error) return absl::ErrnoToStatus(error.value(), failure);

  // With the lock held, a partial folder can only be the remains of a process that was killed.
  const int lock = open((cache / ".lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0) return absl::ErrnoToStatus(errno, failure);
  const absl::Cleanup unlock = [lock] { close(lock); };
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    std::fputs("Waiting for another download\n", stderr);
    if (flock(lock, LOCK_EX) != 0) return absl::ErrnoToStatus(errno, failure);
  }
  if (Exists(folder)) return absl::OkStatus();

  const fs::path partial = cache / ".partial";
  fs::remove_all(partial, error);
  if (!error) fs::create_directory(partial, error);
  if (error) return absl::ErrnoToStatus(error.value(), failure);
  const absl::Cleanup remove_partial = [&] { fs::remove_all(partial, error); };
  const absl::Status status = DownloadFiles(name, partial);
  if (absl::IsNotFound(status)) {
    HALYARD_RETURN_IF_ERROR(CheckFormatOfNames(ListRepository(name, partial)));
  }
  HALYARD_RETURN_IF_ERROR(status);
  fs::rename(partial, folder, error);
  return error ? absl::ErrnoToStatus(error.value(), failure) : absl::OkStatus();
}

absl::StatusOr<fs::path> FindOnHub(const std::string& model) {
  if (!IsHubName(model)) {
    HALYARD_RETURN_IF_ERROR(CheckFormatOfNames({fs::path(model).filename()}));
    return absl::NotFoundError("no such folder, and a name on the hub is OWNER/NAME");
  }
  HALYARD_ASSIGN_OR_RETURN(const fs::path cache, CacheFolder());
  fs::path folder = cache / absl::StrReplaceAll(model, {{"/", "--"}});
  if (!Exists(folder)) HALYARD_RETURN_IF_ERROR(Install(model, folder));
  return folder;
}

}  // namespace

absl::StatusOr<fs::path> FindModel(const std::string& model) {
  if (Exists(model)) {
    HALYARD_RETURN_IF_ERROR(CheckFormatAt(model));
    if (Exists(model + "/.")) return fs::path(model);
    return absl::InvalidArgumentError("this is a file; give the model's folder");
  }
  absl::StatusOr<fs::path> folder = FindOnHub(model);
  // A repository that is named for GGUF may have safetensors too, so its name counts only now.
  if (folder.ok() || absl::IsUnimplemented(folder.status()) ||
      !absl::StrContains(absl::AsciiStrToLower(model), "gguf")) {
    return folder;
  }
  return absl::UnimplementedError(absl::StrCat(
      UnsupportedFormat("by its name it", "GGUF").message(), " (", folder.status().message(), ")"));
}

}  // namespace halyard::llm
