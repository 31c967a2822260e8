// The fixture of nearly every case.

#ifndef CTS_SUPPORT_FIXTURE_H_
#define CTS_SUPPORT_FIXTURE_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

// IWYU pragma: begin_exports
#include "absl/functional/any_invocable.h"
#include "cts/support/check.h"
#include "cts/support/data.h"
#include "cts/support/runner.h"
#include "gtest/gtest.h"
#include "halyard/halyard.h"
// IWYU pragma: end_exports

namespace halyard::cts {

inline constexpr Memory kBothMemories[] = {Memory::kDevice, Memory::kHost};

// The URI under test, with `option` ("key=value") in place of any value that it has for that key.
std::string UriWith(std::string_view option);
std::string UriWith(std::initializer_list<std::string_view> options);

// One of the kernels in kernels/portable.cc, from a load of its own.
Kernel LoadKernel(const Device& device, std::string_view name);

// Counts the runs of callbacks, which may outlive it.
class Tally {
 public:
  absl::AnyInvocable<absl::Status()> Call() const;
  ImportOptions Release() const;
  int count() const { return *count_; }

 private:
  std::shared_ptr<std::atomic<int>> count_ = std::make_shared<std::atomic<int>>(0);
};

// A host call that keeps its worker until the point is reached.
absl::AnyInvocable<absl::Status()> BlockUntil(const Point& point);

// Gives each case a device and a queue of its own. Afterwards it checks the guard bytes round the
// buffers that it made, and that all device memory has been released.
class DeviceTest : public testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  // For a fixture with a `SetUp` of its own.
  void Open(const std::string& uri);
  // Starts over with a device that was opened with `UriWith(option)`.
  void Reopen(std::string_view option);

  Queue NewQueue() const;
  // The kernels in kernels/portable.cc, loaded on first use.
  const Executable& Program();
  Kernel Find(std::string_view name);
  // Whether the bundle has a variant for one of the device's targets.
  bool Takes(std::span<const std::byte> bundle) const;

  // A 256-aligned slice between guard bytes, with these contents. The fixture keeps its storage, so
  // cases about lifetime call `Device::Allocate` themselves.
  Buffer MakeBytes(std::span<const std::byte> contents, Memory memory = Memory::kDevice,
                   QueueAffinity affinity = kAnyAffinity);
  Buffer MakeWords(const Words& contents, Memory memory = Memory::kDevice);

  // These wait for `queue_` and then read the buffer.
  Data ReadBytes(const Buffer& buffer, Where where = Where::current());
  void ExpectBytes(const Buffer& buffer, std::span<const std::byte> expected,
                   Where where = Where::current());
  void ExpectWords(const Buffer& buffer, const Words& expected, Where where = Where::current());

  // A command buffer of one dispatch: `mix` from slot 1 to slot 0.
  CommandBuffer RecordMix(size_t words, uint32_t add, const RecordOptions& options = {});

  void ExpectLiveBytesSoon(uint64_t size_bytes, Where where = Where::current()) const;

  Device device_;
  Queue queue_;

 private:
  Queue own_queue_;  // Sets buffers up, even while `queue_` is held or has failed.
  std::optional<Executable> program_;
  std::vector<Buffer> guarded_;
};

}  // namespace halyard::cts

#endif  // CTS_SUPPORT_FIXTURE_H_
