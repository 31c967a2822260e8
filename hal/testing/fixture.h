// The fixture of the core's tests.

#ifndef HAL_TESTING_FIXTURE_H_
#define HAL_TESTING_FIXTURE_H_

#include <gtest/gtest.h>

#include <chrono>
#include <cstdint>
#include <span>
#include <string>
#include <thread>

#include "absl/time/clock.h"
#include "hal/testing/fake_driver.h"
#include "halyard/halyard.h"

#define EXPECT_OK(...) EXPECT_EQ((__VA_ARGS__), absl::OkStatus())
#define ASSERT_OK(...) ASSERT_EQ((__VA_ARGS__), absl::OkStatus())

namespace halyard::fake {

inline constexpr absl::Duration kPatience = absl::Seconds(20);
// Long enough for the watcher to have looked several times.
inline constexpr absl::Duration kMoment = absl::Milliseconds(20);

inline testing::AssertionResult IsError(const absl::Status& status, absl::StatusCode code,
                                        const std::string& text) {
  if (status.code() == code && std::string(status.message()).find(text) != std::string::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << status;
}

// Waits for something that another thread is to bring about, without calling the library.
template <typename Condition>
bool Eventually(Condition condition) {
  for (const absl::Time deadline = absl::Now() + kPatience; absl::Now() < deadline;) {
    if (condition()) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return false;
}

// Queues a, b and c are on the hardware queues 0, 1 and 2.
class FakeDeviceTest : public testing::Test {
 protected:
  void SetUp() override { Open("fake"); }

  void TearDown() override {
    for (auto& paused : world.paused) paused = false;
    Drop();
    EXPECT_TRUE(Eventually([this] { return world.live_objects == 0; }));
  }

  void Open(const std::string& uri) {
    Drop();
    device = OpenDevice(uri).value();
    for (Queue* queue : {&a, &b, &c}) *queue = device.CreateQueue().value();
    add = device.LoadExecutable(Program()).value().FindKernel("add").value();
  }

  void Drop() {
    a = b = c = {};
    add = {};
    device = {};
  }

  // A zeroed word of host memory.
  Buffer NewWord() const {
    Buffer word = device.Allocate(sizeof(uint32_t), {.memory = Memory::kHost}).value();
    Word(word) = 0;
    return word;
  }

  static uint32_t& Word(const Buffer& buffer) {
    return *reinterpret_cast<uint32_t*>(buffer.data());
  }

  World world;
  Device device;
  Queue a, b, c;
  Kernel add;
};

}  // namespace halyard::fake

#endif  // HAL_TESTING_FIXTURE_H_
