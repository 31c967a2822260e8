// Command buffers as graphs. Every command is a kernel node: a vendor's own fill and copy nodes
// cannot be patched to be empty, or to name another kind of memory.

#ifndef HALYARD_DRIVERS_COMMON_COMMANDS_H_
#define HALYARD_DRIVERS_COMMON_COMMANDS_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/common/builtins.h"
#include "drivers/common/launch_builder.h"
#include "drivers/common/vendor.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// With the streams that wake sleepers, these about fill a vendor's channels to the device.
inline constexpr size_t kQueueCount = 4;

// Whether `test` holds for any of the references through which the command may name a slot.
template <typename Test>
bool AnyReference(const driver::Command& command, const driver::CommandList& list, Test test) {
  using reference::BufferRef;
  if (const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action)) {
    // A kernel gets only the address.
    return std::ranges::any_of(dispatch->patches.Of(list.patches), [&](const driver::Patch& patch) {
      return test(BufferRef::Make(patch.ref.kind(), patch.ref.value, patch.ref.offset, 0));
    });
  }
  if (const auto* fill = std::get_if<driver::FillCommand>(&command.action)) {
    return test(fill->to.ref);
  }
  if (const auto* copy = std::get_if<driver::CopyCommand>(&command.action)) {
    return test(copy->to.ref) || test(copy->from.ref);
  }
  return test(std::get<driver::TimestampCommand>(command.action).to.ref);
}

// An executable graph, which remembers the table that it was last patched for. Patches never reach
// the launches that are in flight. It belongs to one thread at a time, which needs a scope.
template <typename Vendor>
class GraphInstance {
 public:
  static absl::StatusOr<std::unique_ptr<GraphInstance>> Create(const Vendor& vendor,
                                                               const Builtins<Vendor>& builtins,
                                                               const driver::CommandList& list) {
    auto instance = std::make_unique<GraphInstance>(vendor, builtins, list);
    HALYARD_RETURN_IF_ERROR(instance->Build());
    return instance;
  }

  GraphInstance(const Vendor& vendor, const Builtins<Vendor>& builtins,
                const driver::CommandList& list)
      : vendor_(vendor), list_(list), builder_(builtins), table_(list.slot_count) {}

  absl::Status Launch(typename Vendor::Stream stream, const driver::Bindings& bindings) {
    if (!patched_ || !std::ranges::equal(bindings.ranges, table_)) {
      HALYARD_RETURN_IF_ERROR(Patch(bindings));
    }
    return vendor_.LaunchGraph(exec_.get(), stream);
  }

 private:
  using Node = typename Vendor::GraphNode;

  absl::Status Build() {
    HALYARD_ASSIGN_OR_RETURN(graph_, vendor_.CreateGraph());
    const auto is_slot = [](const auto& ref) { return ref.kind() == reference::Kind::kSlot; };
    std::vector<Node> before;  // What the current group waits for.
    std::vector<Node> group;
    for (const driver::Command& command : list_.commands) {
      if (command.barrier) {
        before = std::exchange(group, {});
        // Two wide groups meet in one node, or their edges would multiply.
        const bool is_wide = &command != &list_.commands.back() && !(&command + 1)->barrier;
        if (is_wide && before.size() > 1) {
          HALYARD_ASSIGN_OR_RETURN(const Node join, vendor_.AddEmptyNode(graph_.get(), before));
          before = {join};
        }
      }
      const auto launch = builder_.Build(command, list_, {.ranges = table_});
      HALYARD_ASSIGN_OR_RETURN(const Node node,
                               vendor_.AddKernelNode(graph_.get(), before, launch));
      group.push_back(node);
      if (AnyReference(command, list_, is_slot)) slot_users_.emplace_back(&command, node);
    }
    HALYARD_ASSIGN_OR_RETURN(exec_, vendor_.Instantiate(graph_.get()));
    return absl::OkStatus();
  }

  absl::Status Patch(const driver::Bindings& bindings) {
    const auto has_moved = [&](const auto& ref) {
      return reference::Resolve(ref, table_.data()) !=
             reference::Resolve(ref, bindings.ranges.data());
    };
    // After a failure the nodes would agree with neither table.
    const bool was_patched = std::exchange(patched_, false);
    for (const auto& [command, node] : slot_users_) {
      if (was_patched && !AnyReference(*command, list_, has_moved)) continue;
      HALYARD_RETURN_IF_ERROR(
          vendor_.SetKernelNode(exec_.get(), node, builder_.Build(*command, list_, bindings)));
    }
    std::ranges::copy(bindings.ranges, table_.begin());
    patched_ = true;
    return absl::OkStatus();
  }

  const Vendor& vendor_;
  const driver::CommandList& list_;
  LaunchBuilder<Vendor> builder_;
  Owned<Vendor, typename Vendor::Graph> graph_;  // Its nodes name those of `exec_`.
  Owned<Vendor, typename Vendor::GraphExec> exec_;
  std::vector<std::pair<const driver::Command*, Node>> slot_users_;
  std::vector<reference::Binding> table_;
  bool patched_ = false;
};

// Launches of one instance never overlap, so each queue that runs the list gets its own.
template <typename Vendor>
class CompiledCommands final : public driver::CompiledCommands {
 public:
  using Instance = GraphInstance<Vendor>;

  // `first` goes to the queue that asks first.
  explicit CompiledCommands(std::unique_ptr<Instance> first) : first_(std::move(first)) {}

  // Only that queue's submitting thread uses the result. If it is null, that thread fills it in.
  std::unique_ptr<Instance>& InstanceOf(size_t queue_index) {
    std::unique_ptr<Instance>& instance = instances_[queue_index];
    if (!instance) {
      driver::MutexLock lock(mutex_);
      instance = std::move(first_);
    }
    return instance;
  }

 private:
  driver::Mutex mutex_;
  std::unique_ptr<Instance> first_ ABSL_GUARDED_BY(mutex_);
  std::array<std::unique_ptr<Instance>, kQueueCount> instances_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_COMMANDS_H_
