// The functions of the driver API that the stand-in has.

#ifndef HALYARD_CTS_SIM_CUDA_API_ENTRY_POINTS_H_
#define HALYARD_CTS_SIM_CUDA_API_ENTRY_POINTS_H_

#include <span>
#include <string_view>

namespace halyard::sim::cuda {

// One version of a function's ABI.
struct EntryPoint {
  std::string_view name;    // As cuGetProcAddress takes it.
  std::string_view symbol;  // As it is exported.
  int version;
  void* address;
  bool needs_init;
};

// The versions of each function are in rising order.
std::span<const EntryPoint> EntryPoints();

const EntryPoint& FindExport(std::string_view symbol);

}  // namespace halyard::sim::cuda

#endif  // HALYARD_CTS_SIM_CUDA_API_ENTRY_POINTS_H_
