// Runs a capture, from one thread and by the public API alone.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_REPLAY_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_REPLAY_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "halyard/device.h"
#include "tools/halyard/replay/capture_file.h"
#include "tools/halyard/replay/compare.h"

namespace halyard::tools {

struct ReplayOptions {
  bool verify = false;
  Tolerance tolerance = {};
};

struct ReplayReport {
  uint64_t operations = 0;
  uint64_t compared_bytes = 0;
  // The first failure of the captured run that work waited for, if there was one.
  std::string captured_failure;
};

// Returns once all its work has ended. A difference is Aborted.
absl::StatusOr<ReplayReport> Replay(CaptureFile& capture, const Device& device,
                                    const ReplayOptions& options);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_REPLAY_H_
