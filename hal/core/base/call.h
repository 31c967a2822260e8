// The calls of the public API, as values for layers to look at. They refer to the caller's
// arguments, which last until the call returns. A `result` is set once the call has succeeded.

#ifndef HAL_CORE_BASE_CALL_H_
#define HAL_CORE_BASE_CALL_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "halyard/device.h"

namespace halyard::internal {

class Observers;

namespace call {

// Commands, which are both recorded and submitted.

struct Fill {
  static constexpr char kName[] = "Fill";
  const Ref& to;
  Scalar pattern;
};
struct Copy {
  static constexpr char kName[] = "Copy";
  const Ref& to;
  const Ref& from;
};
struct Dispatch {
  static constexpr char kName[] = "Dispatch";
  const Kernel& kernel;
  const Launch& launch;
  const ArgumentList& arguments;
};
struct Timestamp {
  static constexpr char kName[] = "Timestamp";
  const Ref& to;
};
struct Native {
  static constexpr char kName[] = "Native";
};

// A `Recorder`'s calls. Once one of them has failed, layers see no more from that recorder.

struct BeginConcurrent {
  static constexpr char kName[] = "BeginConcurrent";
};
struct EndConcurrent {
  static constexpr char kName[] = "EndConcurrent";
};
struct Record {
  static constexpr char kName[] = "Record";
  CommandBufferState& commands;
  std::variant<Fill, Copy, Dispatch, Timestamp, Native, BeginConcurrent, EndConcurrent> command;
};
struct FinishRecording {
  static constexpr char kName[] = "Recorder::Finish";
  CommandBufferState& commands;
};

// A `Queue`'s calls.

struct Execute {
  static constexpr char kName[] = "Execute";
  const CommandBuffer& commands;
  absl::Span<const Ref> bindings;
};
struct Barrier {
  static constexpr char kName[] = "Barrier";
};
struct Upload {
  static constexpr char kName[] = "Upload";
  const Ref& to;
  std::span<const std::byte> from;
};
struct Download {
  static constexpr char kName[] = "Download";
  std::span<std::byte> to;
  const Ref& from;
};
struct DownloadAsync {
  static constexpr char kName[] = "DownloadAsync";
  std::span<std::byte> to;
  const Ref& from;
};
struct Read {
  static constexpr char kName[] = "Read";
  const Ref& to;
};
struct Write {
  static constexpr char kName[] = "Write";
  const Ref& from;
};
struct HostCall {
  static constexpr char kName[] = "Call";
};
struct AllocateInOrder {
  static constexpr char kName[] = "Allocate";
  uint64_t size_bytes;
  const AllocateOptions& options;
  const Buffer& result;
};
struct Free {
  static constexpr char kName[] = "Free";
  const Buffer& buffer;
};
using Operation = std::variant<Fill, Copy, Dispatch, Timestamp, Execute, Barrier, Upload, Download,
                               DownloadAsync, Read, Write, HostCall, Native, AllocateInOrder, Free>;
struct Submit {
  static constexpr char kName[] = "Submit";
  LogicalQueue& queue;
  Operation operation;
  const Order& order;
  Observers& observers;  // A layer adds to these to follow the operation through the scheduler.
};
struct FinishQueue {
  static constexpr char kName[] = "Finish";
  LogicalQueue& queue;
};

// A `Device`'s and an `Executable`'s calls.

struct Allocate {
  static constexpr char kName[] = "Allocate";
  Buffer result = {};
};
struct Import {
  static constexpr char kName[] = "Import";
  std::variant<std::span<std::byte>, NativeBuffer> memory;
  ImportOptions& options;
  Buffer result = {};
};
struct LoadExecutable {
  static constexpr char kName[] = "LoadExecutable";
  std::span<const std::byte> bytes;
  Executable result = {};
};
struct CreateQueue {
  static constexpr char kName[] = "CreateQueue";
  const QueueOptions& options;
  Queue result = {};
};
struct Trim {
  static constexpr char kName[] = "Trim";
};
struct Close {
  static constexpr char kName[] = "Close";
};
struct FindKernel {
  static constexpr char kName[] = "FindKernel";
  ExecutableState& executable;
  std::string_view name;
  const KernelOptions& options;
  Kernel result = {};
};
struct FindGlobal {
  static constexpr char kName[] = "FindGlobal";
  ExecutableState& executable;
  std::string_view name;
  Buffer result = {};
};

// Semaphores belong to no device, and a buffer may be a layer's or the core's own. So these calls
// reach the layers that have an attachment on one of their objects.

struct Signal {
  static constexpr char kName[] = "Signal";
  const Semaphore& semaphore;
  uint64_t value;
};
struct Fail {
  static constexpr char kName[] = "Fail";
  const absl::Status& error;
};
struct Query {
  static constexpr char kName[] = "Query";
  const Semaphore& semaphore;
  uint64_t result = 0;
};
struct Wait {
  static constexpr char kName[] = "Wait";
  absl::Span<const Point> points;
  bool any;
  size_t result = 0;  // With `any`, the index of the point that was reached.
};
struct WaitForWrites {
  static constexpr char kName[] = "WaitForWrites";
  const Buffer& buffer;
};
// A call that exposes a buffer's memory. If a layer refuses it, the caller gets 0 or null.
struct Expose {
  static constexpr char kName[] = "Expose";
  enum class Kind : uint8_t {
    kData,          // `data()`
    kAddress,       // `address()` and `native()`
    kForeignWrite,  // Another `Device` will copy into the buffer. A refusal fails that copy.
  };

  const Buffer& buffer;
  Kind kind;
};

using Call = std::variant<Record, FinishRecording, Submit, FinishQueue, Allocate, Import,
                          LoadExecutable, CreateQueue, Trim, Close, FindKernel, FindGlobal, Signal,
                          Fail, Query, Wait, WaitForWrites, Expose>;

// Returns the public API's name for an `Operation` or a `Call`, such as "Dispatch".
template <typename... Kinds>
const char* NameOf(const std::variant<Kinds...>& call) {
  return std::visit(
      [](const auto& kind) -> const char* {
        if constexpr (requires { kind.operation; }) return NameOf(kind.operation);
        return kind.kName;
      },
      call);
}

}  // namespace call
}  // namespace halyard::internal

#endif  // HAL_CORE_BASE_CALL_H_
