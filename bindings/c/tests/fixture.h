// The fixture of the C API's tests, which link nothing of Halyard but libhalyard.so.

#ifndef BINDINGS_C_TESTS_FIXTURE_H_
#define BINDINGS_C_TESTS_FIXTURE_H_

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <halyard/c_api.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "cts_portable_kernels.h"

#define EXPECT_OK(...) EXPECT_TRUE(Is(__VA_ARGS__, HALYARD_OK))

namespace halyard::c {

using Words = std::vector<uint32_t>;

// Releases the error.
inline testing::AssertionResult Is(halyard_error* error, halyard_code code,
                                   const std::string& text = "") {
  const halyard_code actual = halyard_error_code(error);
  const std::string message = halyard_error_message(error);
  halyard_error_release(error);
  if (actual == code && message.find(text) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "code " << actual << ": " << message;
}

// Has a device of two physical ones, with a queue on the first.
class CApiTest : public testing::Test {
 protected:
  void SetUp() override {
    device_ = Make(halyard_device_release, halyard_open_device, "cpu://0,0");
    queue_ = Make(halyard_queue_release, halyard_device_create_queue, device_, nullptr);
    program_ = Make(halyard_executable_release, halyard_device_load_executable, device_,
                    cts_portable_kernels().data(), cts_portable_kernels().size(), nullptr);
    mix_ = Make(halyard_kernel_release, halyard_executable_find_kernel, program_, "mix", nullptr);
  }

  // In the order of making, so that each is released before what was made from it.
  void TearDown() override {
    for (const std::function<void()>& release : releases_) release();
  }

  // Calls a function whose last parameter receives a handle, which the fixture will release.
  template <typename Handle, typename Function, typename... Arguments>
  Handle* Make(void (*release)(Handle*), Function function, Arguments... arguments) {
    Handle* handle = nullptr;
    EXPECT_OK(function(arguments..., &handle));
    releases_.push_back([=] { release(handle); });
    return handle;
  }

  halyard_semaphore* NewSemaphore() {
    return Make(halyard_semaphore_release, halyard_semaphore_create, nullptr);
  }

  halyard_buffer* NewBuffer(const Words& words) {
    const size_t size_bytes = 4 * words.size();
    halyard_buffer* buffer =
        Make(halyard_buffer_release, halyard_device_allocate, device_, size_bytes, nullptr);
    EXPECT_OK(
        halyard_queue_upload(queue_, halyard_whole(buffer), words.data(), size_bytes, nullptr));
    return buffer;
  }

  Words Download(const halyard_buffer* buffer) const {
    Words words(halyard_buffer_size_bytes(buffer) / 4);
    EXPECT_OK(halyard_queue_download(queue_, words.data(), 4 * words.size(), halyard_whole(buffer),
                                     nullptr));
    return words;
  }

  halyard_device* device_ = nullptr;
  halyard_queue* queue_ = nullptr;
  halyard_executable* program_ = nullptr;
  halyard_kernel* mix_ = nullptr;  // to[i] = 3 * from[i] + add

 private:
  std::vector<std::function<void()>> releases_;
};

}  // namespace halyard::c

#endif  // BINDINGS_C_TESTS_FIXTURE_H_
