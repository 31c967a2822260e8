// The recordings of the graphs that repeat.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_RECORDINGS_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_RECORDINGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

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
  // ggml's number for one scheduling of a graph, which spares comparing its nodes, and the compute
  // units that it was recorded for.
  using Alias = std::pair<uint64_t, uint32_t>;

  struct Entry {
    std::optional<CommandBuffer> commands;
    Alias alias = {};
  };

  absl::node_hash_map<std::string, Entry> by_signature_;
  absl::flat_hash_map<Alias, Entry*> by_alias_;
  size_t signature_bytes_ = 0;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_RECORDINGS_H_
