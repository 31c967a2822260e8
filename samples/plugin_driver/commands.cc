#include "commands.h"

#include <algorithm>
#include <array>
#include <cfenv>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <variant>

#include "executable.h"
#include "halyard/driver/thread.h"

namespace serial {
namespace {

namespace driver = halyard::driver;

std::byte* PointerTo(const driver::Range& range) {
  return reinterpret_cast<std::byte*>(range.address);
}

}  // namespace

void Interpreter::Run(const driver::CommandList& list, const driver::Bindings& bindings) {
  bindings_ = bindings;
  // A list may be in flight with other bindings too, so their addresses go into a copy.
  arguments_ = list.arguments;
  driver::ApplyPatches(list.patches, bindings, arguments_.data());
  // One thread runs everything in order, which honours every `Command::barrier`.
  for (const driver::Command& command : list.commands) {
    std::visit([this](const auto& action) { Run(action); }, command.action);
  }
}

void Interpreter::Run(const driver::FillCommand& fill) {
  const driver::Range to = bindings_.Resolve(fill.to);
  std::array<uint64_t, 64> block;
  block.fill(fill.pattern);
  for (uint64_t done = 0; done < to.size_bytes; done += sizeof(block)) {
    std::memcpy(PointerTo(to) + done, block.data(), std::min(sizeof(block), to.size_bytes - done));
  }
}

void Interpreter::Run(const driver::CopyCommand& copy) {
  const driver::Range from = bindings_.Resolve(copy.from);
  std::copy_n(PointerTo(from), from.size_bytes, PointerTo(bindings_.Resolve(copy.to)));
}

void Interpreter::Run(const driver::DispatchCommand& dispatch) {
  // Without `Capabilities::device_indirect_dispatch`, the core has read any counts from memory.
  const auto [count_x, count_y, count_z] = std::get<0>(dispatch.workgroups);
  const auto [size_x, size_y, size_z] = dispatch.shape.size;
  const KernelEntry entry = static_cast<const Kernel*>(dispatch.kernel)->entry();
  const std::byte* arguments = arguments_.data() + dispatch.arguments.first;
  std::fesetenv(FE_DFL_ENV);  // The kernel before may have changed the floating-point mode.
  for (uint32_t z = 0; z < count_z; ++z) {
    for (uint32_t y = 0; y < count_y; ++y) {
      for (uint32_t x = 0; x < count_x; ++x) {
        runner_.Run(entry, arguments, {x, y, z}, {count_x, count_y, count_z},
                    {size_x, size_y, size_z});
      }
    }
  }
}

void Interpreter::Run(const driver::TimestampCommand& timestamp) {
  const int64_t now_ns = std::chrono::nanoseconds(driver::Clock::now().time_since_epoch()).count();
  std::memcpy(PointerTo(bindings_.Resolve(timestamp.to)), &now_ns, sizeof(now_ns));
}

}  // namespace serial
