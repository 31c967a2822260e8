// The kernel's events, on which ROCr's threads sleep.

#ifndef HALYARD_TOOLS_SIM_AMDGPU_EVENTS_H_
#define HALYARD_TOOLS_SIM_AMDGPU_EVENTS_H_

#include <linux/kfd_ioctl.h>

#include <condition_variable>
#include <cstdint>
#include <map>
#include <mutex>
#include <vector>

namespace halyard::sim::amdgpu {

// Needs the machine's lock. Failures throw `Refusal`.
class Events {
 public:
  void Create(kfd_ioctl_create_event_args& args);
  void Destroy(uint32_t id);
  void Reset(uint32_t id);
  void Wait(std::unique_lock<std::mutex>& lock, kfd_ioctl_wait_events_args& args);

  // Says whether there is such an event.
  bool Set(uint32_t id);

  // Sets every memory event.
  void ReportFault(const kfd_hsa_memory_exception_data& fault);

  uint64_t created() const { return created_; }

 private:
  // One event of one sleeping thread.
  struct Watch {
    std::condition_variable* wake;
    bool activated;
  };

  struct Event {
    uint32_t type = KFD_IOC_EVENT_SIGNAL;
    bool auto_reset = false;
    bool signaled = false;
    uint64_t last_set = 0;  // By the count of `sets_`.
    kfd_hsa_memory_exception_data fault = {};
    std::vector<Watch*> watches;
  };

  Event& Get(uint32_t id);

  std::map<uint32_t, Event> events_;
  uint64_t created_ = 0;
  uint64_t sets_ = 0;
};

}  // namespace halyard::sim::amdgpu

#endif  // HALYARD_TOOLS_SIM_AMDGPU_EVENTS_H_
