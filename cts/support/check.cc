#include "cts/support/check.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "cts/support/runner.h"
#include "gtest/gtest.h"

namespace halyard::cts {
namespace {

void Fail(Where where, const std::string& message) {
  ADD_FAILURE_AT(where.file_name(), static_cast<int>(where.line())) << message;
}

// GoogleTest takes this exception to mean that the outcome has been reported already.
[[noreturn]] void EndCase(Where where, const std::string& message) {
  throw testing::AssertionException({testing::TestPartResult::kFatalFailure, where.file_name(),
                                     static_cast<int>(where.line()), message.c_str()});
}

// In a run that is not captured, such a refusal is a fault of one of capture's own cases.
void SkipIfCaptureRefused(const absl::Status& status, Where where) {
  const std::string message(status.message());
  if (!absl::IsUnimplemented(status) || !absl::StrContains(message, "a capture cannot record")) {
    return;
  }
  if (!absl::StrContains(absl::AsciiStrToLower(DeviceUri()), "capture=") &&
      std::getenv("HALYARD_CAPTURE") == nullptr) {
    return;
  }
  [&message] { GTEST_SKIP() << message; }();
  EndCase(where, message);
}

// A device says at its next call why it has given no address.
void SkipIfCaptureHidAddress(const Buffer& buffer, Where where) {
  const absl::StatusOr<Buffer> nothing = buffer.Slice(0, 0);
  if (nothing.ok()) SkipIfCaptureRefused(nothing->WaitForWrites(absl::ZeroDuration()), where);
}

void ExpectMentions(const absl::Status& status, Mentions mentions, Where where) {
  const std::string message(status.message());
  if (message.empty()) Fail(where, "the error has no message: " + status.ToString());
  for (const std::string_view mention : mentions) {
    if (message.find(mention) == std::string::npos) {
      Fail(where, "the error does not mention '" + std::string(mention) + "': " + message);
    }
  }
}

}  // namespace

absl::Status Injected(std::string_view what) { return absl::AbortedError(std::string(what)); }

void Must(const absl::Status& status, Where where) {
  if (status.ok()) return;
  SkipIfCaptureRefused(status, where);
  const std::string message = "unexpected " + status.ToString();
  Fail(where, message);
  EndCase(where, message);
}

void ExpectError(const Outcome& outcome, absl::StatusCode code, Mentions mentions, Where where) {
  if (outcome.status.code() == code) return ExpectMentions(outcome.status, mentions, where);
  SkipIfCaptureRefused(outcome.status, where);
  Fail(where, "expected " + absl::StatusCodeToString(code) + ", got " + outcome.status.ToString());
}

void ExpectMisuse(const Outcome& outcome, Mentions mentions, Where where) {
  const bool out_of_range = absl::IsOutOfRange(outcome.status);
  ExpectError(outcome, out_of_range ? kOutOfRange : kInvalidArgument, mentions, where);
}

void ExpectInjected(const Outcome& outcome, Where where) {
  if (outcome.status == Injected()) return;
  SkipIfCaptureRefused(outcome.status, where);
  Fail(where, "expected " + Injected().ToString() + ", got " + outcome.status.ToString());
}

uint64_t AddressOf(const Buffer& buffer, Where where) {
  const uint64_t address = buffer.address();
  if (address == 0) SkipIfCaptureHidAddress(buffer, where);
  return address;
}

NativeBuffer NativeOf(const Buffer& buffer, Where where) {
  const NativeBuffer native = buffer.native();
  if (native.address == 0) SkipIfCaptureHidAddress(buffer, where);
  return native;
}

void Await(const Point& point, Where where) {
  Must(point.semaphore.Wait(point.value, kPatience), where);
}

void Await(const Queue& queue, Where where) { Must(queue.Finish(kPatience), where); }

void ExpectPending(const Point& point, Where where) {
  ExpectError(point.semaphore.Wait(point.value, kMoment), kDeadlineExceeded, {}, where);
}

void ExpectSoon(absl::FunctionRef<bool()> condition, Where where) {
  // The device has nothing left to do by now, so this needs less than `kPatience`.
  const absl::Time deadline = absl::Now() + absl::Seconds(20);
  while (!condition()) {
    if (absl::Now() > deadline) return Fail(where, "the condition never came true");
    absl::SleepFor(absl::Microseconds(200));
  }
}

void ExpectSameBytes(std::span<const std::byte> actual, std::span<const std::byte> expected,
                     Where where) {
  if (actual.size() != expected.size()) {
    return Fail(where, "got " + std::to_string(actual.size()) + " bytes, expected " +
                           std::to_string(expected.size()));
  }
  // A loop over many megabytes would take seconds under a sanitizer.
  if (actual.empty() || std::memcmp(actual.data(), expected.data(), actual.size()) == 0) return;
  const auto [got, wanted] = std::mismatch(actual.begin(), actual.end(), expected.begin());
  Fail(where, "byte " + std::to_string(got - actual.begin()) + " is " +
                  std::to_string(std::to_integer<int>(*got)) + ", expected " +
                  std::to_string(std::to_integer<int>(*wanted)));
}

void RunThreads(int count, absl::FunctionRef<void(int)> body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (int index = 0; index < count; ++index) {
    threads.emplace_back([&, index] {
      start.arrive_and_wait();
      try {
        body(index);
      } catch (const testing::AssertionException&) {
        return;  // `Must` has reported it.
      }
    });
  }
}

}  // namespace halyard::cts
