#include "drivers/vulkan/testing/fixture.h"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

#define HALYARD_REAL(name) Real<PFN_##name>(#name)

namespace halyard::vulkan {

Image RunTool(std::string command, const std::vector<std::string_view>& inputs) {
  const std::filesystem::path folder = absl::StrCat(testing::TempDir(), "/halyard-", getpid());
  std::filesystem::create_directory(folder);
  const absl::Cleanup remove = [&] { std::filesystem::remove_all(folder); };
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::filesystem::path input = folder / std::to_string(i);
    std::ofstream(input, std::ios::binary) << inputs[i];
    absl::StrAppend(&command, " '", input.string(), "'");
  }
  const std::filesystem::path output = folder / "output";
  absl::StrAppend(&command, " -o '", output.string(), "'");
  // NOLINTNEXTLINE(bugprone-command-processor): the test's own words.
  if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
  Image image(std::filesystem::file_size(output));
  std::ifstream(output, std::ios::binary)
      .read(reinterpret_cast<char*>(image.data()), std::ssize(image));
  return image;
}

namespace {

VkBool32 Report(VkDebugUtilsMessageSeverityFlagBitsEXT, VkDebugUtilsMessageTypeFlagsEXT,
                const VkDebugUtilsMessengerCallbackDataEXT* data, void*) {
  ADD_FAILURE() << data->pMessage;
  return VK_FALSE;
}

}  // namespace

void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

testing::Matcher<absl::Status> IsError(absl::StatusCode code, const std::string& text) {
  const auto message = [](const absl::Status& status) { return status.ToString(); };
  return testing::AllOf(testing::Property(&absl::Status::code, code),
                        testing::ResultOf(message, testing::HasSubstr(text)));
}

Image Compile(std::string_view glsl, std::string_view flags) {
  return RunTool("'" HALYARD_GLSLC
                 "' -fshader-stage=compute --target-env=vulkan1.2 "
                 "-I '" HALYARD_KERNEL_HEADERS "' " +
                     std::string(flags),
                 {"#version 460\n" + std::string(glsl)});
}

Image CompileOnHeader(std::string_view glsl, std::string_view flags) {
  return Compile("#include <halyard/kernel.glsl>\n" + std::string(glsl), flags);
}

Image Assemble(std::string_view assembly) {
  return RunTool("'" HALYARD_SPIRV_AS "' --target-env vulkan1.2", {assembly});
}

Image Link(std::initializer_list<Image> modules) {
  std::vector<std::string_view> inputs;
  for (const Image& image : modules) {
    inputs.emplace_back(reinterpret_cast<const char*>(image.data()), image.size());
  }
  return RunTool("'" HALYARD_SPIRV_LINK "' --target-env vulkan1.2", inputs);
}

Words Read(const Buffer& buffer) {
  Words words(buffer.size_bytes() / sizeof(uint32_t));
  std::memcpy(words.data(), buffer.data(), words.size() * sizeof(uint32_t));
  return words;
}

void VulkanTest::ValidateInstances() {
  HALYARD_INTERCEPT(vkCreateInstance, [this](auto next, const VkInstanceCreateInfo* given,
                                             auto allocator, VkInstance* instance) {
    const auto synchronization = VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT;
    const VkValidationFeaturesEXT features = {.sType = VK_STRUCTURE_TYPE_VALIDATION_FEATURES_EXT,
                                              .enabledValidationFeatureCount = 1,
                                              .pEnabledValidationFeatures = &synchronization};
    const char* const layer = "VK_LAYER_KHRONOS_validation";
    std::vector<const char*> extensions(
        given->ppEnabledExtensionNames,
        given->ppEnabledExtensionNames + given->enabledExtensionCount);
    extensions.push_back(VK_EXT_DEBUG_UTILS_EXTENSION_NAME);
    VkInstanceCreateInfo info = *given;
    info.pNext = &features;
    info.enabledLayerCount = 1;
    info.ppEnabledLayerNames = &layer;
    info.enabledExtensionCount = extensions.size();
    info.ppEnabledExtensionNames = extensions.data();
    if (const VkResult result = next(&info, allocator, instance); result != VK_SUCCESS) {
      return result;
    }
    instance_ = *instance;
    const VkDebugUtilsMessengerCreateInfoEXT messenger = {
        .sType = VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_WARNING_BIT_EXT |
                           VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT,
        .pfnUserCallback = &Report};
    return HALYARD_REAL(vkCreateDebugUtilsMessengerEXT)(instance_, &messenger, nullptr,
                                                        &messenger_);
  });
  HALYARD_INTERCEPT(vkDestroyInstance, [this](auto next, VkInstance instance, auto allocator) {
    EXPECT_EQ(instance, instance_) << "a test has one instance at a time";
    HALYARD_REAL(vkDestroyDebugUtilsMessengerEXT)(instance, messenger_, nullptr);
    next(instance, allocator);
    instance_ = VK_NULL_HANDLE;
  });
}

void VulkanTest::ListOnlyLavapipe() {
  HALYARD_INTERCEPT(vkEnumeratePhysicalDevices, [this](auto next, VkInstance instance,
                                                       uint32_t* count, VkPhysicalDevice* only) {
    next(instance, count, nullptr);
    std::vector<VkPhysicalDevice> all(*count);
    next(instance, count, all.data());
    const auto software = std::ranges::find_if(all, [this](VkPhysicalDevice device) {
      VkPhysicalDeviceProperties properties;
      HALYARD_REAL(vkGetPhysicalDeviceProperties)(device, &properties);
      return properties.vendorID == VK_VENDOR_ID_MESA;
    });
    *count = software != all.end() ? 1 : 0;
    if (only != nullptr) std::copy_n(software, *count, only);
    return VK_SUCCESS;
  });
}

VulkanTest::VulkanTest() {
  ValidateInstances();
  ListOnlyLavapipe();
  const auto apart_from_signals = [this](auto next, auto... arguments) {
    const std::lock_guard lock(signal_mutex_);
    return next(arguments...);
  };
  HALYARD_INTERCEPT(vkGetSemaphoreCounterValue, apart_from_signals);
  HALYARD_INTERCEPT(vkWaitSemaphores, apart_from_signals);
  HALYARD_INTERCEPT(vkGetDeviceQueue, [this](auto next, VkDevice device, uint32_t family,
                                             uint32_t index, VkQueue* queue) {
    next(device, family, index, queue);
    vk_device_ = device;
    vk_queue_ = *queue;
  });
}

VulkanTest::~VulkanTest() {
  if (gate_ != VK_NULL_HANDLE) ReleaseDevice();
  queue_ = {};
  device_ = {};
  EXPECT_EQ(instance_, VK_NULL_HANDLE) << "the instance outlived every handle";
  RestoreSymbols();
}

void VulkanTest::Open(std::string_view uri) {
  device_ = Must(OpenDevice(uri));
  queue_ = Must(device_.CreateQueue());
}

Kernel VulkanTest::Load(const Image& module, const KernelOptions& options) const {
  return Must(Must(device_.LoadExecutable(module)).FindKernel("main", options));
}

Kernel VulkanTest::LoadAdd() const {
  static const Image module = CompileOnHeader(R"(
      HALYARD_ARGUMENTS { UintPtr to; UintPtr from; uint number; };
      void main() { args.to.at[0] = args.from.at[0] + args.number; })");
  return Load(module);
}

Buffer VulkanTest::Make(const Words& contents) const {
  const size_t size_bytes = contents.size() * sizeof(uint32_t);
  Buffer buffer = Must(device_.Allocate(size_bytes, {.memory = Memory::kHost}));
  std::memcpy(buffer.data(), contents.data(), size_bytes);
  return buffer;
}

void VulkanTest::Run(const Kernel& kernel, const Launch& launch,
                     absl::Span<const Argument> arguments) const {
  Must(queue_.Dispatch(kernel, launch, arguments));
  Must(queue_.Finish());
}

void VulkanTest::HoldDevice() {
  const VkSemaphoreTypeCreateInfo type = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                          .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  const VkSemaphoreCreateInfo semaphore = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO,
                                           .pNext = &type};
  ASSERT_EQ(HALYARD_REAL(vkCreateSemaphore)(vk_device_, &semaphore, nullptr, &gate_), VK_SUCCESS);
  const uint64_t value = 1;
  const VkPipelineStageFlags stages = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  const VkTimelineSemaphoreSubmitInfo timeline = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .waitSemaphoreValueCount = 1,
      .pWaitSemaphoreValues = &value};
  const VkSubmitInfo wait = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                             .pNext = &timeline,
                             .waitSemaphoreCount = 1,
                             .pWaitSemaphores = &gate_,
                             .pWaitDstStageMask = &stages};
  ASSERT_EQ(HALYARD_REAL(vkQueueSubmit)(vk_queue_, 1, &wait, VK_NULL_HANDLE), VK_SUCCESS);
}

void VulkanTest::ReleaseDevice() {
  const std::lock_guard lock(signal_mutex_);
  const VkSemaphoreSignalInfo signal = {
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_SIGNAL_INFO, .semaphore = gate_, .value = 1};
  EXPECT_EQ(HALYARD_REAL(vkSignalSemaphore)(vk_device_, &signal), VK_SUCCESS);
  EXPECT_EQ(HALYARD_REAL(vkQueueWaitIdle)(vk_queue_), VK_SUCCESS);
  HALYARD_REAL(vkDestroySemaphore)(vk_device_, std::exchange(gate_, VK_NULL_HANDLE), nullptr);
}

}  // namespace halyard::vulkan
