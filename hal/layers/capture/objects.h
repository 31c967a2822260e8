// The capture layer's attachments on the core's objects.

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

struct LoggedObject : Attachment {
  explicit LoggedObject(ScopedId id) : id(std::move(id)) {}

  const ScopedId id;
};

struct LoggedBuffer : Attachment {
  // `arguments` construct the `Mapping`, which only `Memory::kHost` has.
  template <typename... Arguments>
  LoggedBuffer(std::shared_ptr<const ScopedId> id, Memory memory, const Arguments&... arguments)
      : id(std::move(id)) {
    if (memory == Memory::kHost) mapping.emplace(*this->id, arguments...);
  }

  // The id is shared, since an entry may name a buffer that its operation does not keep alive.
  const std::shared_ptr<const ScopedId> id;
  std::optional<Mapping> mapping;
};

// A range of `Memory::kHost` that a command names.
struct HostUse {
  Buffer range;
  Mapping* mapping;  // `range` keeps it alive.
  bool writes;
};

// The host memory that some commands use, and their uses of slots, which may be bound to some.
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

struct LoggedCommands : LoggedObject {
  using LoggedObject::LoggedObject;

  Uses uses;
};

struct LoggedExecutable : LoggedObject {
  using LoggedObject::LoggedObject;

  std::atomic<bool> dispatched = false;  // If true, the globals may have changed.
};

struct LoggedKernel : LoggedObject {
  LoggedKernel(ScopedId id, LoggedExecutable& executable)
      : LoggedObject(std::move(id)), executable(executable) {}

  LoggedExecutable& executable;
};

struct LoggedQueue : LoggedObject {
  LoggedQueue(ScopedId id, ScopedId progress)
      : LoggedObject(std::move(id)), progress(std::move(progress)) {}

  // The semaphore that the replay's queue signals with the number of each operation.
  const ScopedId progress;
  uint64_t last_progress_value = 0;  // Only the thread that issues the queue's work uses it.
};

// Held work may outlive the semaphore's handles, so it shares ownership of this state.
struct LoggedTimeline {
  ScopedId id;
  uint64_t highest_signal = 0;  // The highest logged. `OperationPool`'s lock guards it.
};

struct LoggedSemaphore : Attachment {
  explicit LoggedSemaphore(ScopedId id)
      : timeline(std::make_shared<LoggedTimeline>(LoggedTimeline{std::move(id)})) {}

  const std::shared_ptr<LoggedTimeline> timeline;
};

// Finds and adds the attachments of one capture. Thread-safe.
class Objects {
 public:
  Objects(Layer& layer, std::shared_ptr<Log> log) : layer_(layer), log_(std::move(log)) {}

  const std::shared_ptr<Log>& log() const { return log_; }
  HostMemory& host_memory() const { return host_memory_; }

  template <typename T>
  T* Find(const Attachments& attachments) const {
    return attachments.Find<T>(layer_);
  }
  // Returns the attachment of `handle`, or null if the handle is empty or another device's.
  template <typename T, typename Handle>
  T* Of(const Handle& handle) const {
    return Access::state(handle) ? Find<T>(Access::state(handle)->attachments) : nullptr;
  }

  // Log the object's creation before calling this, so that no other thread can log a use first.
  template <typename T, typename... Arguments>
  T& Add(Attachments& attachments, Arguments&&... arguments) const {
    return static_cast<T&>(attachments.Add(
        layer_.shared_from_this(), std::make_unique<T>(std::forward<Arguments>(arguments)...)));
  }

  // Semaphores belong to no device, so each joins the capture when captured work first names it.
  std::shared_ptr<LoggedTimeline> Register(const Semaphore& semaphore) const {
    if (const auto* known = Of<LoggedSemaphore>(semaphore)) return known->timeline;
    return Add<LoggedSemaphore>(Access::state(semaphore)->attachments,
                                ScopedId::OfNewSemaphore(log_, semaphore.label()))
        .timeline;
  }

 private:
  Layer& layer_;
  const std::shared_ptr<Log> log_;
  mutable HostMemory host_memory_;
};

}  // namespace halyard::internal::capturing

#endif  // HAL_LAYERS_CAPTURE_OBJECTS_H_
