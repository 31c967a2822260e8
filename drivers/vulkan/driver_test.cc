// Loaders and devices that lack something, and vendors that fail.

#include <atomic>
#include <string>

#include "drivers/vulkan/testing/fixture.h"

namespace halyard::vulkan {
namespace {

using ::testing::ElementsAre;

class DriverTest : public VulkanTest {
 protected:
  static void Hide(const char* name) {
    ReplaceSymbol(name, [](PFN_vkVoidFunction) { return PFN_vkVoidFunction{}; });
  }

  template <typename Edit>
  static void EditFeatures(Edit edit) {
    HALYARD_INTERCEPT(vkGetPhysicalDeviceFeatures2, [edit](auto next, auto device,
                                                           VkPhysicalDeviceFeatures2* features) {
      next(device, features);
      auto* link = static_cast<VkBaseOutStructure*>(features->pNext);
      while (link->sType != VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES) {
        link = link->pNext;
      }
      edit(features->features, *reinterpret_cast<VkPhysicalDeviceVulkan12Features*>(link));
    });
  }

  static void ReportVersion(uint32_t version) {
    HALYARD_INTERCEPT(vkGetPhysicalDeviceProperties,
                      [version](auto next, auto device, VkPhysicalDeviceProperties* properties) {
                        next(device, properties);
                        properties->apiVersion = version;
                      });
  }

  // Both a listing and an explicit URI must give the reason.
  static void ExpectUnavailable(const std::string& reason) {
    EXPECT_THAT(ListDevices(), testing::Contains(testing::FieldsAre(
                                   "vulkan", IsError(kUnavailable, reason), testing::IsEmpty())));
    EXPECT_THAT(OpenDevice("vulkan").status(), IsError(kUnavailable, reason));
  }

  std::atomic<VkResult> error_ = VK_SUCCESS;
};

TEST_F(DriverTest, LoaderWithoutAVendorIsUnavailable) {
  error_ = VK_ERROR_INCOMPATIBLE_DRIVER;
  HALYARD_FAIL(vkCreateInstance, error_);
  ExpectUnavailable("found no Vulkan driver");
}

TEST_F(DriverTest, VendorWithoutADeviceIsUnavailable) {
  error_ = VK_ERROR_INITIALIZATION_FAILED;
  HALYARD_FAIL(vkEnumeratePhysicalDevices, error_);
  ExpectUnavailable("no Vulkan driver found a device");
}

TEST_F(DriverTest, LoaderWithoutPortabilityEnumerationWorks) {
  HALYARD_INTERCEPT(vkCreateInstance, [](auto next, const VkInstanceCreateInfo* info,
                                         auto... rest) {
    return info->enabledExtensionCount > 0 ? VK_ERROR_EXTENSION_NOT_PRESENT : next(info, rest...);
  });
  EXPECT_EQ(OpenDevice("vulkan").status(), absl::OkStatus());
}

TEST_F(DriverTest, MissingRequiredSymbolIsNamedWithItsLibrary) {
  Hide("vkWaitSemaphores");
  EXPECT_THAT(OpenDevice("vulkan").status(),
              IsError(kUnavailable, "libvulkan.so.1 has no vkWaitSemaphores"));
  Hide("vkCreateDevice");
  ExpectUnavailable("libvulkan.so.1 has no vkCreateDevice");
}

TEST_F(DriverTest, MissingOptionalSymbolRemovesOnlyItsCapability) {
  Hide("vkGetMemoryHostPointerPropertiesEXT");
  Open();
  EXPECT_FALSE(device_.info().capabilities.host_import);
  const Buffer total = Make({1});
  Run(LoadAdd(), {}, {total, total, 2u});
  EXPECT_THAT(Read(total), ElementsAre(3));
}

TEST_F(DriverTest, OldDeviceIsLeftOutWithTheReason) {
  ReportVersion(VK_API_VERSION_1_1);
  ExpectUnavailable("has Vulkan 1.1, and 1.2 is needed");
}

TEST_F(DriverTest, DeviceWithoutAddressesIsLeftOutWithTheReason) {
  EditFeatures([](auto&, auto& v12) { v12.bufferDeviceAddress = VK_FALSE; });
  ExpectUnavailable("lacks bufferDeviceAddress");
}

TEST_F(DriverTest, ListingCreatesNoDevice) {
  std::atomic<int> devices = 0;
  HALYARD_COUNT(vkCreateDevice, devices);
  EXPECT_THAT(ListDevices(), testing::Contains(testing::FieldsAre(
                                 "vulkan", absl::OkStatus(), testing::Not(testing::IsEmpty()))));
  EXPECT_EQ(devices, 0);
}

TEST_F(DriverTest, UnifiedTakesOnlyZeroOrOne) {
  EXPECT_THAT(OpenDevice("vulkan://?unified=maybe").status(), IsError(kInvalidArgument, "'maybe'"));
}

TEST_F(DriverTest, PlainVulkan12DeviceRunsTheHeaderAndRefusesWhatItLacks) {
  ReportVersion(VK_API_VERSION_1_2);
  EditFeatures([](auto& v10, auto& v12) {
    v10 = {};
    v12 = {.sType = v12.sType,
           .pNext = v12.pNext,
           .timelineSemaphore = VK_TRUE,
           .bufferDeviceAddress = VK_TRUE};
  });
  Open();
  const Buffer total = Make({0, 0});
  Must(queue_.Fill(total, uint64_t{1}));
  Run(LoadAdd(), {}, {total, total, 2u});
  EXPECT_THAT(Read(total), ElementsAre(3, 0));

  const auto load = [&](const std::string& members, const char* flags = "") {
    const std::string source = R"(
        #extension GL_EXT_scalar_block_layout : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0, scalar) buffer To {)" +
                               members + "}; void main() { ++to; }";
    return device_.LoadExecutable(Compile(source, flags)).status();
  };
  EXPECT_THAT(load("int64_t to;"), IsError(kUnimplemented, "shaderInt64"));
  EXPECT_THAT(load("double to;"), IsError(kUnimplemented, "shaderFloat64"));
  EXPECT_THAT(load("float first; vec4 to;"), IsError(kUnimplemented, "scalarBlockLayout"));
  EXPECT_THAT(load("int to;", "--target-env=vulkan1.3"), IsError(kUnimplemented, "Vulkan 1.3"));
}

TEST_F(DriverTest, ExhaustedMemoryNamesTheVendorsErrorAndPasses) {
  HALYARD_FAIL(vkAllocateMemory, error_);
  Open();
  error_ = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  EXPECT_THAT(device_.Allocate(1024).status(),
              IsError(kResourceExhausted, "VK_ERROR_OUT_OF_DEVICE_MEMORY"));
  error_ = VK_SUCCESS;
  EXPECT_EQ(device_.Allocate(1024).status(), absl::OkStatus());
}

TEST_F(DriverTest, PipelineThatFailsCanBeAskedForAgain) {
  HALYARD_FAIL(vkCreateComputePipelines, error_);
  Open();
  const Executable program = Must(device_.LoadExecutable(Compile("void main() {}")));
  error_ = VK_ERROR_OUT_OF_HOST_MEMORY;
  EXPECT_THAT(program.FindKernel("main").status(),
              IsError(kResourceExhausted, "VK_ERROR_OUT_OF_HOST_MEMORY"));
  error_ = VK_SUCCESS;
  EXPECT_EQ(program.FindKernel("main").status(), absl::OkStatus());
}

TEST_F(DriverTest, ListWhoseSubmissionFailedRunsLaterWithTheRightTable) {
  std::atomic<VkResult> errors[3] = {};
  HALYARD_FAIL(vkBeginCommandBuffer, errors[0]);
  HALYARD_FAIL(vkEndCommandBuffer, errors[1]);
  HALYARD_FAIL(vkQueueSubmit, errors[2]);
  Open();
  Recorder recorder = device_.Record();
  recorder.Dispatch(LoadAdd(), {}, {Slot(0), Slot(0), 1u});
  const CommandBuffer count = Must(recorder.Finish());
  for (std::atomic<VkResult>& error : errors) {
    const Buffer first = Make({0});
    const Buffer second = Make({0});
    const Queue doomed = Must(device_.CreateQueue());
    HoldDevice();
    Must(queue_.Execute(count, {first}));
    error = VK_ERROR_OUT_OF_HOST_MEMORY;
    doomed.Execute(count, {second}).IgnoreError();
    error = VK_SUCCESS;
    Must(queue_.Execute(count, {second}));
    ReleaseDevice();
    EXPECT_THAT(doomed.Finish(), IsError(kResourceExhausted, "VK_ERROR_OUT_OF_HOST_MEMORY"));
    Must(queue_.Finish());
    EXPECT_THAT(Read(first), ElementsAre(1));
    EXPECT_THAT(Read(second), ElementsAre(1));
  }
}

TEST_F(DriverTest, LostDeviceFailsItsWaitersAndCanBeOpenedAgain) {
  // The work is dropped, since a lost device touches no memory.
  HALYARD_INTERCEPT(vkQueueSubmit, [](auto...) { return VK_SUCCESS; });
  HALYARD_FAIL(vkWaitSemaphores, error_);
  Open();
  const Semaphore done;
  Must(queue_.Fill(Make({0}), 1u, {.signal = {done.At(1)}}));
  error_ = VK_ERROR_DEVICE_LOST;
  EXPECT_THAT(done.Wait(1), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
  EXPECT_THAT(device_.Allocate(1).status(), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
  queue_ = {};
  device_ = {};
  EXPECT_EQ(OpenDevice("vulkan").status(), absl::OkStatus());
}

TEST_F(DriverTest, LossAtSubmissionIsDataLoss) {
  HALYARD_FAIL(vkQueueSubmit, error_);
  Open();
  error_ = VK_ERROR_DEVICE_LOST;
  queue_.Fill(Make({0}), 1u).IgnoreError();
  EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "VK_ERROR_DEVICE_LOST"));
}

TEST_F(DriverTest, SemaphoreThatJumpsPastAllWorkIsALoss) {
  HALYARD_INTERCEPT(vkQueueSubmit, [](auto...) { return VK_SUCCESS; });
  HALYARD_INTERCEPT(vkGetSemaphoreCounterValue, [](auto, auto, auto, uint64_t* value) {
    *value = ~uint64_t{0};
    return VK_SUCCESS;
  });
  Open();
  queue_.Fill(Make({0}), 1u).IgnoreError();
  EXPECT_THAT(queue_.Finish(), IsError(kDataLoss, "lost"));
}

}  // namespace
}  // namespace halyard::vulkan
