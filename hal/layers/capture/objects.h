// What the capture keeps on each of the core's objects.

#ifndef HAL_LAYERS_CAPTURE_OBJECTS_H_
#define HAL_LAYERS_CAPTURE_OBJECTS_H_

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <tuple>
#include <utility>
#include <vector>

#include "hal/core/base/access.h"
#include "hal/core/base/layer.h"
#include "hal/core/memory/storage.h"
#include "hal/core/scheduling/semaphore_state.h"
#include "hal/layers/capture/log.h"
#include "hal/layers/capture/mapping.h"

namespace halyard::internal::capturing {

struct Named : Attachment {
  explicit Named(Name name) : name(std::move(name)) {}

  const Name name;
};

struct LoggedBuffer : Attachment {
  // `arguments` are those of the `Mapping`, if it is of `Memory::kHost`.
  template <typename... Arguments>
  LoggedBuffer(std::shared_ptr<const Name> name, Memory memory, const Arguments&... arguments)
      : name(std::move(name)) {
    if (memory == Memory::kHost) mapping.emplace(*this->name, arguments...);
  }

  // An operation's entry may name a buffer that its work does not keep alive, and so shares this.
  const std::shared_ptr<const Name> name;
  std::optional<Mapping> mapping;
};

// A range of `Memory::kHost` that a command names.
struct HostUse {
  Buffer range;
  Mapping* mapping;  // `range` keeps it alive.
  bool writes;
};

// The host memory that some commands name, and the slots that might be bound to some.
struct Uses {
  using SlotUse = std::tuple<uint32_t, uint64_t, uint64_t, bool>;  // Slot, offset, size, writes.

  void Add(const Buffer& range, Mapping& mapping, bool writes) {
    if (seen.emplace(&mapping, range.offset_bytes(), range.size_bytes(), writes).second) {
      host.push_back({range, &mapping, writes});
    }
  }

  std::vector<HostUse> host;
  std::set<SlotUse> slots;
  std::set<std::tuple<Mapping*, uint64_t, uint64_t, bool>> seen;
};

struct LoggedCommands : Named {
  using Named::Named;

  Uses uses;
};

struct LoggedExecutable : Named {
  using Named::Named;

  std::atomic<bool> dispatched = false;  // Its globals may have changed.
};

struct LoggedKernel : Named {
  LoggedKernel(Name name, LoggedExecutable& executable)
      : Named(std::move(name)), executable(executable) {}

  LoggedExecutable& executable;
};

struct LoggedQueue : Named {
  LoggedQueue(Name name, Name marks) : Named(std::move(name)), marks(std::move(marks)) {}

  // A semaphore by which the replay's queue counts its operations.
  const Name marks;
  uint64_t last_mark = 0;  // Only the thread that issues the queue's work uses it.
};

// Held work may outlive the semaphore's handles, and so shares this.
struct LoggedTimeline {
  Name name;
  uint64_t highest_signal = 0;  // Of those in the log. The lock of `OperationPool` guards it.
};

struct LoggedSemaphore : Attachment {
  explicit LoggedSemaphore(Name name)
      : timeline(std::make_shared<LoggedTimeline>(LoggedTimeline{std::move(name)})) {}

  const std::shared_ptr<LoggedTimeline> timeline;
};

// One capture's way to its objects. Thread-safe.
class Objects {
 public:
  Objects(Layer& layer, std::shared_ptr<Log> log) : layer_(layer), log_(std::move(log)) {}

  const std::shared_ptr<Log>& log() const { return log_; }
  HostMemory& host_memory() const { return host_memory_; }

  template <typename T>
  T* Find(const Attachments& attachments) const {
    return attachments.Find<T>(layer_);
  }
  // Null if the handle is empty or another device's.
  template <typename T, typename Handle>
  T* Of(const Handle& handle) const {
    return Access::state(handle) ? Find<T>(Access::state(handle)->attachments) : nullptr;
  }

  // The object's creation is in the log by now, so that no other thread can log a use before it.
  template <typename T, typename... Arguments>
  T& Add(Attachments& attachments, Arguments&&... arguments) const {
    return static_cast<T&>(attachments.Add(
        layer_.shared_from_this(), std::make_unique<T>(std::forward<Arguments>(arguments)...)));
  }

  // Semaphores belong to no device, so each joins the capture when its work first names it.
  std::shared_ptr<LoggedTimeline> Join(const Semaphore& semaphore) const {
    if (const auto* known = Of<LoggedSemaphore>(semaphore)) return known->timeline;
    return Add<LoggedSemaphore>(Access::state(semaphore)->attachments,
                                Name::OfNewSemaphore(log_, semaphore.label()))
        .timeline;
  }

 private:
  Layer& layer_;
  const std::shared_ptr<Log> log_;
  mutable HostMemory host_memory_;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_OBJECTS_H_
