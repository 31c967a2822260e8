// Gathers small writes to tensors into one submission.

#ifndef HALYARD_INTEGRATIONS_GGML_BACKEND_HELD_WRITES_H_
#define HALYARD_INTEGRATIONS_GGML_BACKEND_HELD_WRITES_H_

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "halyard/halyard.h"

namespace halyard::ggml {

// ggml's scheduler sets each input of a graph and then synchronizes. A model has about nine, which
// would cost a round trip each if they were submitted one by one.
class HeldWrites {
 public:
  // Keeps a copy of the bytes, or returns false if they are too many.
  bool Hold(const Buffer& to, std::span<const std::byte> from);

  // The writes take effect in the order in which they were held.
  absl::Status Submit(const Device& device, const Queue& queue);

 private:
  struct Write {
    Buffer to;
    size_t offset_bytes;
  };

  std::vector<Write> writes_;
  std::vector<std::byte> bytes_;
};

}  // namespace halyard::ggml

#endif  // HALYARD_INTEGRATIONS_GGML_BACKEND_HELD_WRITES_H_
