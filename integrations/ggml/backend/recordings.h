// The recordings of the graphs that repeat.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_RECORDINGS_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_RECORDINGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "absl/status/statusor.h"
#include "integrations/ggml/ops/encoder.h"

namespace halyard::ggml {

// Records a graph for one use when it is first seen, and for replay when it comes again. Between
// two tokens only the contents of a graph's inputs change, until the cache's padded length does.
class Recordings {
 public:
  absl::StatusOr<CommandBuffer> Get(Workspace& workspace, const ggml_cgraph& graph);

  // A recording keeps its buffers alive, and knows them by address, so this must follow each free.
  void Clear();

 private:
  struct Entry {
    std::optional<CommandBuffer> commands;
    uint64_t uid = 0;
  };

  absl::node_hash_map<std::string, Entry> by_signature_;
  absl::flat_hash_map<uint64_t, Entry*> by_uid_;
  size_t signature_bytes_ = 0;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_RECORDINGS_H_
