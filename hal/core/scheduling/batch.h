// Merges small submissions into one, for a driver whose submissions are dear.

#ifndef HAL_CORE_SCHEDULING_BATCH_H_
#define HAL_CORE_SCHEDULING_BATCH_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <vector>

#include "halyard/driver/queue.h"

namespace halyard::internal {

// The open batch of one hardware queue, and those that the vendor may still be reading. Not
// thread-safe.
class Batches {
 public:
  // Whether the submission is a small list that waits for nothing on the device.
  static bool CanMerge(const driver::Submission& submission);

  bool is_open() const { return is_open_; }
  // Whether the open batch is to take no more.
  bool is_full() const;

  // Appends the commands after a barrier, opening a batch if need be. Batches up to the ticket
  // `completed` are used again.
  void Add(const driver::Submission& submission, uint64_t completed);
  // Gives the open batch as one submission, which stays valid until its ticket is complete.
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
