// The stream driver serves APIs that are shaped like CUDA's. Its templates take a `Vendor`: one
// open device of such an API, with these members. All functions are const and thread-safe, and
// errors have the codes of the driver contract.
//
//   Stream, Event, Module, Function, Graph, GraphNode, GraphExec, DeviceMemory, HostMemory
//       Pointer types, each different from the others.
//   kNoCodeError
//       For `driver::Device::no_code_error`.
//   Scope(const Vendor&)
//       While it lives, the thread may call the functions below. It restores the thread's state.
//   Destroy(handle)
//       For each type that a function gives as `Owned`.
//   AllocateDevice, AllocateHost, Register, Unregister, PinnedEnd
//       Pinned memory has the same address on host and device.
//   CreateStream, Synchronize, WaitEvent, LaunchKernel, LaunchHostFunction, Memset, Memcpy
//   CreateEvent, RecordEvent, QueryEvent
//   Load, LoadBuiltins, FindFunction, FindGlobal, Limits, AllowSharedMemory
//   has_graphs, CreateGraph, AddKernelNode, AddEmptyNode, Instantiate, SetKernelNode, LaunchGraph
//
// drivers/cuda/context.h has their signatures.

#ifndef HALYARD_DRIVERS_COMMON_VENDOR_H_
#define HALYARD_DRIVERS_COMMON_VENDOR_H_

#include <array>
#include <cstdint>
#include <memory>
#include <type_traits>

#include "halyard/driver/executable.h"
#include "halyard/reflection.h"

namespace halyard::stream {

template <typename Vendor>
struct Destroyer {
  const Vendor* vendor = nullptr;

  template <typename Handle>
  void operator()(Handle handle) const {
    const typename Vendor::Scope scope(*vendor);
    vendor->Destroy(handle);
  }
};

// A vendor's handle. It may be released on any thread, but not after the vendor.
template <typename Vendor, typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Vendor>>;

template <typename Vendor>
struct LoadedModule {
  Owned<Vendor, typename Vendor::Module> handle;
  ExecutableInfo info;
};

// What a function allows on this device.
struct FunctionLimits {
  uint32_t max_invocations = 0;
  uint32_t static_shared_bytes = 0;
  uint32_t max_dynamic_shared_bytes = 0;  // Until `AllowSharedMemory` raises it.
};

template <typename Function>
struct KernelLaunch {
  Function function = nullptr;
  std::array<uint32_t, 3> workgroups = {1, 1, 1};
  driver::WorkgroupShape shape = {};
  // The address of each argument. One block would not do, since the offsets of over-aligned
  // parameters differ between the GPUs that the same code is compiled for.
  void** arguments = nullptr;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_COMMON_VENDOR_H_
