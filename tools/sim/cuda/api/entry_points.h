// The functions of the driver API that the stand-in has.

#ifndef HALYARD_TOOLS_SIM_CUDA_API_ENTRY_POINTS_H_
#define HALYARD_TOOLS_SIM_CUDA_API_ENTRY_POINTS_H_

#include <span>
#include <string_view>

namespace halyard::sim::cuda {

// One version of a function's ABI.
struct EntryPoint {
  enum class Kind {
    kEarly,   // It may come before cuInit, and is safe.
    kSafe,    // It leaves stream captures alone.
    kUnsafe,  // It may spoil them. cuda.h has no list, so this is all that is not plainly safe.
  };

  std::string_view name;    // As cuGetProcAddress takes it.
  std::string_view symbol;  // As it is exported.
  int version;
  void* address;
  Kind kind;
};

// The versions of each function are in rising order.
std::span<const EntryPoint> EntryPoints();

const EntryPoint& FindExport(std::string_view symbol);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_TOOLS_SIM_CUDA_API_ENTRY_POINTS_H_
