// Turns a command list into a graph. Every command that names a slot is a kernel node, because the
// vendor's fill and copy nodes cannot be patched to be empty or to name another kind of memory.

#ifndef HALYARD_DRIVERS_STREAM_GRAPH_H_
#define HALYARD_DRIVERS_STREAM_GRAPH_H_

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/stream/buffer.h"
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

// What all the graphs of one list are built from.
template <typename Vendor>
struct GraphSource {
  const Vendor& vendor;
  const Builtins<Vendor>& builtins;
  const driver::CommandList& list;
  // The work of each native function that has been captured.
  std::map<const driver::Command*, Owned<Vendor, typename Vendor::Graph>> captured = {};
};

// An executable graph for one binding table, in pieces if native functions must be called between
// them. It is not thread-safe, and the calling thread must hold a `Vendor::Scope`.
template <typename Vendor>
class GraphInstance {
 public:
  static absl::StatusOr<std::unique_ptr<GraphInstance>> Create(const GraphSource<Vendor>& source,
                                                               Table table) {
    auto instance = std::make_unique<GraphInstance>(source, table);
    HALYARD_RETURN_IF_ERROR(instance->Build());
    return instance;
  }

  GraphInstance(const GraphSource<Vendor>& source, Table table)
      : source_(source), builder_(source.builtins), table_(table.begin(), table.end()) {}

  bool Matches(Table table) const { return intact_ && std::ranges::equal(table, table_); }
  size_t piece_count() const { return pieces_.size(); }

  // Rebinds the graph to `table`, updating only the nodes whose operands change.
  absl::Status Patch(Table table) {
    const auto has_moved = [&](const auto& ref) {
      return reference::Resolve(ref, table_.data()) != reference::Resolve(ref, table.data());
    };
    const bool was_intact = std::exchange(intact_, false);
    for (const Piece& piece : pieces_) {
      for (const auto& [command, node] : piece.slot_users) {
        if (was_intact && !AnyReference(*command, source_.list, has_moved)) continue;
        const auto launch = builder_.Build(*command, source_.list, {.ranges = table});
        HALYARD_RETURN_IF_ERROR(vendor().SetKernelNode(piece.exec.get(), node, launch));
      }
    }
    table_.assign(table.begin(), table.end());
    intact_ = true;
    return absl::OkStatus();
  }

  // `call_native` takes the command of each native function that was not captured.
  template <typename CallNative>
  absl::Status Launch(typename Vendor::Stream stream, CallNative call_native) {
    for (Piece& piece : pieces_) {
      if (piece.uploaded) {
        HALYARD_RETURN_IF_ERROR(vendor().WaitEvent(stream, piece.uploaded.get()));
        piece.uploaded = nullptr;
      }
      if (piece.exec) HALYARD_RETURN_IF_ERROR(vendor().LaunchGraph(piece.exec.get(), stream));
      if (piece.native != nullptr) HALYARD_RETURN_IF_ERROR(call_native(*piece.native));
    }
    return absl::OkStatus();
  }

 private:
  using Node = typename Vendor::GraphNode;

  // A copy engine takes longer to start than a kernel, but leaves the compute units free.
  static constexpr uint64_t kLeastBytesForCopyNode = 64 << 10;
  static constexpr uint64_t kMostBytesForCopyNode = INT32_MAX;  // The limit of a pitch.

  struct Piece {
    // Kept because its nodes identify those of `exec`. Both are null if there are none.
    Owned<Vendor, typename Vendor::Graph> graph;
    Owned<Vendor, typename Vendor::GraphExec> exec;
    Owned<Vendor, typename Vendor::Event> uploaded;  // Set until the first launch.
    std::vector<std::pair<const driver::Command*, Node>> slot_users;
    const driver::Command* native = nullptr;  // What is called after the graph.
  };

  // Nodes that may run together.
  struct Group {
    std::vector<Node> nodes;
    bool may_be_overlapped = false;  // It is one kernel, which is not cooperative.
  };

  const Vendor& vendor() const { return source_.vendor; }

  absl::Status Build() {
    const auto needs_call = [this](const driver::Command& command) {
      return driver::NativeFunction::Of(command) != nullptr && !source_.captured.contains(&command);
    };
    for (std::span<const driver::Command> rest = source_.list.commands; !rest.empty();) {
      const size_t count = std::ranges::find_if(rest, needs_call) - rest.begin();
      Piece& piece = pieces_.emplace_back();
      if (count != 0) HALYARD_RETURN_IF_ERROR(BuildPiece(rest.first(count), piece));
      if (count == rest.size()) break;
      piece.native = &rest[count];
      rest = rest.subspan(count + 1);
    }
    return absl::OkStatus();
  }

  absl::Status BuildPiece(std::span<const driver::Command> commands, Piece& piece) {
    HALYARD_ASSIGN_OR_RETURN(piece.graph, vendor().CreateGraph());
    Group before;  // What the current group depends on.
    Group group;
    for (size_t i = 0; i < commands.size(); ++i) {
      if (commands[i].barrier || !Vendor::kBranchesGraphs) {
        before = std::exchange(group, {});
        const bool is_wide = i + 1 < commands.size() && !commands[i + 1].barrier;
        if (is_wide) HALYARD_RETURN_IF_ERROR(Join(piece, before));
      }
      HALYARD_RETURN_IF_ERROR(AddNode(commands[i], piece, before, group));
    }
    HALYARD_ASSIGN_OR_RETURN(piece.exec, vendor().Instantiate(piece.graph.get()));
    if constexpr (Vendor::kHasRichGraphs) {
      if (vendor().switches().graph_uploads) {
        HALYARD_ASSIGN_OR_RETURN(piece.uploaded, vendor().Upload(piece.exec.get()));
      }
    }
    return absl::OkStatus();
  }

  // Replaces several nodes with one empty node. Otherwise each of them would need an edge to each
  // node of the next group.
  absl::Status Join(Piece& piece, Group& group) {
    if constexpr (Vendor::kBranchesGraphs) {
      if (group.nodes.size() > 1) {
        HALYARD_ASSIGN_OR_RETURN(const Node join,
                                 vendor().AddEmptyNode(piece.graph.get(), group.nodes));
        group = {{join}};
      }
    }
    return absl::OkStatus();
  }

  absl::Status AddNode(const driver::Command& command, Piece& piece, const Group& before,
                       Group& group) {
    const auto is_slot = [](const auto& ref) { return ref.kind() == reference::Kind::kSlot; };
    const bool names_slot = AnyReference(command, source_.list, is_slot);
    const driver::Bindings bindings = {.ranges = table_};
    Node& node = group.nodes.emplace_back();
    group.may_be_overlapped = false;
    if constexpr (Vendor::kHasRichGraphs) {
      if (const auto child = source_.captured.find(&command); child != source_.captured.end()) {
        HALYARD_ASSIGN_OR_RETURN(
            node, vendor().AddChildNode(piece.graph.get(), before.nodes, child->second.get()));
        return absl::OkStatus();
      }
      const auto* copy = std::get_if<driver::CopyCommand>(&command.action);
      if (copy != nullptr && !names_slot &&
          SuitsCopyEngine(bindings.Resolve(copy->to), bindings.Resolve(copy->from))) {
        HALYARD_ASSIGN_OR_RETURN(
            node, vendor().AddCopyNode(piece.graph.get(), before.nodes, bindings.Resolve(copy->to),
                                       bindings.Resolve(copy->from)));
        return absl::OkStatus();
      }
    }
    auto launch = builder_.Build(command, source_.list, bindings);
    launch.overlaps &= before.may_be_overlapped;
    HALYARD_ASSIGN_OR_RETURN(node, vendor().AddKernelNode(piece.graph.get(), before.nodes, launch));
    group.may_be_overlapped = group.nodes.size() == 1 && !launch.cooperative;
    if (names_slot) piece.slot_users.emplace_back(&command, node);
    return absl::OkStatus();
  }

  // A node may hold on to an import's registration, which is made anew when another import ends.
  bool SuitsCopyEngine(const driver::Range& to, const driver::Range& from) const {
    if (!vendor().switches().copy_nodes || from.size_bytes < kLeastBytesForCopyNode ||
        from.size_bytes > kMostBytesForCopyNode)
      return false;
    const Buffer& destination = Buffer::Of(*to.buffer);
    const Buffer& origin = Buffer::Of(*from.buffer);
    return destination.is_on_device() != origin.is_on_device() &&
           !destination.is_imported_from_host() && !origin.is_imported_from_host();
  }

  const GraphSource<Vendor>& source_;
  LaunchBuilder<Vendor> builder_;
  std::vector<Piece> pieces_;
  std::vector<reference::Binding> table_;
  bool intact_ = true;  // False after a failed patch, when the nodes match no table.
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_GRAPH_H_
