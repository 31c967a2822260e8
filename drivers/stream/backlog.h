// An upper bound on the unfinished commands in a stream.

#ifndef HALYARD_DRIVERS_STREAM_BACKLOG_H_
#define HALYARD_DRIVERS_STREAM_BACKLOG_H_

#include <cstdint>

namespace halyard::stream {

// The bound comes from one checkpoint at a time: a ticket, and the command count at its end.
class Backlog {
 public:
  uint64_t commands() const { return added_ - finished_; }

  void Add(uint64_t commands) { added_ += commands; }

  // Advances the checkpoint. `issued` is the ticket of the commands that were added last, and
  // `completed` is a ticket that is known to be complete.
  void Update(uint64_t issued, uint64_t completed) {
    if (completed < ticket_) return;
    finished_ = completed == issued ? added_ : added_by_ticket_;
    ticket_ = issued;
    added_by_ticket_ = added_;
  }

 private:
  uint64_t added_ = 0;
  uint64_t finished_ = 0;
  uint64_t ticket_ = 0;
  uint64_t added_by_ticket_ = 0;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_BACKLOG_H_
