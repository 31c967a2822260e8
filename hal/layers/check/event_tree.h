// An interval tree of events, whose ranges may overlap.
//
// The tree is a treap in which a subtree can have a summary: a few epochs such that whatever
// happens after all of them happens after all the events of the subtree. A search skips the
// subtrees whose summaries happen before its clock, so reading a large range again costs only what
// has changed.

#ifndef HAL_LAYERS_CHECK_EVENT_TREE_H_
#define HAL_LAYERS_CHECK_EVENT_TREE_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <random>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "hal/layers/check/event.h"

namespace halyard::internal::check {

// Ranges are never empty.
// NOLINTNEXTLINE(bugprone-random-generator-seed): a run should take the same steps each time.
class EventTree {
 public:
  using Visit = absl::FunctionRef<void(ByteRange, const Event&)>;

  // Adds `event`, replacing an earlier event on the same range that it makes redundant. A read
  // replaces a read of the same queue, and a write replaces a write, which it must be ordered
  // after. Returns false if there was an event to replace.
  bool Put(ByteRange range, const Event& event, const QueueClocks& clocks);
  // Removes `range` from all events, keeping their parts outside it.
  void Erase(ByteRange range, const QueueClocks& clocks);

  // Visits the events that overlap `range` and do not happen before `clock`.
  void FindUnordered(ByteRange range, const VectorClock& clock, const QueueClocks& clocks,
                     Visit visit) {
    if (root_) FindUnordered(*root_, {range, clock, clocks}, visit);
  }
  // Builds summaries that speed up later searches of `range`. Every operation in `clock` must
  // happen before `successor`, or be `successor`.
  void Summarize(ByteRange range, const VectorClock& clock, Epoch successor,
                 const QueueClocks& clocks) {
    if (root_) Summarize(*root_, {range, clock, clocks}, successor);
  }

  size_t size() const { return size_; }
  // Counts the visits of nodes.
  uint64_t steps() const { return steps_; }

 private:
  struct Node;
  using Tree = std::unique_ptr<Node>;
  using Summary = absl::InlinedVector<Epoch, 1>;  // Holds at most one epoch per queue.

  struct Node {
    // Recomputes `highest_end` and drops the summary, after any change in the subtree.
    void Update();

    ByteRange range;
    Event event;
    uint64_t priority = 0;
    std::array<Tree, 2> children = {};
    uint64_t highest_end = 0;  // The highest `range.end` in the subtree.
    std::optional<Summary> summary = {};
  };

  struct Search {
    bool ComesAfter(const Summary& summary) const;
    bool MaySkip(const Node& node) const;

    ByteRange range;
    const VectorClock& clock;
    const QueueClocks& clocks;
  };

  void Insert(Tree& tree, ByteRange range, const Event& event, const QueueClocks& clocks);
  static Tree Concatenate(Tree left, Tree right);
  // Removes each event that overlaps `range` and for which `removes` returns true.
  void RemoveIf(Tree& tree, ByteRange range, absl::FunctionRef<bool(const Node&)> removes);
  void FindUnordered(const Node& node, const Search& search, Visit visit);
  void Summarize(Node& node, const Search& search, Epoch successor);

  Tree root_;
  size_t size_ = 0;
  size_t compacted_size_ = 0;
  uint64_t steps_ = 0;
  std::minstd_rand random_;  // Gives the priorities.
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_EVENT_TREE_H_
