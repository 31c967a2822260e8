// Reads a capture, one record at a time.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_CAPTURE_FILE_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_CAPTURE_FILE_H_

#include <cstdint>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "tools/halyard/replay/decode.h"
#include "tools/halyard/replay/import_groups.h"

namespace halyard::tools {

class CaptureFile {
 public:
  // Checks all of it, so that nothing of a bad one is run. While it is open, no new capture
  // replaces it. DataLoss if it is damaged; Unimplemented if it is of a newer version.
  static absl::StatusOr<CaptureFile> Open(const std::string& path);

  // The URIs of the physical devices that it was made on.
  const std::vector<std::string>& cards() const { return cards_; }
  const ImportGroups& import_groups() const { return import_groups_; }
  bool is_cut_off() const { return is_cut_off_; }
  // Where its last whole record ends.
  uint64_t whole_bytes() const { return whole_bytes_; }

  // Visits the entries of the whole records, but for those of withdrawn calls.
  absl::Status ForEach(EntryFunction visit);

 private:
  struct CloseFile {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  // Gives how many bytes there were.
  absl::StatusOr<size_t> Read(void* to, size_t size_bytes);
  absl::Status ReadHeader();
  // False at the end of the whole records.
  absl::StatusOr<bool> ReadRecord(uint64_t index);
  absl::Status Survey(const format::Entry& entry);

  std::unique_ptr<std::FILE, CloseFile> file_;
  std::vector<char> frame_;
  std::vector<char> record_;
  std::vector<std::string> cards_;
  absl::flat_hash_set<format::Id> withdrawn_;
  absl::flat_hash_map<format::Id, uint64_t> code_bytes_;  // Of executables that are not whole yet.
  ImportGroups import_groups_;
  uint64_t record_count_ = 0;
  uint64_t whole_bytes_ = 0;
  bool is_cut_off_ = true;
};

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_CAPTURE_FILE_H_
