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
#include <functional>
#include <iterator>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "drivers/stream/switches.h"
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

// Owns a vendor's handle. It may be released on any thread, but must not outlive the `Vendor`.
template <typename Vendor, typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Vendor>>;

enum class StreamPurpose : uint8_t { kWork, kHighPriorityWork, kCallback };

// The number of work streams and of callback streams on a device. By default CUDA has eight
// channels to a GPU, and a waiting stream blocks any other that shares its channel.
inline constexpr size_t kQueueCount = 4;
inline constexpr size_t kCallbackStreamCount = 4;

// A set of work streams that can be paused.
class Streams {
 public:
  // Waits for the streams' work, calls `body`, and starts no new work until it has returned.
  virtual void WhileIdle(absl::FunctionRef<void()> body) = 0;

 protected:
  ~Streams() = default;
};

// Calls `body` while all the `Streams` that [`first`, `last`) point to are idle.
void WhileAllIdle(auto first, auto last, absl::FunctionRef<void()> body) {
  if (first == last) return body();
  (*first)->WhileIdle([&] { WhileAllIdle(std::next(first), last, body); });
}

// The vendor's names for the attributes that `DeviceInfo` needs.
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

// A list replays as a graph if its length is in this range, and otherwise as single launches.
struct GraphRules {
  size_t min_commands = 0;
  size_t max_commands = 0;
};

// The error of each kernel that the device cannot run, by the kernel's name.
using Refusals = std::map<std::string, absl::Status>;

template <typename Vendor>
struct LoadedModule {
  std::unique_ptr<std::byte[]> image;  // Set if the vendor keeps reading the image.
  Owned<Vendor, typename Vendor::Module> handle;
  ExecutableInfo info;
  // Set if the code of kernel `index` may rule out options that the device has.
  std::function<absl::Status(size_t index, const KernelOptions& options)> check_options = {};
  Refusals refusals = {};
  // Set if `handle` lacks kernels that are compiled on demand. Returns a new module that has the
  // named kernel, or null if `handle` has it.
  std::function<absl::StatusOr<Owned<Vendor, typename Vendor::Module>>(std::string_view)>
      load_alone = {};
  // False if Halyard's compiler has recorded which kernels await earlier work.
  bool is_stock = true;
};

// The launch limits of a function on this device.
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
  // The address of each argument. A single packed block would not work: the offsets of over-aligned
  // parameters differ between the GPUs that the same code is compiled for.
  void** arguments = nullptr;
  driver::ClusterSize cluster_size = {};
  bool cooperative = false;
  bool overlaps = false;  // It may start before the one kernel that it follows has ended.
};

template <typename T, typename Value>
concept StatusOrOf = std::same_as<T, absl::StatusOr<Value>>;

// The members that a `Vendor` adds to `ContextBase`. All its functions are const and thread-safe.
template <typename V>
concept StreamVendor =
    requires(const V vendor, const std::shared_ptr<const V> shared, DeviceInfo info,
             Streams& streams, typename V::Stream stream, typename V::Function function,
             typename V::Launch launch, uint64_t number, driver::Variant variant) {
      // `Start` loads the vendor's library, `Describe` completes the `DeviceInfo` that `Driver` has
      // begun, and `Open` opens that device.
      { V::Start() };
      { V::Describe(vendor.api(), 0, info) } -> std::same_as<absl::Status>;
      { V::Open(vendor.api(), 0, info, Switches()) } -> StatusOrOf<std::shared_ptr<const V>>;
      // A thread may call the functions below while it holds a `Scope`. The destructor restores the
      // thread's vendor state, such as its current device.
      typename V::Scope;
      requires std::constructible_from<typename V::Scope, const V&>;

      {
        V::Import(shared, streams, std::span<std::byte>())
      } -> StatusOrOf<std::unique_ptr<driver::Buffer>>;
      // Gives this device access to another's memory. Returns false if that is not possible.
      { vendor.EnableAccessTo(vendor) } -> std::same_as<bool>;
      // Returns true if the address is in this device's own memory.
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
      // Enqueuing does not block while a stream has fewer unfinished commands than this.
      { V::kNonBlockingBacklog } -> std::convertible_to<uint64_t>;
      // This many binding tables can rotate on a queue, each with a graph of its own.
      { V::kGraphsPerQueue } -> std::convertible_to<size_t>;
      // True if the builtin kernels are loaded on first use, and not when the device opens.
      bool{V::kLoadsBuiltinsLazily};
      // True if a stream's earlier events must not be used while the stream is being captured.
      bool{V::kCaptureCoversEvents};
      // True if `Memcpy` runs on the given stream even when the memory is another device's.
      bool{V::kCopiesPeerMemory};
      // True if a launch sees what peers have written. Otherwise an event must be recorded first.
      bool{V::kLaunchesSeePeers};
      // True if the builtin kernels may write a `__constant__` variable.
      bool{V::kKernelsWriteConstants};
      // True if a graph counts once towards `kNonBlockingBacklog`, and not once for each node.
      bool{V::kGraphIsOneCommand};

      // Without `QueryStream`, only an event tells that work is complete.
      requires !V::kQueriesStreams || requires { &V::QueryStream; };
      // Without `Memset`, every fill is a kernel.
      requires !V::kHasMemset || requires { &V::Memset; };
      // `SetKernelNode` must not affect a launch that is already in flight.
      requires !V::kPatchesGraphs || requires { &V::SetKernelNode; };
      // Without `AddEmptyNode`, a graph is one chain.
      requires !V::kBranchesGraphs || requires { &V::AddEmptyNode; };
      // Without these, no launch is cooperative, has clusters or overlaps another.
      requires !V::kHasLaunchAttributes || requires {
        &V::CountResident;
        &V::CanOverlap;
      };
      // `WriteWord` stores a number in pinned memory after a stream's work, and `WaitForWord` makes
      // a stream wait until the word is at least a number.
      requires !V::kHasSignalWords || requires {
        &V::WriteWord;
        &V::WaitForWord;
      };
      // Without these, a graph has only kernels, and is uploaded by its first launch.
      requires !V::kHasRichGraphs || requires {
        &V::AddCopyNode;
        &V::AddChildNode;
        &V::Capture;
        &V::Upload;
      };
    };

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_VENDOR_H_
