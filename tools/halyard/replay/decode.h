// Turns the MessagePack of a record into entries.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_DECODE_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_DECODE_H_

#include <span>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "hal/layers/capture/format.h"

namespace halyard::tools {

namespace format = capture::format;

// The entry refers to its record, so it is good only during the call.
using EntryFunction = absl::FunctionRef<absl::Status(const format::Entry&)>;

// Gives the first error of `visit`, or DataLoss at what is no entry.
absl::Status DecodeEntries(std::span<const char> record, EntryFunction visit);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_DECODE_H_
