// The fixture of the cases that open their device with `?capture=FILE`.

#ifndef CTS_CASES_CAPTURE_FIXTURE_H_
#define CTS_CASES_CAPTURE_FIXTURE_H_

#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <string>

#include "cts/support/fixture.h"
#include "tools/halyard/replay/replay.h"

namespace halyard::cts {

class CaptureTest : public DeviceTest {
 protected:
  void SetUp() override { Open(UriWith("capture=" + path_)); }

  void TearDown() override {
    DeviceTest::TearDown();
    std::filesystem::remove(path_);
  }

  // Of what has been written so far.
  absl::StatusOr<tools::ReplayReport> Replay(const Device& device = Plain()) const {
    tools::CaptureFile capture = Must(tools::CaptureFile::Open(path_));
    return tools::Replay(capture, device, {.verify = true});
  }
  void ExpectVerified(uint64_t least_bytes, Where where = Where::current()) const {
    EXPECT_GE(Must(Replay(), where).compared_bytes, least_bytes);
  }
  // The same physical devices, without the options of the URI under test.
  static Device Plain() { return Must(OpenDevice(DeviceUri().substr(0, DeviceUri().find('?')))); }

  Buffer NewHostWords(size_t count) const {
    return Must(device_.Allocate(4 * count, {.memory = Memory::kHost, .label = "mapped"}));
  }
  static void Write(const Buffer& to, const Words& words) {
    std::ranges::copy(AsBytes(words), to.data());
  }
  void Mix(const Buffer& to, const Buffer& from, uint32_t add, const Order& order = {}) {
    Must(queue_.Dispatch(Find("mix"), {.workgroups = {to.size_bytes() / 4}},
                         {to, ReadOnly(from), add}, order));
  }
  // Keeps the device busy, so that the queue's next work is issued long before it runs.
  void KeepBusy(const Queue& queue) {
    const Buffer word = MakeWords({1});
    Must(queue.Dispatch(Find("churn"), {}, {word, word, kChurnRounds}));
  }
  // A result that no replay can have.
  void StoreTheTime(const Buffer& to) {
    const Buffer ticks = Must(device_.Allocate(8));
    Must(queue_.Timestamp(ticks));
    Mix(Must(to.Slice(0, 4)), ticks, 0);
  }

  const std::string path_ =
      std::filesystem::temp_directory_path() / ("halyard-" + std::to_string(getpid()) + ".hcap");
};

}  // namespace halyard::cts

#endif  // CTS_CASES_CAPTURE_FIXTURE_H_
