// A replay's objects by their ids, and the arguments that name them.

#ifndef HALYARD_TOOLS_HALYARD_REPLAY_OBJECTS_H_
#define HALYARD_TOOLS_HALYARD_REPLAY_OBJECTS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "halyard/halyard.h"
#include "tools/halyard/replay/decode.h"

namespace halyard::tools {

struct ReplayedBuffer {
  Buffer buffer;
  std::string name;  // For messages.
  bool is_download = false;
};

struct ReplayedSemaphore {
  Semaphore semaphore;
  uint64_t promised = 0;  // The highest value that anything so far signals.
};

using ExecutableFile = std::vector<std::byte>;

struct DispatchArguments {
  Kernel kernel;
  Launch launch;
  std::vector<Argument> arguments;
};

class ReplayedObjects {
 public:
  template <typename T>
  void Put(format::Id id, T object) {
    objects_.insert_or_assign(id, std::move(object));
  }
  // An error takes the object's place, and is given to all that names it.
  template <typename T>
  absl::Status PutResult(format::Id id, const absl::StatusOr<T>& object) {
    object.ok() ? Put(id, *object) : Put(id, object.status());
    return object.status();
  }
  void Erase(format::Id id) { objects_.erase(id); }
  void Clear() { objects_.clear(); }

  // Good until the object is erased.
  template <typename T>
  absl::StatusOr<T*> Find(format::Id id) {
    const auto found = objects_.find(id);
    if (found != objects_.end()) {
      if (T* object = std::get_if<T>(&found->second)) return object;
      if (const auto* error = std::get_if<absl::Status>(&found->second)) return *error;
    }
    return absl::DataLossError(absl::StrCat("the capture is damaged: it misuses the id ", id));
  }

  absl::StatusOr<Buffer> BufferOf(const format::Range& range);
  // The command that it is given to reports any error.
  Ref RefOf(const format::Ref& ref);
  absl::StatusOr<DispatchArguments> ArgumentsOf(const format::Dispatch& dispatch);
  absl::StatusOr<Point> ToAwait(const format::Point& point);
  absl::StatusOr<Point> ToSignal(const format::Point& point);

 private:
  using Object = std::variant<ReplayedBuffer, ReplayedSemaphore, ExecutableFile, Executable, Kernel,
                              Recorder, CommandBuffer, Queue, absl::Status>;

  std::unordered_map<format::Id, Object> objects_;
};

absl::StatusOr<Scalar> ScalarOf(format::Data bytes);

}  // namespace halyard::tools

#endif  // HALYARD_TOOLS_HALYARD_REPLAY_OBJECTS_H_
