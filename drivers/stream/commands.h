// Compiled commands: the graphs that are cached for a command list, one for each binding table.

#ifndef HALYARD_DRIVERS_STREAM_COMMANDS_H_
#define HALYARD_DRIVERS_STREAM_COMMANDS_H_

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "drivers/stream/builtins.h"
#include "drivers/stream/constants.h"
#include "drivers/stream/graph.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/thread.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

// A table's graph is evicted only after this many submissions that did not use it,
// because building a graph costs as much as several replays.
inline constexpr uint64_t kTicketsUntilStale = 256;

// Remembers the binding tables that recently had no graph. Only a table that recurs is worth one.
template <size_t Count>
class RecentMisses {
 public:
  // Returns true if `table` missed recently, and otherwise remembers it. Only hashes are compared:
  // a collision just builds a graph sooner.
  bool CheckAndAdd(Table table) {
    const std::string_view bytes(reinterpret_cast<const char*>(table.data()), table.size_bytes());
    const size_t hash = std::hash<std::string_view>()(bytes);
    if (std::ranges::find(hashes_, hash) != hashes_.end()) return true;
    hashes_[count_++ % hashes_.size()] = hash;
    return false;
  }

 private:
  std::array<size_t, Count> hashes_ = {};
  size_t count_ = 0;
};

// Instantiating a graph takes long, so it never happens within a submission. One that finds no
// graph for its table orders one, which the next `BuildAhead` builds. Meanwhile it patches the
// queue's shared graph, or launches the commands one by one.
template <typename Vendor>
class CompiledCommands final : public driver::CompiledCommands {
 public:
  using Instance = GraphInstance<Vendor>;

  // Builds the first graph now, unless that needs a binding table. The caller must hold a
  // `Vendor::Scope`.
  static absl::StatusOr<std::unique_ptr<CompiledCommands>> Create(GraphSource<Vendor> source,
                                                                  Destinations destinations) {
    auto compiled = std::make_unique<CompiledCommands>(std::move(source), std::move(destinations));
    compiled->CaptureNativeFunctions();
    if (compiled->source_.list.slot_count == 0) {
      const driver::MutexLock lock(compiled->mutex_);
      HALYARD_ASSIGN_OR_RETURN(compiled->first_, Instance::Create(compiled->source_, {}));
    }
    return compiled;
  }

  CompiledCommands(GraphSource<Vendor> source, Destinations destinations)
      : source_(std::move(source)), destinations_(std::move(destinations)) {}

  void BuildAhead(const driver::Bindings& bindings) override {
    if (Vendor::kPatchesGraphs && !has_built_first_ && !bindings.ranges.empty())
      BuildFirst(bindings);
    for (Graphs& graphs : queues_) {
      Stage ordered = Stage::kOrdered;
      if (graphs.stage != ordered ||
          !graphs.stage.compare_exchange_strong(ordered, Stage::kBuilding))
        continue;
      graphs.built = Build(graphs.ordered_table);
      graphs.stage = Stage::kBuilt;
    }
  }

  // Returns the graph to launch as `ticket` on queue `queue_index`, or null if the commands must be
  // launched one by one. `completed` is a complete ticket of that queue. Called by the queue's
  // submitting thread, which holds a `Vendor::Scope`.
  absl::StatusOr<Instance*> Choose(size_t queue_index, const driver::Bindings& bindings,
                                   uint64_t ticket, uint64_t completed) {
    if (destinations_.AreBoundToAConstant(bindings)) return nullptr;
    const Table table = bindings.ranges;
    Graphs& graphs = queues_[queue_index];
    if (graphs.stage == Stage::kBuilt) Adopt(graphs, ticket, completed);
    if (NeedsShared(graphs)) {
      const driver::MutexLock lock(mutex_);
      graphs.shared = std::move(first_);
      if (graphs.shared) graphs.misses.CheckAndAdd(table);
    }
    for (Entry& entry : graphs.entries) {
      if (!entry.instance->Matches(table)) continue;
      entry.last_ticket = ticket;
      return entry.instance.get();
    }
    if (graphs.shared && graphs.shared->Matches(table)) return graphs.shared.get();

    const bool recurs = graphs.misses.CheckAndAdd(table) && source_.vendor.switches().table_graphs;
    const bool has_room =
        graphs.entries.size() < kGraphsPerQueue || FindStale(graphs, ticket, completed) != nullptr;
    if (graphs.stage == Stage::kIdle && ticket >= graphs.next_order_ticket &&
        (NeedsShared(graphs) || (recurs && has_room))) {
      graphs.ordered_table.assign(table.begin(), table.end());
      graphs.stage = Stage::kOrdered;
    }
    if constexpr (Vendor::kPatchesGraphs) {
      if (graphs.shared) HALYARD_RETURN_IF_ERROR(graphs.shared->Patch(table));
    }
    return graphs.shared.get();
  }

 private:
  static constexpr size_t kGraphsPerQueue = Vendor::kGraphsPerQueue;

  struct Entry {
    std::unique_ptr<Instance> instance;
    uint64_t last_ticket = 0;
  };

  // While an order is being built, `ordered_table` and `built` are the builder's. All else is the
  // submitting thread's.
  enum class Stage : uint8_t { kIdle, kOrdered, kBuilding, kBuilt };

  // Launches of one graph instance never overlap, so each queue has its own instances.
  struct Graphs {
    std::unique_ptr<Instance> shared;  // It serves each table that has no entry.
    std::vector<Entry> entries;
    RecentMisses<2 * kGraphsPerQueue> misses;
    uint64_t next_order_ticket = 0;  // A build that has failed is not tried again at once.
    std::atomic<Stage> stage = Stage::kIdle;
    std::vector<reference::Binding> ordered_table;
    std::unique_ptr<Instance> built;
  };

  // A function whose capture fails is called at each replay, which also reports any error of its
  // own.
  void CaptureNativeFunctions() {
    if constexpr (Vendor::kHasRichGraphs) {
      if (!source_.vendor.switches().native_capture) return;
      for (const driver::Command& command : source_.list.commands) {
        const driver::NativeFunction* function = driver::NativeFunction::Of(command);
        if (function == nullptr || !function->can_be_captured()) continue;
        auto graph = source_.vendor.Capture(
            [&](void* stream) { return function->Call(stream, command, source_.list, {}); });
        if (graph.ok()) source_.captured.emplace(&command, *std::move(graph));
      }
    }
  }

  void BuildFirst(const driver::Bindings& bindings) {
    if (destinations_.AreBoundToAConstant(bindings) || has_built_first_.exchange(true)) return;
    std::unique_ptr<Instance> first = Build(bindings.ranges);
    const driver::MutexLock lock(mutex_);
    first_ = std::move(first);
  }

  // An error is dropped: the work can run without a graph, and later calls report a device loss.
  std::unique_ptr<Instance> Build(Table table) {
    const driver::MutexLock lock(build_mutex_);
    const typename Vendor::Scope scope(source_.vendor);
    return Instance::Create(source_, table).value_or(nullptr);
  }

  bool NeedsShared(const Graphs& graphs) const {
    return !graphs.shared && (Vendor::kPatchesGraphs || source_.list.slot_count == 0);
  }

  static Entry* FindStale(Graphs& graphs, uint64_t ticket, uint64_t completed) {
    Entry& oldest = *std::ranges::min_element(graphs.entries, {}, &Entry::last_ticket);
    const bool is_stale =
        oldest.last_ticket <= completed && ticket - oldest.last_ticket > kTicketsUntilStale;
    return is_stale ? &oldest : nullptr;
  }

  void Adopt(Graphs& graphs, uint64_t ticket, uint64_t completed) {
    std::unique_ptr<Instance> built = std::move(graphs.built);
    graphs.stage = Stage::kIdle;
    if (!built) {
      graphs.next_order_ticket = ticket + kTicketsUntilStale;
    } else if (NeedsShared(graphs)) {
      graphs.shared = std::move(built);
    } else if (graphs.entries.size() < kGraphsPerQueue) {
      graphs.entries.push_back({std::move(built), ticket});
    } else if (Entry* stale = FindStale(graphs, ticket, completed)) {
      *stale = {std::move(built), ticket};
    }
  }

  GraphSource<Vendor> source_;
  const Destinations destinations_;
  std::atomic<bool> has_built_first_ = false;
  driver::Mutex build_mutex_;  // Only one thread at a time may use a captured graph.
  driver::Mutex mutex_;
  std::unique_ptr<Instance> first_ ABSL_GUARDED_BY(mutex_);  // Goes to the first queue that asks.
  std::array<Graphs, kQueueCount> queues_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_COMMANDS_H_
