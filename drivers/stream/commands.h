// Compiled commands: the graphs that are cached for a command list, one for each binding table.

#ifndef HALYARD_DRIVERS_STREAM_COMMANDS_H_
#define HALYARD_DRIVERS_STREAM_COMMANDS_H_

#include <algorithm>
#include <array>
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

// Four graphs are enough for an engine that alternates among a few sets of buffers.
inline constexpr size_t kGraphsPerQueue = 4;

// A graph that cannot be patched is evicted only after this many submissions that did not use it,
// because building a graph costs as much as several replays.
inline constexpr uint64_t kTicketsUntilStale = 256;

// Remembers the binding tables that recently had no graph. Only a table that recurs is worth one.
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
  std::array<size_t, 2 * kGraphsPerQueue> hashes_ = {};
  size_t count_ = 0;
};

template <typename Vendor>
class CompiledCommands final : public driver::CompiledCommands {
 public:
  using Instance = GraphInstance<Vendor>;

  // Builds the first graph now, unless it cannot be built without a binding table. The caller must
  // hold a `Vendor::Scope`.
  static absl::StatusOr<std::unique_ptr<CompiledCommands>> Create(const Vendor& vendor,
                                                                  const Builtins<Vendor>& builtins,
                                                                  const driver::CommandList& list,
                                                                  Destinations destinations) {
    std::unique_ptr<Instance> first;
    if (Vendor::kPatchesGraphs || list.slot_count == 0) {
      const std::vector<reference::Binding> nulls(list.slot_count);
      HALYARD_ASSIGN_OR_RETURN(first, Instance::Create(vendor, builtins, list, nulls));
    }
    return std::make_unique<CompiledCommands>(vendor, builtins, list, std::move(destinations),
                                              std::move(first));
  }

  CompiledCommands(const Vendor& vendor, const Builtins<Vendor>& builtins,
                   const driver::CommandList& list, Destinations destinations,
                   std::unique_ptr<Instance> first)
      : vendor_(vendor),
        builtins_(builtins),
        list_(list),
        destinations_(std::move(destinations)),
        first_(std::move(first)) {}

  // Returns the graph to launch as `ticket` on queue `queue_index`, or null if the commands must be
  // launched one by one. `completed` is a complete ticket of that queue. Called by the queue's
  // submitting thread, which holds a `Vendor::Scope`.
  absl::StatusOr<Instance*> Choose(size_t queue_index, const driver::Bindings& bindings,
                                   uint64_t ticket, uint64_t completed) {
    if (destinations_.AreBoundToAConstant(bindings)) return nullptr;
    const Table table = bindings.ranges;
    Graphs& graphs = queues_[queue_index];
    if (!graphs.entries.front().is_used()) {
      driver::MutexLock lock(mutex_);
      graphs.entries.front().instance = std::move(first_);
    }
    const auto matches = [table](const Entry& entry) {
      return entry.is_used() && entry.instance->Matches(table);
    };
    const auto found = std::ranges::find_if(graphs.entries, matches);
    Entry* entry = found != graphs.entries.end() ? &*found : nullptr;
    if (entry == nullptr) {
      HALYARD_ASSIGN_OR_RETURN(entry, BuildOrPatch(graphs, table, ticket, completed));
      if (entry == nullptr) return nullptr;
    }
    entry->last_ticket = ticket;
    return entry->instance.get();
  }

 private:
  struct Entry {
    bool is_used() const { return instance != nullptr; }

    std::unique_ptr<Instance> instance;
    uint64_t last_ticket = 0;
  };

  // Launches of one graph instance never overlap, so each queue has its own instances.
  struct Graphs {
    std::array<Entry, kGraphsPerQueue> entries;  // Used entries come first.
    RecentMisses misses;
  };

  absl::StatusOr<Entry*> BuildOrPatch(Graphs& graphs, Table table, uint64_t ticket,
                                      uint64_t completed) {
    const bool recurs = graphs.misses.CheckAndAdd(table);
    const auto begin = graphs.entries.begin();
    const auto unused = std::ranges::find_if_not(graphs.entries, &Entry::is_used);
    if (recurs && unused != graphs.entries.end()) return BuildGraph(*unused, table);
    Entry& oldest = *std::ranges::min_element(begin, unused, {}, &Entry::last_ticket);
    if constexpr (Vendor::kPatchesGraphs) {
      if (unused == begin) return BuildGraph(*unused, table);
      HALYARD_RETURN_IF_ERROR(oldest.instance->Patch(table));
      return &oldest;
    }
    const bool is_stale =
        oldest.last_ticket <= completed && ticket - oldest.last_ticket > kTicketsUntilStale;
    if (recurs && is_stale) return BuildGraph(oldest, table);
    return nullptr;
  }

  // Builds a graph for `table` in `entry`, or returns null. The error is dropped: the work can run
  // without a graph, and later calls report a device loss anyway.
  Entry* BuildGraph(Entry& entry, Table table) {
    auto instance = Instance::Create(vendor_, builtins_, list_, table);
    if (!instance.ok()) return nullptr;
    entry.instance = *std::move(instance);
    return &entry;
  }

  const Vendor& vendor_;
  const Builtins<Vendor>& builtins_;
  const driver::CommandList& list_;
  const Destinations destinations_;
  driver::Mutex mutex_;
  std::unique_ptr<Instance> first_ ABSL_GUARDED_BY(mutex_);  // Goes to the first queue that asks.
  std::array<Graphs, kQueueCount> queues_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_COMMANDS_H_
