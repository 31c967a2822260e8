// Turns a command list into a graph. Every command is a kernel node, because the vendor's fill and
// copy nodes cannot be patched to be empty or to name another kind of memory.

#ifndef HALYARD_DRIVERS_STREAM_GRAPH_H_
#define HALYARD_DRIVERS_STREAM_GRAPH_H_

#include <algorithm>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/stream/builtins.h"
#include "drivers/stream/launch_builder.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/commands.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

using Table = std::span<const reference::Binding>;

// Returns true if `test` holds for any reference through which `command` may name a slot.
template <typename Test>
bool AnyReference(const driver::Command& command, const driver::CommandList& list, Test test) {
  using reference::BufferRef;
  if (const auto* dispatch = std::get_if<driver::DispatchCommand>(&command.action)) {
    // A kernel gets only the address, so the length is left out.
    return std::ranges::any_of(dispatch->patches.Of(list.patches), [&](const driver::Patch& patch) {
      return test(BufferRef::Make(patch.ref.kind(), patch.ref.value, patch.ref.offset, 0));
    });
  }
  bool holds = false;
  driver::ForEachOperand(command, [&](const auto& operand) { holds = holds || test(operand.ref); });
  return holds;
}

// An executable graph for one binding table. It is not thread-safe, and the calling thread must
// hold a `Vendor::Scope`.
template <typename Vendor>
class GraphInstance {
 public:
  static absl::StatusOr<std::unique_ptr<GraphInstance>> Create(const Vendor& vendor,
                                                               const Builtins<Vendor>& builtins,
                                                               const driver::CommandList& list,
                                                               Table table) {
    auto instance = std::make_unique<GraphInstance>(vendor, builtins, list, table);
    HALYARD_RETURN_IF_ERROR(instance->Build());
    return instance;
  }

  GraphInstance(const Vendor& vendor, const Builtins<Vendor>& builtins,
                const driver::CommandList& list, Table table)
      : vendor_(vendor), list_(list), builder_(builtins), table_(table.begin(), table.end()) {}

  bool Matches(Table table) const { return intact_ && std::ranges::equal(table, table_); }

  // Rebinds the graph to `table`, updating only the nodes whose operands change.
  absl::Status Patch(Table table) {
    const auto has_moved = [&](const auto& ref) {
      return reference::Resolve(ref, table_.data()) != reference::Resolve(ref, table.data());
    };
    const bool was_intact = std::exchange(intact_, false);
    for (const auto& [command, node] : slot_users_) {
      if (was_intact && !AnyReference(*command, list_, has_moved)) continue;
      const auto launch = builder_.Build(*command, list_, {.ranges = table});
      HALYARD_RETURN_IF_ERROR(vendor_.SetKernelNode(exec_.get(), node, launch));
    }
    table_.assign(table.begin(), table.end());
    intact_ = true;
    return absl::OkStatus();
  }

  absl::Status Launch(typename Vendor::Stream stream) {
    return vendor_.LaunchGraph(exec_.get(), stream);
  }

 private:
  using Node = typename Vendor::GraphNode;

  absl::Status Build() {
    HALYARD_ASSIGN_OR_RETURN(graph_, vendor_.CreateGraph());
    const auto is_slot = [](const auto& ref) { return ref.kind() == reference::Kind::kSlot; };
    std::vector<Node> before;  // The nodes that the current group depends on.
    std::vector<Node> group;
    for (const driver::Command& command : list_.commands) {
      if (command.barrier || !Vendor::kBranchesGraphs) {
        before = std::exchange(group, {});
        HALYARD_RETURN_IF_ERROR(JoinBefore(command, before));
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

  // If both `before` and the group that starts at `first` have several nodes, replaces `before`
  // with one empty node. Otherwise each pair of their nodes would need an edge.
  absl::Status JoinBefore(const driver::Command& first, std::vector<Node>& before) {
    if constexpr (Vendor::kBranchesGraphs) {
      const bool is_wide = &first != &list_.commands.back() && !(&first + 1)->barrier;
      if (is_wide && before.size() > 1) {
        HALYARD_ASSIGN_OR_RETURN(const Node join, vendor_.AddEmptyNode(graph_.get(), before));
        before = {join};
      }
    }
    return absl::OkStatus();
  }

  const Vendor& vendor_;
  const driver::CommandList& list_;
  LaunchBuilder<Vendor> builder_;
  // Kept because its nodes identify those of `exec_`.
  Owned<Vendor, typename Vendor::Graph> graph_;
  Owned<Vendor, typename Vendor::GraphExec> exec_;
  std::vector<std::pair<const driver::Command*, Node>> slot_users_;
  std::vector<reference::Binding> table_;
  bool intact_ = true;  // False after a failed patch, when the nodes match no table.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_GRAPH_H_
