// A driver as a shared object. C++ types cross the boundary, so a plugin is built from source
// against one release, which it names in the part of its entry point that never changes.

#ifndef HALYARD_DRIVER_PLUGIN_H_
#define HALYARD_DRIVER_PLUGIN_H_

#include <cstdint>

#include "absl/base/config.h"
#include "halyard/driver/driver.h"

#define HALYARD_INTERNAL_TEXT(...) HALYARD_INTERNAL_TEXT_EXPANDED(__VA_ARGS__)
#define HALYARD_INTERNAL_TEXT_EXPANDED(...) #__VA_ARGS__

namespace halyard::driver {

// This number rises with every release that changes a type or a rule of the driver contract.
inline constexpr uint32_t kContractVersion = 2;

// Names the libraries that also decide the layout of the contract's types. The constant is not
// inline, so that a plugin never gets the value of the program that loads it.
constexpr char kLibraries[] =
    "Abseil " HALYARD_INTERNAL_TEXT(ABSL_LTS_RELEASE_VERSION)
    " (" HALYARD_INTERNAL_TEXT(ABSL_OPTION_INLINE_NAMESPACE_NAME) ") with "
#if defined(_LIBCPP_VERSION)
    "libc++";
#elif defined(_GLIBCXX_DEBUG)
    "libstdc++ in debug mode";
#elif _GLIBCXX_USE_CXX11_ABI
    "libstdc++";
#else
    "libstdc++ of the old ABI";
#endif

struct Plugin {
  uint32_t contract_version = kContractVersion;
  const char* libraries = kLibraries;
  DriverEntry (*entry)() = nullptr;
};

}  // namespace halyard::driver

// Defines the entry point, at namespace scope, from the members of a `Plugin`:
//
//   HALYARD_DRIVER_PLUGIN({.entry = my_driver::Entry})
#define HALYARD_DRIVER_PLUGIN(...)                                               \
  extern "C" [[gnu::visibility("default")]] const ::halyard::driver::Plugin*     \
  halyard_driver_plugin() { /* NOLINT(readability-identifier-naming): C name. */ \
    static constexpr ::halyard::driver::Plugin kPlugin = __VA_ARGS__;            \
    return &kPlugin;                                                             \
  }

#endif  // HALYARD_DRIVER_PLUGIN_H_
