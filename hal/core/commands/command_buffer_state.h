// The state behind `Recorder` and `CommandBuffer` handles.

#ifndef HAL_CORE_COMMANDS_COMMAND_BUFFER_STATE_H_
#define HAL_CORE_COMMANDS_COMMAND_BUFFER_STATE_H_

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "hal/core/base/fork.h"
#include "hal/core/base/layer_stack.h"
#include "hal/core/commands/binding_table.h"
#include "hal/core/commands/recording.h"
#include "hal/core/commands/segments.h"
#include "hal/core/device/physical_device.h"
#include "halyard/driver/commands.h"

namespace halyard::internal {

// A list that is ready to run.
struct PreparedList {
  // Calls `driver::CompiledCommands::BuildAhead` for each of its parts.
  void BuildAhead(const driver::Bindings& bindings) const;

  const driver::CommandList* list = nullptr;
  std::unique_ptr<driver::CompiledCommands> compiled = nullptr;
  std::vector<Segment> segments = {};  // Replaces `compiled` if the list needs the host.
};

struct CommandBufferState {
  // A one-shot command buffer borrows its arrays from `spare`.
  CommandBufferState(std::shared_ptr<PhysicalDevice> owner, const RecordOptions& options,
                     const std::shared_ptr<SpareList>& spare);
  ~CommandBufferState();

  // Checks that the recording is complete, and compiles it.
  absl::Status Finish();
  // Returns the list to run with `bindings`. `scratch` is working space. This is thread-safe.
  absl::StatusOr<const PreparedList*> ListFor(const BindingTable& bindings, AccessSet& scratch);

  const std::shared_ptr<PhysicalDevice> device;
  const ProcessStamp stamp;
  const bool one_shot;
  const std::shared_ptr<SpareList> spare_list;  // Null unless it is a one-shot.
  std::atomic<bool> spent = false;              // A one-shot has been submitted.
  Recording recording;
  PreparedList prepared;
  const std::string label;
  std::shared_ptr<const LayerStack> layers;

 private:
  absl::StatusOr<PreparedList> Prepare(const driver::CommandList& list) const;

  // A copy of the commands with all their barriers, made when bindings first alias in a way that
  // the inferred barriers do not cover.
  driver::Mutex mutex_;
  driver::CommandList ordered_list_ ABSL_GUARDED_BY(mutex_);
  std::optional<PreparedList> ordered_ ABSL_GUARDED_BY(mutex_);

 public:
  Attachments attachments;  // Declared last, since they may refer to the other members.
};

}  // namespace halyard::internal

#endif  // HAL_CORE_COMMANDS_COMMAND_BUFFER_STATE_H_
