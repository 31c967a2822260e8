#include "tools/halyard/replay/command.h"

#include <chrono>
#include <cstdlib>
#include <iostream>
#include <utility>

#include "absl/strings/str_format.h"
#include "halyard/halyard.h"
#include "tools/common/status.h"
#include "tools/common/text.h"

namespace halyard::tools {

absl::Status RunReplay(const ReplayCommand& command) {
  HALYARD_ASSIGN_OR_RETURN(CaptureFile capture,
                           About(command.path, CaptureFile::Open(command.path)));
  HALYARD_ASSIGN_OR_RETURN(const Device device, OpenDevice(command.device));
  if (capture.is_cut_off()) {
    HALYARD_RETURN_IF_ERROR(Print(absl::StrFormat(
        "The capture is cut off. It is replayed up to its last whole record, at byte %d.\n",
        capture.whole_bytes())));
  }
  for (uint32_t run = 0; run < command.repeat; ++run) {
    const auto start = std::chrono::steady_clock::now();
    absl::StatusOr<ReplayReport> result =
        About(command.path, Replay(capture, device, command.options));
    if (absl::IsDeadlineExceeded(result.status())) {
      // Releasing the device, and `exit`, would wait for the kernel that never ends.
      std::cerr << "halyard: " << Printable(std::string(result.status().message())) << "\n";
      std::_Exit(EXIT_FAILURE);
    }
    HALYARD_ASSIGN_OR_RETURN(const ReplayReport report, std::move(result));
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::string text;
    if (run == 0 && !report.captured_failure.empty()) {
      text = "Work failed in the captured run: " + Printable(report.captured_failure) + "\n";
    }
    absl::StrAppendFormat(&text, "Replayed %d operations on %s in %.3f s", report.operations,
                          device.info().uri, time.count());
    if (command.options.verify && report.compared_bytes == 0) {
      text += "; the capture has no results to compare";
    } else if (command.options.verify) {
      absl::StrAppendFormat(&text, "; %d bytes of results match", report.compared_bytes);
    }
    if (report.host_bytes != 0) {
      absl::StrAppendFormat(&text,
                            "; %d bytes that a kernel may have polled were taken from the capture",
                            report.host_bytes);
    }
    HALYARD_RETURN_IF_ERROR(Print(text + ".\n"));
  }
  return absl::OkStatus();
}

}  // namespace halyard::tools
