// Finds the imports of a capture that shared bytes, so that the replay's can share them too.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_IMPORT_GROUPS_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_IMPORT_GROUPS_H_

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "tools/halyard/replay/decode.h"

namespace halyard::tools {

// Imports that overlapped while they were alive, directly or through others.
struct ImportGroup {
  uint64_t begin_address = 0;
  uint64_t end_address = 0;
  std::vector<format::Id> members;
  size_t live_count = 0;
};

class ImportGroups {
 public:
  // These two follow the entries in their order. The range is not empty.
  void Add(format::Id buffer, uint64_t begin_address, uint64_t end_address);
  void Release(format::Id object);

  // Null unless the buffer is an import that shared bytes with another.
  const ImportGroup* Find(format::Id buffer) const;

 private:
  absl::flat_hash_map<format::Id, std::shared_ptr<ImportGroup>> groups_;  // By member.
  absl::flat_hash_set<format::Id> live_members_;
  std::map<uint64_t, std::shared_ptr<ImportGroup>> live_groups_;  // By end. They lie apart.
};

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_IMPORT_GROUPS_H_
