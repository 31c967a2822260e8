// Runs a capture, from one thread and by the public API alone.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_REPLAY_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_REPLAY_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "halyard/device.h"
#include "tools/halyard/replay/capture_file.h"
#include "tools/halyard/replay/compare.h"

namespace halyard::tools {

struct ReplayOptions {
  bool verify = false;
  Tolerance tolerance = {};
  absl::Duration timeout = absl::Minutes(1);  // For each operation.
};

struct ReplayReport {
  uint64_t operations = 0;
  uint64_t compared_bytes = 0;
  uint64_t host_bytes = 0;  // Results that were taken for the host's writes, and so not compared.
  // The first failure of the captured run that work waited for, if there was one.
  std::string captured_failure;
};

// A difference is Aborted. Returns once all its work has ended, unless it is DeadlineExceeded.
absl::StatusOr<ReplayReport> Replay(CaptureFile& capture, const Device& device,
                                    const ReplayOptions& options);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_REPLAY_H_
