// The stream driver serves APIs that are shaped like CUDA's. Its templates take a `Vendor`: one
// open device of such an API. It derives from `ContextBase`, and adds what its API does
// differently. All its functions are const and thread-safe.
//
//   Start(), Describe(api, device, info), Open(api, device, info)
//       Static. `Describe` completes what `Driver` has found out.
//   Scope(const Vendor&)
//       While it lives, the thread may call the functions below. It restores the thread's state.
//   Import(vendor, streams, memory), Reach(other)
//       As `driver::Device::Import`; and whether this device may now use the other's memory.
//   Holds(address), native()
//       Whether it is in this device's own memory; and as `driver::Device::native`.
//   CreateStream(purpose), LaunchHostFunction, Memcpy
//   Load, LoadBuiltins, AllowSharedMemory
//   kNoCodeError, kSpinTime, graph_rules(), NodeParameters(launch)
//   kRoomyBacklog
//       While a stream has fewer unfinished commands than this, one more does not block.
//   kOpensLazily
//       If true, opening makes only the first stream, and leaves the builtin kernels for later.
//   kQueriesStreams
//       If true, also QueryStream. Otherwise only an event tells that work is complete.
//   kCaptureCoversEvents
//       Whether the earlier events of a stream must be left alone while it is being captured.
//   kCopiesPeerMemory
//       Whether Memcpy stays on its stream when the memory is another device's.
//   kLaunchesSeePeers
//       Whether a launch sees what peers have written. Otherwise it does so only after an event.
//   kHasMemset
//       If true, also Memset. Otherwise every fill is a kernel.
//   kKernelsWriteConstants
//       Whether the builtin kernels may write a `__constant__` variable.
//   kGraphIsOneCommand
//       Whether a graph counts once towards `kRoomyBacklog`. Otherwise each of its nodes does.
//   kPatchesGraphs
//       If true, also SetKernelNode, whose change never reaches a launch that is in flight.
//   kBranchesGraphs
//       If true, also AddEmptyNode. Otherwise a graph is one chain.
//
// drivers/cuda/context.h has their signatures, and drivers/cuda/api.h what its `Api` declares.

#ifndef HALYARD_DRIVERS_COMMON_VENDOR_H_
#define HALYARD_DRIVERS_COMMON_VENDOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <type_traits>

#include "absl/functional/function_ref.h"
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

enum class StreamPurpose : uint8_t { kWork, kAlarm };

// A device's streams of each purpose. By default CUDA has eight channels to a GPU, and a stream
// that waits holds up any other that shares its channel.
inline constexpr size_t kQueueCount = 4;
inline constexpr size_t kAlarmCount = 4;

// Some of the streams on which work runs.
class Streams {
 public:
  // Waits for their work, and keeps more from starting until `body` has returned.
  virtual void WhileIdle(absl::FunctionRef<void()> body) = 0;

 protected:
  ~Streams() = default;
};

// The same for a range of pointers to `Streams`.
void WhileAllIdle(auto first, auto last, absl::FunctionRef<void()> body) {
  if (first == last) return body();
  (*first)->WhileIdle([&] { WhileAllIdle(std::next(first), last, body); });
}

// The vendor's names for what `DeviceInfo` needs.
template <typename Attribute>
struct DeviceAttributes {
  Attribute integrated;
  Attribute compute_units;
  Attribute subgroup_size;
  std::array<Attribute, 3> max_workgroups;
  std::array<Attribute, 3> max_workgroup_size;
  Attribute max_workgroup_invocations;
  Attribute max_shared_memory_bytes;
};

// The lists that replay as graphs. All others replay as launches.
struct GraphRules {
  size_t min_commands = 0;
  size_t max_commands = 0;
};

template <typename Vendor>
struct LoadedModule {
  std::unique_ptr<std::byte[]> image;  // For a vendor that goes on reading it.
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
