// A library that takes the Vulkan loader's name and forwards to it, so that tests can stand between
// the driver and the vendor. A program that links it has it found as the loader already loaded.

#ifndef HALYARD_DRIVERS_VULKAN_TESTING_LOADER_SHIM_H_
#define HALYARD_DRIVERS_VULKAN_TESTING_LOADER_SHIM_H_

#include <vulkan/vulkan_core.h>

#include <functional>
#include <optional>
#include <utility>

namespace halyard::vulkan {

// From now on, a lookup of the function `name` gives `replace(what it would have given)`.
void ReplaceSymbol(const char* name, std::function<PFN_vkVoidFunction(PFN_vkVoidFunction)> replace);
void RestoreSymbols();

// The real loader's function.
PFN_vkVoidFunction RealSymbol(VkInstance instance, const char* name);

// A function pointer has no room for a hook, so each type of hook has storage of its own.
template <typename Result, typename... Arguments, typename Hook>
void Intercept(const char* name, Result (*)(Arguments...), Hook hook) {
  static std::optional<Hook> kept;
  static Result (*next)(Arguments...);
  kept.emplace(std::move(hook));
  ReplaceSymbol(name, [](PFN_vkVoidFunction found) {
    next = reinterpret_cast<decltype(next)>(found);
    const decltype(next) call = [](Arguments... arguments) { return (*kept)(next, arguments...); };
    return reinterpret_cast<PFN_vkVoidFunction>(call);
  });
}

}  // namespace halyard::vulkan

// Devices that are opened from now on call the lambda instead of the function `name`. It is given
// that function and then the arguments.
#define HALYARD_INTERCEPT(name, ...) ::halyard::vulkan::Intercept(#name, PFN_##name{}, __VA_ARGS__)

// Adds each call to a counter.
#define HALYARD_COUNT(name, counter)                                           \
  HALYARD_INTERCEPT(name, [count = &(counter)](auto next, auto... arguments) { \
    ++*count;                                                                  \
    return next(arguments...);                                                 \
  })

// Fails each call with the value of a `std::atomic<VkResult>`, unless that is VK_SUCCESS.
#define HALYARD_FAIL(name, result)                                            \
  HALYARD_INTERCEPT(name, [error = &(result)](auto next, auto... arguments) { \
    const VkResult injected = *error;                                         \
    return injected != VK_SUCCESS ? injected : next(arguments...);            \
  })

#endif  // HALYARD_DRIVERS_VULKAN_TESTING_LOADER_SHIM_H_
