// Moves a buffer's bytes to or from the host, inside a host step: directly where the memory is
// mapped, and otherwise in pieces through a bounded ring of pinned memory, so that the host fills
// or empties one piece while the buffer's own device copies others.
//
// The buffers are not empty, and have their memory (see `Pin`). On return, even with an error, the
// device has let go of them.

#ifndef HAL_CORE_QUEUE_PIPELINE_H_
#define HAL_CORE_QUEUE_PIPELINE_H_

#include <cstddef>
#include <cstdint>
#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "halyard/buffer.h"

namespace halyard::internal {

// Called for each piece in turn, with its offset in the buffer.
using PieceFunction = absl::FunctionRef<absl::Status(std::span<std::byte> piece, uint64_t offset)>;

absl::Status StreamIn(const Buffer& to, PieceFunction produce);
absl::Status StreamOut(const Buffer& from, PieceFunction consume);

absl::Status StreamIn(const Buffer& to, const std::byte* from);
absl::Status StreamOut(const Buffer& from, std::byte* to);

// Copies between buffers of the same size, on any two devices.
absl::Status StreamAcross(const Buffer& to, const Buffer& from);

}  // namespace halyard::internal

#endif  // HAL_CORE_QUEUE_PIPELINE_H_
