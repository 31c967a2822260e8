#include "drivers/vulkan/testing/loader_shim.h"

#include <dlfcn.h>

#include <string>
#include <vector>

namespace halyard::vulkan {
namespace {

struct Replacement {
  std::string name;
  std::function<PFN_vkVoidFunction(PFN_vkVoidFunction)> replace;
};

std::vector<Replacement>& Replacements() {
  static std::vector<Replacement> replacements;
  return replacements;
}

PFN_vkVoidFunction Replace(const std::string& name, PFN_vkVoidFunction function) {
  for (const Replacement& replacement : Replacements()) {
    if (replacement.name == name) function = replacement.replace(function);
  }
  return function;
}

PFN_vkGetDeviceProcAddr real_device_lookup = nullptr;

PFN_vkVoidFunction DeviceLookup(VkDevice device, const char* name) {
  return Replace(name, real_device_lookup(device, name));
}

}  // namespace

void ReplaceSymbol(const char* name,
                   std::function<PFN_vkVoidFunction(PFN_vkVoidFunction)> replace) {
  Replacements().push_back({name, std::move(replace)});
}

void RestoreSymbols() { Replacements().clear(); }

PFN_vkVoidFunction RealSymbol(VkInstance instance, const char* name) {
  static const auto lookup = reinterpret_cast<PFN_vkGetInstanceProcAddr>(
      dlsym(dlopen(HALYARD_REAL_LOADER, RTLD_NOW), "vkGetInstanceProcAddr"));
  return lookup(instance, name);
}

extern "C" PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char* name) {
  const PFN_vkVoidFunction real = RealSymbol(instance, name);
  if (std::string(name) != "vkGetDeviceProcAddr") return Replace(name, real);
  real_device_lookup = reinterpret_cast<PFN_vkGetDeviceProcAddr>(real);
  return reinterpret_cast<PFN_vkVoidFunction>(&DeviceLookup);
}

}  // namespace halyard::vulkan
