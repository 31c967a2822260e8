// Data that layers attach to the core's objects.

#ifndef HAL_CORE_BASE_ATTACHMENTS_H_
#define HAL_CORE_BASE_ATTACHMENTS_H_

#include <atomic>
#include <memory>
#include <utility>

#include "hal/core/base/fork.h"

namespace halyard::internal {

class Layer;

// An attachment is destroyed with its object, on any thread, but never under the scheduler's lock.
// Its layer outlives it.
class Attachment {
 public:
  virtual ~Attachment() = default;
};

// Holds at most one attachment per layer. Thread-safe. A forked child skips its parent's entries.
class Attachments {
 public:
  Attachments() = default;
  Attachments(const Attachments&) = delete;
  Attachments& operator=(const Attachments&) = delete;
  ~Attachments() {
    for (const Node* node = first_; IsOwn(node);) delete std::exchange(node, node->next);
  }

  bool empty() const { return first_.load(std::memory_order_relaxed) == nullptr; }

  template <typename T>
  T* Find(const Layer& layer) const {
    return static_cast<T*>(FindFrom(first_, layer));
  }

  // Adds and returns `attachment`, or returns the one that `layer` has already added.
  Attachment& Add(std::shared_ptr<Layer> layer, std::unique_ptr<Attachment> attachment) {
    auto node = std::make_unique<Node>(Node{std::move(layer), std::move(attachment), first_});
    do {
      if (Attachment* known = FindFrom(node->next, *node->layer)) return *known;
    } while (!first_.compare_exchange_weak(node->next, node.get()));
    return *node.release()->attachment;
  }

  template <typename Visit>
  void ForEachLayer(Visit visit) const {
    for (const Node* node = first_; IsOwn(node); node = node->next) visit(node->layer);
  }

 private:
  struct Node {
    std::shared_ptr<Layer> layer;
    std::unique_ptr<Attachment> attachment;
    const Node* next;
    ProcessStamp stamp = {};
  };

  // Returns false at the end of the list and at inherited nodes, which always come last.
  static bool IsOwn(const Node* node) { return node != nullptr && !node->stamp.inherited(); }

  static Attachment* FindFrom(const Node* node, const Layer& layer) {
    while (node != nullptr && node->layer.get() != &layer) node = node->next;
    return node != nullptr ? node->attachment.get() : nullptr;
  }

  std::atomic<const Node*> first_ = nullptr;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_ATTACHMENTS_H_
