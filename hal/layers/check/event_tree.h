// Events by their ranges, which may overlap.
//
// It is a treap in which a subtree can have a summary: a few stamps such that whatever comes after
// all of them comes after all the events of the subtree. A search passes over the subtrees whose
// summaries precede its clock, so reading a large range again costs only what has changed in it.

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

  // An event takes the place of an earlier one on the same range that it makes redundant: a read
  // of its own queue if it reads, and otherwise a write, which it must be ordered after. False if
  // there was such a one.
  bool Put(ByteRange range, const Event& event, const Lanes& lanes);
  // Takes the range out of all events.
  void Erase(ByteRange range, const Lanes& lanes);

  // Visits the events that overlap the range and do not precede `clock`.
  void FindUnordered(ByteRange range, const Clock& clock, const Lanes& lanes, Visit visit) {
    if (root_) FindUnordered(*root_, {range, clock, lanes}, visit);
  }
  // Makes further searches of the range quick. `witness` is an operation that comes after, or is,
  // all that `clock` has.
  void Summarize(ByteRange range, const Clock& clock, Stamp witness, const Lanes& lanes) {
    if (root_) Summarize(*root_, {range, clock, lanes}, witness);
  }

  size_t size() const { return size_; }
  // How often a node has been visited.
  uint64_t steps() const { return steps_; }

 private:
  struct Node;
  using Tree = std::unique_ptr<Node>;
  using Summary = absl::InlinedVector<Stamp, 1>;  // At most one stamp of each lane.

  struct Node {
    // Follows any change from here down.
    void Update();

    ByteRange range;
    Event event;
    uint64_t priority = 0;
    std::array<Tree, 2> children = {};
    uint64_t highest_end = 0;  // From here down.
    std::optional<Summary> summary = {};
  };

  struct Search {
    bool ComesAfter(const Summary& summary) const;
    bool MaySkip(const Node& node) const;

    ByteRange range;
    const Clock& clock;
    const Lanes& lanes;
  };

  void Insert(Tree& tree, ByteRange range, const Event& event, const Lanes& lanes);
  static Tree Concatenate(Tree left, Tree right);
  // Offers each event that overlaps the range to `removes`.
  void RemoveIf(Tree& tree, ByteRange range, absl::FunctionRef<bool(const Node&)> removes);
  void FindUnordered(const Node& node, const Search& search, Visit visit);
  void Summarize(Node& node, const Search& search, Stamp witness);

  Tree root_;
  size_t size_ = 0;
  size_t compacted_size_ = 0;
  uint64_t steps_ = 0;
  std::minstd_rand random_;  // Gives the priorities.
};

}  // namespace halyard::internal::check

#endif  // HAL_LAYERS_CHECK_EVENT_TREE_H_
