// The calls of the public API, as values for layers to look at. They refer to the caller's
// arguments, which last until the call returns. A `result` is set once the call has succeeded.

#ifndef HAL_SRC_LAYERS_CALL_H_
#define HAL_SRC_LAYERS_CALL_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <variant>

#include "halyard/halyard.h"

namespace halyard::internal::call {

// Commands, which are both recorded and submitted.

struct Fill {
  const Ref& to;
  Scalar pattern;
};
struct Copy {
  const Ref& to;
  const Ref& from;
};
struct Dispatch {
  const Kernel& kernel;
  const Launch& launch;
  absl::Span<const Argument> arguments;
};
struct Timestamp {
  const Ref& to;
};

// A `Recorder`'s calls. After one has failed there are no more.

struct BeginConcurrent {};
struct EndConcurrent {};
struct Record {
  CommandBufferState& commands;
  std::variant<Fill, Copy, Dispatch, Timestamp, BeginConcurrent, EndConcurrent> command;
};
struct FinishRecording {
  CommandBufferState& commands;
};

// A `Queue`'s calls.

struct Execute {
  const CommandBuffer& commands;
  absl::Span<const Ref> bindings;
};
struct Barrier {};
struct Upload {
  const Ref& to;
  std::span<const std::byte> from;
};
struct Download {
  std::span<std::byte> to;
  const Ref& from;
};
struct Read {
  const Ref& to;
  int descriptor;
  uint64_t offset_bytes;
};
struct Write {
  int descriptor;
  uint64_t offset_bytes;
  const Ref& from;
};
struct HostCall {
  absl::AnyInvocable<absl::Status()>& function;
};
struct Native {
  absl::Span<const Ref> refs;
  absl::AnyInvocable<absl::Status(const NativeWork&)>& function;
};
struct Allocate {  // Also a `Device`'s.
  uint64_t size_bytes;
  const AllocateOptions& options;
  Buffer& result;
};
struct Free {
  const Buffer& buffer;
};
using Operation = std::variant<Fill, Copy, Dispatch, Timestamp, Execute, Barrier, Upload, Download,
                               Read, Write, HostCall, Native, Allocate, Free>;
struct Submit {
  const Queue& queue;
  Operation operation;
  const Order& order;
};
struct FinishQueue {
  const Queue& queue;
  absl::Duration timeout;
};

// A `Device`'s and an `Executable`'s calls.

struct Import {
  std::variant<std::span<std::byte>, NativeBuffer> memory;
  ImportOptions& options;
  Buffer& result;
};
struct LoadExecutable {
  std::span<const std::byte> bytes;
  Executable& result;
};
struct CreateQueue {
  const QueueOptions& options;
  Queue& result;
};
struct Trim {};
struct Close {};
struct FindKernel {
  ExecutableState& executable;
  std::string_view name;
  const KernelOptions& options;
  Kernel& result;
};
struct FindGlobal {
  ExecutableState& executable;
  std::string_view name;
  QueueAffinity affinity;
  Buffer& result;
};

// Semaphores belong to no device, and a buffer may be a layer's or the core's own. So these calls
// reach the layers that have an attachment on one of their objects.

struct Signal {
  const Semaphore& semaphore;
  uint64_t value;
};
struct Fail {
  const Semaphore& semaphore;
  const absl::Status& error;
};
struct Query {
  const Semaphore& semaphore;
  uint64_t& result;
};
struct Wait {
  absl::Span<const Point> points;
  bool any;
  absl::Duration timeout;
  size_t& result;  // With `any`.
};
struct WaitForWrites {
  const Buffer& buffer;
  absl::Duration timeout;
};
// The caller gets 0 or null instead if a layer refuses it.
struct Expose {
  enum class What : uint8_t {
    kData,          // `data()`
    kAddress,       // `address()` and `native()`
    kForeignWrite,  // A copy on another `Device` is to write it. A refusal is that copy's error.
  };

  const Buffer& buffer;
  What what;
};

using Call = std::variant<Record, FinishRecording, Submit, FinishQueue, Allocate, Import,
                          LoadExecutable, CreateQueue, Trim, Close, FindKernel, FindGlobal, Signal,
                          Fail, Query, Wait, WaitForWrites, Expose>;

// As in the public API, such as "Dispatch".
const char* NameOf(const Operation& operation);
const char* NameOf(const Call& call);

}  // namespace halyard::internal::call

#endif  // HAL_SRC_LAYERS_CALL_H_
