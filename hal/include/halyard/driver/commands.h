// The driver contract: checked commands, as the core hands them over.
//
// Bounds, alignment, limits and arguments have been checked, also against each execution's
// bindings. A reference is a pointer or a slot: the core gives each queue-ordered allocation a slot
// of its own. Work that is empty when recorded is left out, but a fill or a copy that takes its
// size from a slot may still turn out empty. A buffer is the device's own, or that of a peer which
// has granted it access.

#ifndef HALYARD_DRIVER_COMMANDS_H_
#define HALYARD_DRIVER_COMMANDS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "halyard/driver/buffer.h"
#include "halyard/driver/executable.h"
#include "halyard/internal/reference.h"

namespace halyard::driver {

// A reference, with the driver's buffer behind it when it is a pointer.
template <typename Reference>
struct Operand {
  Reference ref = {};
  const Buffer* buffer = nullptr;
};

// The memory that an operand resolves to. The address lies within `buffer`, unless the size is 0.
struct Range {
  const Buffer* buffer = nullptr;
  uint64_t address = 0;
  uint64_t size_bytes = 0;
};

// The binding table of one execution: `CommandList::slot_count` entries in each span.
struct Bindings {
  std::span<const reference::Binding> ranges = {};
  std::span<const Buffer* const> buffers = {};

  template <typename Reference>
  Range Resolve(const Operand<Reference>& operand) const {
    const reference::Binding range = reference::Resolve(operand.ref, ranges.data());
    const bool is_slot = operand.ref.kind() == reference::Kind::kSlot;
    return {is_slot ? buffers[operand.ref.value] : operand.buffer, range.address, range.length};
  }
};

// The address and size are multiples of the pattern's size.
struct FillCommand {
  static constexpr char kName[] = "Fill";

  Operand<reference::BufferRef> to = {};
  uint64_t pattern = 0;  // Repeated to fill all eight bytes.
  uint32_t pattern_bytes = 1;
};

// Copies all of `from` to the start of `to`. Both may have any alignment.
struct CopyCommand {
  static constexpr char kName[] = "Copy";

  Operand<reference::BufferRef> to = {};
  Operand<reference::BufferRef> from = {};
};

// Consecutive elements of one of the list's arrays.
struct IndexRange {
  uint32_t first = 0;
  uint32_t count = 0;

  template <typename T>
  std::span<const T> Of(const std::vector<T>& all) const {
    return {all.data() + first, count};
  }
};

struct DispatchCommand {
  static constexpr char kName[] = "Dispatch";

  const Kernel* kernel = nullptr;  // The result of `Kernel::Prepare(shape)`.
  // The workgroup counts, all above zero, or (only with `device_indirect_dispatch`) the memory that
  // will hold them.
  std::variant<std::array<uint32_t, 3>, Operand<reference::WorkgroupCountRef>> workgroups = {};
  WorkgroupShape shape = {};
  IndexRange arguments = {};
  IndexRange patches = {};
  IndexRange descriptors = {};
  uint32_t label = 0;  // For `CommandList::LabelOf`.
  // The total size of the buffers that it names directly, not through slots. Set only if
  // `Device::estimates_work`.
  uint32_t direct_buffers_kib = 0;
  uint32_t max_threads = 0;  // From `RecordOptions`.
  ClusterSize cluster_size = {};
  bool cooperative = false;
  bool is_native = false;  // `kernel` is a `NativeFunction`.
};

// Writes the device's clock once the commands before the last barrier are done.
struct TimestampCommand {
  static constexpr char kName[] = "Timestamp";

  Operand<reference::Uint64Ref> to = {};
};

struct Command {
  std::variant<FillCommand, CopyCommand, DispatchCommand, TimestampCommand> action = {};
  // If true, this command must wait for all earlier commands of the list, and see their writes. It
  // is never set on the first command.
  bool barrier = false;
};

template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

// Calls the handler that takes the command's action. With one handler for each kind, a new kind of
// command fails to compile until it is handled.
template <typename... Handlers>
decltype(auto) Visit(auto& command, Handlers... handlers) {
  return std::visit(Overloaded<Handlers...>{handlers...}, command.action);
}

struct CommandList;

// The function of `Recorder::Native`. Its command is a dispatch that has this for its kernel, and
// the references for its descriptors. A driver sees one only if `Device::calls_native_functions`.
class NativeFunction : public Kernel {
 public:
  // Returns null for any other kind of command.
  static const NativeFunction* Of(const Command& command) {
    const auto* dispatch = std::get_if<DispatchCommand>(&command.action);
    return dispatch != nullptr && dispatch->is_native
               ? static_cast<const NativeFunction*>(dispatch->kernel)
               : nullptr;
  }

  // Calls it for its `command` with the stream of `NativeWork`. The error is never DataLoss.
  virtual absl::Status Call(void* stream, const Command& command, const CommandList& list,
                            const Bindings& bindings) const = 0;

  // True if it is `NativeOptions::capturable`, and names no slot.
  virtual bool can_be_captured() const = 0;
};

inline const char* NameOf(const Command& command) {
  if (NativeFunction::Of(command) != nullptr) return "Native";
  return std::visit([](const auto& action) -> const char* { return action.kName; }, command.action);
}

// Calls `visit` with each `Operand` in `command` itself. The operands of a dispatch's arguments are
// not visited; they are in the list's patches and descriptors.
template <typename MaybeConstCommand>
void ForEachOperand(MaybeConstCommand& command, auto visit) {
  constexpr bool kIsConst = std::is_const_v<MaybeConstCommand>;
  Visit(
      command,
      [&](std::conditional_t<kIsConst, const FillCommand, FillCommand>& fill) { visit(fill.to); },
      [&](std::conditional_t<kIsConst, const CopyCommand, CopyCommand>& copy) {
        visit(copy.to);
        visit(copy.from);
      },
      [&](std::conditional_t<kIsConst, const DispatchCommand, DispatchCommand>& dispatch) {
        if (auto* counts = std::get_if<1>(&dispatch.workgroups)) visit(*counts);
      },
      [&](std::conditional_t<kIsConst, const TimestampCommand, TimestampCommand>& timestamp) {
        visit(timestamp.to);
      });
}

// A pointer argument that names a slot.
struct Patch {
  uint32_t offset_bytes = 0;  // In `CommandList::arguments`.
  reference::BufferRef ref = {};
};

// Each dispatch's argument block starts at a multiple of this in `CommandList::arguments`.
inline constexpr uint32_t kArgumentAlignment = 16;

struct CommandList {
  // Returns the `Launch::label` of `dispatch`.
  std::string_view LabelOf(const DispatchCommand& dispatch) const {
    return dispatch.label != 0 ? labels[dispatch.label - 1] : std::string_view();
  }

  // Empties the list, but keeps the vectors' capacity.
  void Clear() {
    commands.clear();
    arguments.clear();
    patches.clear();
    descriptors.clear();
    slot_count = 0;
    labels.clear();
  }

  std::vector<Command> commands = {};
  // The argument blocks, laid out as each kernel declares. Only the patches remain to be applied.
  std::vector<std::byte> arguments = {};
  std::vector<Patch> patches = {};
  // The buffers for `ParameterKind::kDescriptor`, in the order of the parameters.
  std::vector<Operand<reference::BufferRef>> descriptors = {};
  uint32_t slot_count = 0;
  std::vector<std::string> labels = {};
};

// Writes each patch's address into `copy`, a copy of `CommandList::arguments` from byte `first` on.
inline void ApplyPatches(std::span<const Patch> patches, const Bindings& bindings, std::byte* copy,
                         uint32_t first = 0) {
  for (const Patch& patch : patches) {
    const uint64_t address = reference::Resolve(patch.ref, bindings.ranges.data()).address;
    std::memcpy(copy + (patch.offset_bytes - first), &address, sizeof(address));
  }
}

// A list in the vendor's replayable form. It may be in flight many times, on several queues and
// with different bindings; the driver patches it or keeps several instances as it must.
class CompiledCommands {
 public:
  virtual ~CompiledCommands() = default;

  // Called before each execution by the thread that asks for it, which holds up no queue meanwhile.
  // It is the place for slow work. `bindings` are the execution's, or empty if an address is not
  // known yet.
  virtual void BuildAhead(const Bindings& /*bindings*/) {}
};

}  // namespace halyard::driver

#endif  // HALYARD_DRIVER_COMMANDS_H_
