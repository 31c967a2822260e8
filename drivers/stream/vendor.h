// The stream driver serves APIs that are shaped like CUDA's. Its templates take a `Vendor`: one
// open device of such an API, which derives from `ContextBase` and satisfies `StreamVendor`.
// drivers/cuda/api.h shows what its `Api` declares.

#ifndef HALYARD_DRIVERS_STREAM_VENDOR_H_
#define HALYARD_DRIVERS_STREAM_VENDOR_H_

#include <array>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "halyard/device_info.h"
#include "halyard/driver/buffer.h"
#include "halyard/driver/executable.h"
#include "halyard/native.h"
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

enum class StreamPurpose : uint8_t { kWork, kHighPriorityWork, kCallback };

// A device's streams of each purpose. By default CUDA has eight channels to a GPU, and a stream
// that waits holds up any other that shares its channel.
inline constexpr size_t kQueueCount = 4;
inline constexpr size_t kCallbackStreamCount = 4;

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

template <typename T, typename Value>
concept StatusOrOf = std::same_as<T, absl::StatusOr<Value>>;

// What a `Vendor` adds to `ContextBase`. All its functions are const and thread-safe.
template <typename V>
concept StreamVendor =
    requires(const V vendor, const std::shared_ptr<const V> shared, DeviceInfo info,
             Streams& streams, typename V::Stream stream, typename V::Function function,
             typename V::Launch launch, uint64_t number, driver::Variant variant) {
      // Loads the vendor's library, completes what `Driver` has found out of a device, and opens
      // that.
      { V::Start() };
      { V::Describe(vendor.api(), 0, info) } -> std::same_as<absl::Status>;
      { V::Open(vendor.api(), 0, info) } -> StatusOrOf<std::shared_ptr<const V>>;
      // While a scope lives, its thread may call the functions below. It restores the thread's
      // state.
      typename V::Scope;
      requires std::constructible_from<typename V::Scope, const V&>;

      {
        V::Import(shared, streams, std::span<std::byte>())
      } -> StatusOrOf<std::unique_ptr<driver::Buffer>>;
      // Lets this device use the memory of another, and tells whether it can.
      { vendor.EnableAccessTo(vendor) } -> std::same_as<bool>;
      // Whether the address is in this device's own memory.
      { vendor.OwnsAddress(number) } -> StatusOrOf<bool>;
      { vendor.native() } -> std::same_as<NativeDevice>;
      { vendor.CreateStream(StreamPurpose::kWork) } -> StatusOrOf<Owned<V, typename V::Stream>>;
      { vendor.Memcpy(stream, number, number, number) } -> std::same_as<absl::Status>;
      { vendor.Load(variant) } -> StatusOrOf<LoadedModule<V>>;
      { vendor.LoadBuiltins() } -> StatusOrOf<Owned<V, typename V::Module>>;
      { vendor.AllowSharedMemory(function, uint32_t{}) } -> std::same_as<absl::Status>;
      { vendor.graph_rules() } -> std::same_as<GraphRules>;
      { V::NodeParameters(launch) };

      { V::kNoCodeError } -> std::convertible_to<const char*>;
      { V::kSpinTime } -> std::convertible_to<std::chrono::nanoseconds>;
      // While a stream has fewer unfinished commands than this, one more does not block.
      { V::kNonBlockingBacklog } -> std::convertible_to<uint64_t>;
      // Whether the builtin kernels are left until something needs them.
      bool{V::kLoadsBuiltinsLazily};
      // Whether the earlier events of a stream must be left alone while it is being captured.
      bool{V::kCaptureCoversEvents};
      // Whether `Memcpy` stays on its stream when the memory is another device's.
      bool{V::kCopiesPeerMemory};
      // Whether a launch sees what peers have written. Otherwise it does so only after an event.
      bool{V::kLaunchesSeePeers};
      // Whether the builtin kernels may write a `__constant__` variable.
      bool{V::kKernelsWriteConstants};
      // Whether a graph counts once towards `kNonBlockingBacklog`. Otherwise each of its nodes
      // does.
      bool{V::kGraphIsOneCommand};

      // Without `QueryStream`, only an event tells that work is complete.
      requires !V::kQueriesStreams || requires { &V::QueryStream; };
      // Without `Memset`, every fill is a kernel.
      requires !V::kHasMemset || requires { &V::Memset; };
      // The change that `SetKernelNode` makes never reaches a launch that is in flight.
      requires !V::kPatchesGraphs || requires { &V::SetKernelNode; };
      // Without `AddEmptyNode`, a graph is one chain.
      requires !V::kBranchesGraphs || requires { &V::AddEmptyNode; };
    };

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_VENDOR_H_
