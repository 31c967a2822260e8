// What the vulkan driver's tests share.

#ifndef HALYARD_DRIVERS_VULKAN_TESTING_FIXTURE_H_
#define HALYARD_DRIVERS_VULKAN_TESTING_FIXTURE_H_

#include <vulkan/vulkan_core.h>

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <mutex>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// IWYU pragma: begin_exports
#include "drivers/vulkan/testing/loader_shim.h"
#include "drivers/vulkan/testing/pose.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "halyard/halyard.h"
// IWYU pragma: end_exports

namespace halyard::vulkan {

using enum absl::StatusCode;
using Image = std::vector<std::byte>;
using Words = std::vector<uint32_t>;

// These end the test unless the call succeeded.
void Must(const absl::Status& status);

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// Matches a status with this code whose message has `text` in it.
testing::Matcher<absl::Status> IsError(absl::StatusCode code, const std::string& text);

// Gives what `command INPUT... -o OUTPUT` writes.
Image RunTool(std::string command, const std::vector<std::string_view>& inputs);
// Runs glslc on the source, which follows "#version 460".
Image Compile(std::string_view glsl, std::string_view flags = "");
// The same, with <halyard/kernel.glsl> included.
Image CompileOnHeader(std::string_view glsl, std::string_view flags = "");
// Runs spirv-as.
Image Assemble(std::string_view assembly);
// Runs spirv-link.
Image Link(std::initializer_list<Image> modules);

// The contents of a buffer in host memory.
Words Read(const Buffer& buffer);

// The only device is lavapipe, whatever else the machine has. Every instance has the validation
// layer, with its synchronization checks, and any message from it fails the test.
class VulkanTest : public testing::Test {
 protected:
  VulkanTest();
  ~VulkanTest() override;

  // Call it after intercepting.
  void Open(std::string_view uri = "vulkan");

  Kernel Load(const Image& module, const KernelOptions& options = {}) const;
  // Takes `to`, `from` and a number, and sets `to[0] = from[0] + number`.
  Kernel LoadAdd() const;
  // In host memory.
  Buffer Make(const Words& contents) const;
  // Dispatches and waits.
  void Run(const Kernel& kernel, const Launch& launch, absl::Span<const Argument> arguments) const;

  // Between these two the vendor takes work and starts none of it.
  void HoldDevice();
  void ReleaseDevice();

  Device device_;
  Queue queue_;

 private:
  void ValidateInstances();
  void ListOnlyLavapipe();

  template <typename Function>
  Function Real(const char* name) const {
    return reinterpret_cast<Function>(RealSymbol(instance_, name));
  }

  VkInstance instance_ = VK_NULL_HANDLE;
  VkDebugUtilsMessengerEXT messenger_ = VK_NULL_HANDLE;
  VkDevice vk_device_ = VK_NULL_HANDLE;
  VkQueue vk_queue_ = VK_NULL_HANDLE;
  VkSemaphore gate_ = VK_NULL_HANDLE;
  // The validation layer deadlocks if a thread sees the effect of a host signal before the call
  // that made it has returned.
  std::mutex signal_mutex_;
};

}  // namespace halyard::vulkan

#endif  // HALYARD_DRIVERS_VULKAN_TESTING_FIXTURE_H_
