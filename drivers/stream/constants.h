// Writes `__constant__` variables, for a vendor whose kernels must not write them. The vendor's own
// fills and copies may, so a write that needs a kernel goes through scratch memory, and is never
// part of a graph.

#ifndef HALYARD_DRIVERS_STREAM_CONSTANTS_H_
#define HALYARD_DRIVERS_STREAM_CONSTANTS_H_

#include <algorithm>
#include <cstdint>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "drivers/stream/buffer.h"
#include "drivers/stream/launch_builder.h"
#include "drivers/stream/vendor.h"
#include "halyard/driver/commands.h"
#include "halyard/driver/errors.h"
#include "halyard/status_macros.h"

namespace halyard::stream {

inline bool IsConstant(const driver::Buffer* buffer) {
  return buffer != nullptr && Buffer::Of(*buffer).kind() == Buffer::Kind::kConstant;
}

// Returns the operand that a fill or a copy writes, or null for any other command.
auto* DestinationOf(auto& command) {
  auto* fill = std::get_if<driver::FillCommand>(&command.action);
  auto* copy = std::get_if<driver::CopyCommand>(&command.action);
  return fill != nullptr ? &fill->to : copy != nullptr ? &copy->to : nullptr;
}

// Summarizes what a list's fills and copies write, to tell quickly whether that is a constant.
class Destinations {
 public:
  explicit Destinations(const driver::CommandList& list) {
    for (const driver::Command& command : list.commands) {
      const auto* to = DestinationOf(command);
      if (to == nullptr) continue;
      has_constant_ |= IsConstant(to->buffer);
      if (to->ref.kind() == reference::Kind::kSlot) slots_.push_back(to->ref.value);
    }
    std::ranges::sort(slots_);
    slots_.erase(std::unique(slots_.begin(), slots_.end()), slots_.end());
  }

  bool NameAConstant() const { return has_constant_; }

  bool AreBoundToAConstant(const driver::Bindings& bindings) const {
    return std::ranges::any_of(slots_,
                               [&](uint64_t slot) { return IsConstant(bindings.buffers[slot]); });
  }

 private:
  bool has_constant_ = false;
  std::vector<uint64_t> slots_;
};

// Writes constants for one stream, through scratch memory that is allocated on first use.
template <typename Vendor>
class ConstantWriter {
 public:
  ConstantWriter(const Vendor& vendor, LaunchBuilder<Vendor>& builder)
      : vendor_(vendor), builder_(builder) {}

  // Enqueues `command`, a fill or a copy of `size_bytes` into a constant. The caller must hold a
  // `Vendor::Scope` and have loaded the builtin kernels.
  absl::Status Write(typename Vendor::Stream stream, driver::Command command, uint64_t size_bytes,
                     const driver::CommandList& list, const driver::Bindings& bindings) {
    if (size_bytes > kScratchBytes) {
      return driver::OutOfRange("constant memory has at most ", kScratchBytes, " bytes");
    }
    if (!scratch_) {
      HALYARD_ASSIGN_OR_RETURN(scratch_, vendor_.AllocateDevice(kScratchBytes));
    }
    const auto scratch = reinterpret_cast<uint64_t>(scratch_.get());
    auto& to = *DestinationOf(command);
    const uint64_t constant = bindings.Resolve(to).address;
    to = {reference::BufferRef::Make(reference::Kind::kPointer, scratch, 0, size_bytes)};
    HALYARD_RETURN_IF_ERROR(vendor_.LaunchKernel(stream, builder_.Build(command, list, bindings)));
    return vendor_.Memcpy(stream, constant, scratch, size_bytes);
  }

 private:
  static constexpr uint64_t kScratchBytes = 64 << 10;  // All of a module's constants fit.

  const Vendor& vendor_;
  LaunchBuilder<Vendor>& builder_;
  Owned<Vendor, typename Vendor::DeviceMemory> scratch_;
};

}  // namespace halyard::stream

#endif  // HALYARD_DRIVERS_STREAM_CONSTANTS_H_
