// Turns any command into a kernel launch.

#ifndef HALYARD_DRIVERS_STREAM_LAUNCH_BUILDER_H_
#define HALYARD_DRIVERS_STREAM_LAUNCH_BUILDER_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <variant>
#include <vector>

#include "drivers/stream/builtins.h"
#include "drivers/stream/executable.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/commands.h"

namespace halyard::stream {

template <typename Vendor>
class LaunchBuilder {
 public:
  using Launch = KernelLaunch<typename Vendor::Function>;

  explicit LaunchBuilder(const Builtins<Vendor>& builtins) : builtins_(builtins) {}

  // The arguments of the returned launch stay valid until the next call. The caller
  // clears `overlaps` unless the launch directly follows a kernel that is not cooperative.
  Launch Build(const driver::Command& command, const driver::CommandList& list,
               const driver::Bindings& bindings) {
    pointers_.clear();
    const reference::Binding* table = bindings.ranges.data();
    return driver::Visit(
        command,
        [&](const driver::DispatchCommand& dispatch) { return Dispatch(dispatch, list, bindings); },
        [&](const driver::FillCommand& fill) {
          const reference::Binding to = reference::Resolve(fill.to.ref, table);
          return Builtin(builtins_.fill(), to.length / kWidestUnitBytes,
                         {to.address, fill.pattern, to.length});
        },
        [&](const driver::CopyCommand& copy) {
          const uint64_t to = reference::Resolve(copy.to.ref, table).address;
          const reference::Binding from = reference::Resolve(copy.from.ref, table);
          return Builtin(builtins_.copy(), from.length / kWidestUnitBytes,
                         {to, from.address, from.length});
        },
        [&](const driver::TimestampCommand& timestamp) {
          Launch launch = Builtin(builtins_.timestamp(), 1,
                                  {reference::Resolve(timestamp.to.ref, table).address});
          launch.shape = {};
          return launch;
        });
  }

 private:
  Launch Dispatch(const driver::DispatchCommand& dispatch, const driver::CommandList& list,
                  const driver::Bindings& bindings) {
    const auto& kernel = static_cast<const Kernel<Vendor>&>(*dispatch.kernel);
    const std::span<const std::byte> recorded = dispatch.arguments.Of(list.arguments);
    auto* block = const_cast<std::byte*>(recorded.data());  // Vendors only read the block.
    if (dispatch.patches.count != 0) {
      patched_.assign(recorded.begin(), recorded.end());
      block = patched_.data();
      driver::ApplyPatches(dispatch.patches.Of(list.patches), bindings, block,
                           dispatch.arguments.first);
    }
    for (const ParameterInfo& parameter : kernel.info().parameters) {
      pointers_.push_back(block + parameter.offset_bytes);
    }
    // The core reads indirect counts itself, for a device without `device_indirect_dispatch`.
    return {kernel.function(),
            std::get<std::array<uint32_t, 3>>(dispatch.workgroups),
            dispatch.shape,
            pointers_.empty() ? nullptr : pointers_.data(),
            dispatch.cluster_size,
            dispatch.cooperative,
            kernel.info().awaits_earlier_work && !dispatch.cooperative};
  }

  Launch Builtin(typename Vendor::Function function, uint64_t units,
                 std::initializer_list<uint64_t> arguments) {
    std::copy(arguments.begin(), arguments.end(), words_.begin());
    for (size_t i = 0; i < arguments.size(); ++i) pointers_.push_back(&words_[i]);
    const auto workgroups = static_cast<uint32_t>(
        std::min<uint64_t>(units / kBuiltinWorkgroupSize + 1, builtins_.max_workgroups()));
    return {function, {workgroups, 1, 1}, {{kBuiltinWorkgroupSize, 1, 1}}, pointers_.data()};
  }

  const Builtins<Vendor>& builtins_;
  std::vector<std::byte> patched_;
  std::array<uint64_t, 3> words_ = {};
  std::vector<void*> pointers_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_LAUNCH_BUILDER_H_
