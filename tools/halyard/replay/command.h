// `halyard replay`.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_COMMAND_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_COMMAND_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "tools/halyard/replay/replay.h"

namespace halyard::tools {

struct ReplayCommand {
  std::string path;
  std::string device;
  uint32_t repeat = 1;
  ReplayOptions options;
};

// Prints a line for each run, after any notes on the capture.
absl::Status RunReplay(const ReplayCommand& command);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_COMMAND_H_
