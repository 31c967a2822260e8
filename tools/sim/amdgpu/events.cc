#include "tools/sim/amdgpu/events.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <span>

#include "tools/sim/amdgpu/error.h"

namespace halyard::sim::amdgpu {
namespace {

// A thread also wakes for an event that was set since it last woke, even if another took it. That
// is what an event's age gives a newer ROCr, and it keeps an older one from losing a wake-up when
// its threads share an event.
thread_local uint64_t sets_at_last_wake = 0;

}  // namespace

void Events::Create(kfd_ioctl_create_event_args& args) {
  // A signal event's identifier is also its slot in the page of mailboxes.
  const bool is_signal = args.event_type == KFD_IOC_EVENT_SIGNAL;
  uint32_t id = is_signal ? 1 : KFD_SIGNAL_EVENT_LIMIT;
  for (auto next = events_.find(id); next != events_.end() && next->first == id; ++next) ++id;
  if (is_signal && id >= KFD_SIGNAL_EVENT_LIMIT) throw Refusal{ENOSPC};
  Event& event = events_[id];
  event.type = args.event_type;
  event.auto_reset = args.auto_reset != 0;
  ++created_;
  args.event_id = id;
  args.event_trigger_data = id;
  args.event_slot_index = id;
  args.event_page_offset = is_signal ? 1 : 0;  // ROCr brings the page, and asks only if it is used.
}

void Events::Destroy(uint32_t id) {
  for (const Watch* watch : Get(id).watches) watch->wake->notify_one();
  events_.erase(id);
}

void Events::Reset(uint32_t id) { Get(id).signaled = false; }

void Events::Wait(std::unique_lock<std::mutex>& lock, kfd_ioctl_wait_events_args& args) {
  const std::span items(reinterpret_cast<kfd_event_data*>(args.events_ptr), args.num_events);
  const auto is_gone = [this](const kfd_event_data& item) {
    return !events_.contains(item.event_id);
  };
  if (std::ranges::any_of(items, is_gone)) throw Refusal{EINVAL};

  std::condition_variable wake;
  std::vector<Watch> watches;
  watches.reserve(items.size());
  for (const kfd_event_data& item : items) {
    Event& event = Get(item.event_id);
    const bool missed = event.last_set > sets_at_last_wake;
    event.watches.push_back(&watches.emplace_back(Watch{&wake, event.signaled || missed}));
    if (event.auto_reset) event.signaled = false;
  }
  const auto is_over = [&] {
    const size_t activated = std::ranges::count(watches, true, &Watch::activated);
    return activated >= (args.wait_for_all != 0 ? watches.size() : 1) ||
           std::ranges::any_of(items, is_gone);
  };
  // The value for no timeout is seven weeks, after which ROCr just waits again.
  const bool in_time = wake.wait_for(lock, std::chrono::milliseconds(args.timeout), is_over);
  sets_at_last_wake = sets_;
  args.wait_result = in_time ? KFD_IOC_WAIT_RESULT_COMPLETE : KFD_IOC_WAIT_RESULT_TIMEOUT;

  for (size_t i = 0; i < items.size(); ++i) {
    if (is_gone(items[i])) continue;
    Event& event = Get(items[i].event_id);
    std::erase(event.watches, &watches[i]);
    if (watches[i].activated && event.type == KFD_IOC_EVENT_MEMORY) {
      items[i].memory_exception_data = event.fault;
    }
  }
  if (std::ranges::any_of(items, is_gone)) throw Refusal{EIO};
}

bool Events::Set(uint32_t id) {
  const auto found = events_.find(id);
  if (found == events_.end()) return false;
  Event& event = found->second;
  event.signaled = !event.auto_reset || event.watches.empty();
  event.last_set = ++sets_;
  for (Watch* watch : event.watches) {
    watch->activated = true;
    watch->wake->notify_one();
  }
  return true;
}

void Events::ReportFault(const kfd_hsa_memory_exception_data& fault) {
  for (auto& [id, event] : events_) {
    if (event.type != KFD_IOC_EVENT_MEMORY) continue;
    event.fault = fault;
    Set(id);
  }
}

Events::Event& Events::Get(uint32_t id) {
  const auto found = events_.find(id);
  if (found == events_.end()) throw Refusal{EINVAL};
  return found->second;
}

}  // namespace halyard::sim::amdgpu
