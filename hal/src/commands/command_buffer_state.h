// What is behind `Recorder` and `CommandBuffer`.

#ifndef HAL_SRC_COMMANDS_COMMAND_BUFFER_STATE_H_
#define HAL_SRC_COMMANDS_COMMAND_BUFFER_STATE_H_

#include <atomic>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "hal/src/base/fork.h"
#include "hal/src/commands/recording.h"
#include "hal/src/commands/segments.h"
#include "hal/src/device/physical_device.h"
#include "hal/src/layers/attachments.h"
#include "halyard/driver/commands.h"

namespace halyard::internal {

struct CommandBufferState {
  CommandBufferState(std::shared_ptr<PhysicalDevice> owner, bool one_shot)
      : device(std::move(owner)),
        one_shot(one_shot),
        recording(*device, /*allows_slots=*/true,
                  one_shot ? device->spare_list().Take() : RecordingArrays()) {}
  ~CommandBufferState() {
    if (one_shot) device->spare_list().Give(recording.TakeRoom());
  }

  // Checks that the recording is complete, and compiles it.
  absl::Status Finish();

  const std::shared_ptr<PhysicalDevice> device;
  const ProcessStamp stamp;
  const bool one_shot;
  std::atomic<bool> spent = false;  // Of a one-shot: it has been submitted.
  Recording recording;
  std::unique_ptr<driver::CompiledCommands> compiled;
  std::vector<Segment> segments;  // Instead of `compiled`, if the recording needs the host.
  std::string label;
  std::shared_ptr<const LayerStack> layers;
  Attachments attachments;
};

}  // namespace halyard::internal

#endif  // HAL_SRC_COMMANDS_COMMAND_BUFFER_STATE_H_
