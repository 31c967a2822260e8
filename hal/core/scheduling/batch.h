// Merges small submissions into one, for a driver whose submissions are expensive.

#ifndef HAL_CORE_SCHEDULING_BATCH_H_
#define HAL_CORE_SCHEDULING_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "halyard/driver/queue.h"

namespace halyard::internal {

// Holds the open batch of one hardware queue, and the submitted batches that the vendor may still
// be reading. It is not thread-safe.
class Batches {
 public:
  // Whether the submission is a small list that waits for nothing on the device.
  static bool CanMerge(const driver::Submission& submission);

  bool is_open() const { return is_open_; }
  // Whether the open batch has reached its size limit.
  bool is_full() const;

  // Appends the commands of `submission` after a barrier, opening a batch if none is open. Batches
  // up to the ticket `completed` may be reused.
  void Add(const driver::Submission& submission, uint64_t completed);
  // Closes the open batch and returns it as one submission, valid until `ticket` is complete.
  driver::Submission Close(uint64_t ticket);

 private:
  struct Batch {
    driver::CommandList list;
    std::vector<reference::Binding> ranges;
    std::vector<const driver::Buffer*> buffers;
    uint64_t ticket = 0;
  };

  void Open(uint64_t completed);

  std::list<Batch> batches_;  // The oldest first. Only the last may be open.
  bool is_open_ = false;
};

}  // namespace halyard::internal

#endif  // HAL_CORE_SCHEDULING_BATCH_H_
