// The calls that have the same form in CUDA and HIP. A `Vendor` derives from `ContextBase` and adds
// the rest: see vendor.h. The caller of any function here must hold a `Vendor::Scope`.

#ifndef HALYARD_DRIVERS_STREAM_CONTEXT_H_
#define HALYARD_DRIVERS_STREAM_CONTEXT_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "drivers/stream/library.h"
#include "drivers/stream/vendor.h"
#include "halyard/reflection.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

template <typename Vendor, typename VendorApi>
class ContextBase {
 public:
  using Api = VendorApi;
  using Stream = typename Api::Stream;
  using Event = typename Api::Event;
  using Module = typename Api::Module;
  using Function = typename Api::Function;
  using Graph = typename Api::Graph;
  using GraphNode = typename Api::GraphNode;
  using GraphExec = typename Api::GraphExec;
  using DeviceMemory = struct DeviceBytes*;
  using HostMemory = struct HostBytes*;

  template <typename Handle>
  using Owned = stream::Owned<Vendor, Handle>;
  using Launch = KernelLaunch<Function>;

  ContextBase(const ContextBase&) = delete;
  ContextBase& operator=(const ContextBase&) = delete;

  const Library<Api>& api() const { return api_; }
  const Switches& switches() const { return switches_; }

  // Errors are ignored: these calls fail only on a lost device, whose objects are gone anyway.
  void Destroy(Stream stream) const { Discard(api_.stream_destroy, stream); }
  void Destroy(Event event) const { Discard(api_.event_destroy, event); }
  void Destroy(Module module) const { Discard(api_.module_unload, module); }
  void Destroy(Graph graph) const { Discard(api_.graph_destroy, graph); }
  void Destroy(GraphExec exec) const { Discard(api_.graph_exec_destroy, exec); }
  void Destroy(DeviceMemory bytes) const {
    Discard(api_.mem_free, reinterpret_cast<Address>(bytes));
  }
  void Destroy(HostMemory bytes) const { Discard(api_.mem_free_host, bytes); }

  absl::StatusOr<Owned<DeviceMemory>> AllocateDevice(uint64_t size_bytes) const {
    return Make<DeviceMemory>(api_.mem_alloc, size_bytes);
  }

  // Allocates pinned host memory, which every device reaches at the host's address.
  absl::StatusOr<Owned<HostMemory>> AllocateHost(uint64_t size_bytes) const {
    return Make<HostMemory>(api_.mem_host_alloc, size_bytes, Api::kHostAllocationFlags);
  }

  absl::StatusOr<uint64_t> FreeBytes() const {
    size_t total_bytes = 0;
    return api_.Get(api_.mem_get_info, &total_bytes);
  }

  // Gives `device` access to the memory of `peer_device`, whose vendor handle is `peer`. Peer
  // access is process-wide, so it may be enabled already, and it is never disabled.
  template <typename Peer>
  bool EnablePeer(int device, int peer_device, Peer peer) const {
    if (!api_.has(Feature::kPeers)) return false;
    if (api_.Get(api_.device_can_access_peer, device, peer_device).value_or(0) == 0) return false;
    const absl::Status status = api_.Call(api_.enable_peer_access, peer, 0U);
    return status.ok() || absl::IsAlreadyExists(status);
  }

  // Prepares the calling thread for any vendor call that another library may make.
  absl::Status ProvideAll() const {
    return api_.Check(Api::Provide(Needs::kBoth), "making the device current");
  }

  absl::Status Synchronize(Stream stream) const {
    return api_.Call(api_.stream_synchronize, stream);
  }

  absl::Status WaitEvent(Stream stream, Event event) const {
    return api_.Call(api_.stream_wait_event, stream, event, 0U);
  }

  absl::Status LaunchKernel(Stream stream, const Launch& launch) const {
    const auto& [x, y, z] = launch.workgroups;
    const auto& [size_x, size_y, size_z] = launch.shape.size;
    return api_.Call(api_.launch_kernel, launch.function, x, y, z, size_x, size_y, size_z,
                     launch.shape.shared_memory_bytes, stream, launch.arguments, nullptr);
  }

  absl::StatusOr<Owned<Event>> CreateEvent() const {
    return Make<Event>(api_.event_create, Api::kEventFlags);
  }

  absl::Status RecordEvent(Event event, Stream stream) const {
    return api_.Call(api_.event_record, event, stream);
  }

  absl::StatusOr<bool> QueryEvent(Event event) const { return api_.Query(api_.event_query, event); }

  absl::StatusOr<Function> FindFunction(Module module, const char* name) const {
    return api_.Get(api_.module_get_function, module, name);
  }

  absl::StatusOr<uint64_t> FindGlobal(Module module, const GlobalInfo& global) const {
    size_t size_bytes = 0;
    HALYARD_ASSIGN_OR_RETURN(const Address address, api_.Get(api_.module_get_global, &size_bytes,
                                                             module, global.name.c_str()));
    if (size_bytes >= global.size_bytes) return std::bit_cast<uint64_t>(address);
    return absl::InternalError(absl::StrCat(api_.module_get_global.name, " gave ", size_bytes,
                                            " bytes for ", global.name, ", which declares ",
                                            global.size_bytes));
  }

  absl::StatusOr<FunctionLimits> Limits(Function function) const {
    const auto get = [&](auto attribute) {
      return api_.Get(api_.func_get_attribute, attribute, function);
    };
    FunctionLimits limits;
    HALYARD_ASSIGN_OR_RETURN(limits.max_invocations, get(Api::kFunctionInvocations));
    HALYARD_ASSIGN_OR_RETURN(limits.static_shared_bytes, get(Api::kFunctionStaticSharedBytes));
    HALYARD_ASSIGN_OR_RETURN(limits.max_dynamic_shared_bytes,
                             get(Api::kFunctionDynamicSharedBytes));
    return limits;
  }

  absl::StatusOr<Owned<Graph>> CreateGraph() const { return Make<Graph>(api_.graph_create, 0U); }

  absl::StatusOr<GraphNode> AddKernelNode(Graph graph, std::span<const GraphNode> after,
                                          const Launch& launch) const {
    const auto parameters = Vendor::NodeParameters(launch);
    return api_.Get(api_.graph_add_kernel_node, graph, after.data(), after.size(), &parameters);
  }

  absl::StatusOr<Owned<GraphExec>> Instantiate(Graph graph) const {
    return Make<GraphExec>(api_.graph_instantiate, graph, 0U);
  }

  absl::Status LaunchGraph(GraphExec exec, Stream stream) const {
    return api_.Call(api_.graph_launch, exec, stream);
  }

 protected:
  // Calls `maker`, which returns a new handle through its first parameter, and owns the handle.
  template <typename Handle, typename Maker, typename... Arguments>
  absl::StatusOr<Owned<Handle>> Make(const Maker& maker, Arguments... arguments) const {
    HALYARD_ASSIGN_OR_RETURN(const auto made, api_.Get(maker, arguments...));
    return Owned<Handle>(reinterpret_cast<Handle>(made), {static_cast<const Vendor*>(this)});
  }

  const Library<Api> api_;
  const Switches switches_;

 private:
  friend Vendor;
  using Address = typename Api::Address;

  ContextBase(const Library<Api>& api, const Switches& switches) : api_(api), switches_(switches) {}

  template <typename Destructor, typename Handle>
  void Discard(const Destructor& destructor, Handle handle) const {
    api_.Call(destructor, handle).IgnoreError();
  }
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_CONTEXT_H_
