#include "hal/core/scheduling/diagnosis.h"

#include <algorithm>
#include <variant>

#include "absl/container/inlined_vector.h"
#include "absl/strings/str_cat.h"
#include "hal/core/base/errors.h"
#include "hal/core/scheduling/hardware_queue.h"

namespace halyard::internal {
namespace {

constexpr size_t kMostLinksShown = 6;
constexpr int kMostOperationsSearched = 1024;

template <typename Predicate>
const Operation* FindOperation(const IntrusiveQueue<Operation>& list, Predicate matches) {
  const Operation* operation = list.front();
  for (int left = kMostOperationsSearched; operation != nullptr && left > 0; --left) {
    if (matches(*operation)) return operation;
    operation = operation->next;
  }
  return nullptr;
}

bool Signals(const Operation& operation, const Timeline& timeline, uint64_t value) {
  return std::ranges::any_of(operation.signals, [&](const Operation::Edge& signal) {
    return signal.timeline.get() == &timeline && signal.value >= value;
  });
}

std::string KindOfWork(const Work& work) {
  if (work.allocating) return Labelled("Allocate", work.allocating->label);
  if (work.freeing) return Labelled("Free", work.freeing->label);
  if (work.commands) return Labelled("Execute", work.commands->label);
  if (work.native) return "Native";
  if (work.is_call) return "Call";
  const std::vector<driver::Command>& commands = work.single.list().commands;
  if (commands.empty()) return work.host_step ? "a transfer" : "Barrier";
  const auto* dispatch = std::get_if<driver::DispatchCommand>(&commands.front().action);
  if (dispatch == nullptr) return NameOf(commands.front());
  return DescribeDispatch(dispatch->kernel->info().name, work.single.list().LabelOf(*dispatch));
}

// Whether a thread is using the operation's work without the lock.
bool IsClaimed(const Operation& operation) HALYARD_SCHEDULING {
  const LogicalQueue& queue = *operation.queue;
  return queue.held.front() == &operation && !queue.waiter.subscribed();
}

std::string NameOperation(const Operation& operation) HALYARD_SCHEDULING {
  const std::string& label = operation.queue->label;
  const std::string place = absl::StrCat("operation ", operation.sequence, " of ",
                                         label.empty() ? "its queue" : Labelled("queue", label));
  return IsClaimed(operation) ? place : absl::StrCat(KindOfWork(operation.work), " (", place, ")");
}

// Builds the explanation. Each `Add` method appends a clause, and returns the next blocked queue of
// the chain, or null.
class Diagnosis {
 public:
  const LogicalQueue* AddPoint(const Timeline& timeline, uint64_t value) HALYARD_SCHEDULING {
    Add(Labelled("the semaphore", timeline.label()), " is at ", timeline.value(), ", short of ",
        value);
    if (const Timeline::Issued* signal = timeline.FindIssued(value)) {
      const Operation* running = FindOperation(
          signal->hardware->in_flight,
          [&](const Operation& operation) { return Signals(operation, timeline, value); });
      Add("; ", running != nullptr ? NameOperation(*running) : "work",
          " is to signal that, and is on the device");
      return nullptr;
    }
    const Timeline::Signaller* signaller = NearestSignaller(timeline, value);
    if (signaller == nullptr) {
      Add(", and no submitted work signals that");
      return nullptr;
    }
    const LogicalQueue& queue = *signaller->queue;
    const Operation* held = FindOperation(queue.held, [&](const Operation& operation) {
      return Signals(operation, timeline, value);
    });
    Add("; ",
        held != nullptr ? NameOperation(*held)
                        : Labelled("work far back on the queue", queue.label),
        " is to signal that, and ");
    if (held != queue.held.front()) {
      Add("is held behind ", NameOperation(*queue.held.front()), ", which ");
    }
    return &queue;
  }

  const LogicalQueue* AddOldest(const LogicalQueue& queue) HALYARD_SCHEDULING {
    if (queue.progress.FindIssued(queue.progress.value() + 1) == nullptr) {
      Add(NameOperation(*queue.held.front()), " ");
      return &queue;
    }
    const Operation* running =
        FindOperation(queue.hardware.in_flight,
                      [&](const Operation& operation) { return operation.queue == &queue; });
    Add(running != nullptr ? NameOperation(*running) : "its work", " is on the device");
    return nullptr;
  }

  std::string Follow(const LogicalQueue* queue) && HALYARD_SCHEDULING {
    while (queue != nullptr) queue = AddHead(*queue);
    return std::move(text_);
  }

 private:
  template <typename... Parts>
  void Add(const Parts&... parts) {
    absl::StrAppend(&text_, parts...);
  }

  static const Timeline::Signaller* NearestSignaller(const Timeline& timeline,
                                                     uint64_t value) HALYARD_SCHEDULING {
    const Timeline::Signaller* nearest = nullptr;
    for (const Timeline::Signaller& signaller : timeline.signallers()) {
      if (signaller.highest_value < value) continue;
      if (nearest == nullptr || signaller.highest_value < nearest->highest_value)
        nearest = &signaller;
    }
    return nearest;
  }

  // Ends the sentence whose subject is the head of `queue`.
  const LogicalQueue* AddHead(const LogicalQueue& queue) HALYARD_SCHEDULING {
    const Operation& head = *queue.held.front();
    const Operation::Edge* wait = OpenWait(head);
    if (IsClaimed(head)) {
      Add("is running on the host");
    } else if (wait == nullptr && queue.progress.Reached(head.sequence - 1) &&
               head.work.allocating) {
      Add("waits for memory to be freed");
    } else if (wait == nullptr) {
      Add("waits for work that is on the device");
    } else if (std::ranges::count(visited_, &queue) != 0) {
      Add("waits as already said: a cycle that only another signal can break");
    } else if (visited_.size() == kMostLinksShown) {
      Add("waits in turn");
    } else {
      visited_.push_back(&queue);
      Add("waits because ");
      return AddPoint(*wait->timeline, wait->value);
    }
    return nullptr;
  }

  // Returns an unreached wait of `head`, preferring one whose signal is not issued.
  static const Operation::Edge* OpenWait(const Operation& head) HALYARD_SCHEDULING {
    const Operation::Edge* open = nullptr;
    for (const Operation::Edge& wait : head.waits) {
      if (wait.timeline->Unsignalled(wait.value)) return &wait;
      if (!wait.timeline->Reached(wait.value) && wait.timeline->failure().ok()) open = &wait;
    }
    return open;
  }

  std::string text_;
  absl::InlinedVector<const LogicalQueue*, kMostLinksShown> visited_;
};

}  // namespace

std::string DiagnosePoint(const Timeline& timeline, uint64_t value) {
  Diagnosis diagnosis;
  const LogicalQueue* blocked = diagnosis.AddPoint(timeline, value);
  return std::move(diagnosis).Follow(blocked);
}

std::string DiagnoseQueue(const LogicalQueue& queue) {
  Diagnosis diagnosis;
  const LogicalQueue* blocked = diagnosis.AddOldest(queue);
  return std::move(diagnosis).Follow(blocked);
}

}  // namespace halyard::internal
