// Prints the versions of the Vulkan loader and of each device's driver, for the kit's report.

#include <vulkan/vulkan.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_format.h"

namespace {

std::string VersionText(uint32_t version) {
  return absl::StrFormat("%d.%d.%d", VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version),
                         VK_API_VERSION_PATCH(version));
}

void PrintDevice(VkPhysicalDevice device) {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): Vulkan fills it in.
  VkPhysicalDeviceDriverProperties driver = {};
  driver.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES;
  VkPhysicalDeviceProperties2 all = {};
  all.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2;
  vkGetPhysicalDeviceProperties(device, &all.properties);
  if (all.properties.apiVersion >= VK_API_VERSION_1_2) {
    all.pNext = &driver;
    vkGetPhysicalDeviceProperties2(device, &all);
  }
  absl::PrintF("Vulkan %s on %s: %s %s (%#x)\n", VersionText(all.properties.apiVersion),
               all.properties.deviceName, driver.driverName, driver.driverInfo,
               all.properties.driverVersion);
}

}  // namespace

// A machine without a Vulkan driver is no failure.
int main() {
  uint32_t version = 0;
  vkEnumerateInstanceVersion(&version);
  absl::PrintF("Vulkan loader %s\n", VersionText(version));

  VkApplicationInfo application = {};
  application.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO;
  application.apiVersion = VK_API_VERSION_1_2;
  VkInstanceCreateInfo info = {};
  info.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO;
  info.pApplicationInfo = &application;
  VkInstance instance = VK_NULL_HANDLE;
  if (const VkResult result = vkCreateInstance(&info, nullptr, &instance); result != VK_SUCCESS) {
    absl::PrintF("vkCreateInstance gave VkResult %d\n", int{result});
    return 0;
  }
  const absl::Cleanup destroy = [instance] { vkDestroyInstance(instance, nullptr); };

  uint32_t count = 0;
  if (vkEnumeratePhysicalDevices(instance, &count, nullptr) != VK_SUCCESS) return 0;
  std::vector<VkPhysicalDevice> devices(count);
  if (vkEnumeratePhysicalDevices(instance, &count, devices.data()) < 0) return 0;
  devices.resize(count);
  for (VkPhysicalDevice device : devices) PrintDevice(device);
  return 0;
}
