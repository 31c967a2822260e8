// Assertions. They are functions, which compile far faster than macros, and report their caller.
//
// In a run under `?capture=`, each of them skips the case if capture has refused the call.

#ifndef CTS_SUPPORT_CHECK_H_
#define CTS_SUPPORT_CHECK_H_

#include <cstddef>
#include <initializer_list>
#include <source_location>
#include <span>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "halyard/halyard.h"

namespace halyard::cts {

using enum absl::StatusCode;
using Where = std::source_location;
using Mentions = std::initializer_list<std::string_view>;

// The timeout of a wait that must succeed; long enough for a simulator on a busy machine.
inline constexpr absl::Duration kPatience = absl::Seconds(120);
// How long to watch for something that must not happen.
inline constexpr absl::Duration kMoment = absl::Milliseconds(10);

// The error that cases inject. The library never makes up this code.
absl::Status Injected(std::string_view what = "injected fault");

// Ends the case unless the call succeeded.
void Must(const absl::Status& status, Where where = Where::current());

template <typename T>
T Must(absl::StatusOr<T> result, Where where = Where::current()) {
  Must(result.status(), where);
  return *std::move(result);
}

// The outcome of a call, whichever of the two types it returns.
struct Outcome {
  Outcome(absl::Status status) : status(std::move(status)) {}
  template <typename T>
  Outcome(const absl::StatusOr<T>& result) : status(result.status()) {}

  absl::Status status;
};

// Expects this code, and a message that has each of `mentions` in it.
void ExpectError(const Outcome& outcome, absl::StatusCode code, Mentions mentions = {},
                 Where where = Where::current());
// Expects InvalidArgument or OutOfRange, where the API does not say which.
void ExpectMisuse(const Outcome& outcome, Mentions mentions = {}, Where where = Where::current());
// Expects `Injected()`, with its code and its message unchanged.
void ExpectInjected(const Outcome& outcome, Where where = Where::current());

// `Buffer::address` and `Buffer::native`, which have no status by which capture could refuse them.
uint64_t AddressOf(const Buffer& buffer, Where where = Where::current());
NativeBuffer NativeOf(const Buffer& buffer, Where where = Where::current());

// Ends the case unless the point is reached.
void Await(const Point& point, Where where = Where::current());
// Ends the case unless the queue's work ends well.
void Await(const Queue& queue, Where where = Where::current());
// Expects that the point is neither reached nor failed, even after a moment.
void ExpectPending(const Point& point, Where where = Where::current());
// For what the library does soon, but at no stated time, such as releasing memory.
void ExpectSoon(absl::FunctionRef<bool()> condition, Where where = Where::current());

// Reports the first byte that differs.
void ExpectSameBytes(std::span<const std::byte> actual, std::span<const std::byte> expected,
                     Where where = Where::current());

// Runs `body(index)` on `count` threads that start together, and joins them. `Must` ends only the
// thread that it is called on.
void RunThreads(int count, absl::FunctionRef<void(int)> body);

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_CHECK_H_
