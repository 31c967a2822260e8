#include "bindings/c/src/convert.h"

#include <bit>
#include <cstring>

namespace halyard::c {
namespace {

template <typename T>
Scalar Load(const void* value) {
  T bits;
  std::memcpy(&bits, value, sizeof(bits));
  return bits;
}

bool IsWholeBuffer(const halyard_ref& ref) {
  return ref.kind == HALYARD_REF_BUFFER && ref.object != nullptr && ref.offset_bytes == 0 &&
         ref.size_bytes == HALYARD_TO_END;
}

const Buffer& BufferOf(const halyard_ref& ref) {
  return static_cast<const halyard_buffer*>(ref.object)->value;
}

Ref ToWritableRef(const halyard_ref& ref) {
  const auto wrong = [](const auto&... cause) {
    return Ref(absl::StatusOr<Buffer>(Invalid("the halyard_ref ", cause...)));
  };
  switch (ref.kind) {
    case HALYARD_REF_NULL:
      return nullptr;
    case HALYARD_REF_BUFFER:
      if (ref.object == nullptr) return wrong("has a null buffer");
      return BufferOf(ref).Slice(ref.offset_bytes, ref.size_bytes);
    case HALYARD_REF_SLOT:
      if (ref.index > UINT32_MAX) return wrong("names slot ", ref.index);
      return Slot(static_cast<uint32_t>(ref.index), ref.offset_bytes, ref.size_bytes);
    case HALYARD_REF_PLANNED:
      if (ref.object == nullptr) return wrong("has a null plan");
      if (ref.offset_bytes != 0 || ref.size_bytes != HALYARD_TO_END) {
        return wrong("is part of a planned value; declare a view instead");
      }
      return static_cast<const halyard_bound_plan*>(ref.object)
          ->value[std::bit_cast<PlanValue>(ref.index)];
    default:
      return wrong("has the unknown kind ", ref.kind);
  }
}

// Builds the argument where it is to lie.
struct BytesArgument {
  operator Argument() const { return Bytes(bytes); }

  std::span<const std::byte> bytes;
};

}  // namespace

absl::StatusOr<Scalar> ToScalar(const char* name, const void* value, size_t size_bytes) {
  HALYARD_RETURN_IF_ERROR(CheckNotNull(name, value));
  if (size_bytes == 1) return Load<uint8_t>(value);
  if (size_bytes == 2) return Load<uint16_t>(value);
  if (size_bytes == 4) return Load<uint32_t>(value);
  if (size_bytes == 8) return Load<uint64_t>(value);
  return Invalid(name, " has ", size_bytes, " bytes; it takes 1, 2, 4 or 8");
}

absl::StatusOr<AllocateOptions> ToOptions(const halyard_allocate_options* given) {
  HALYARD_ASSIGN_OR_RETURN(const auto* options, Read("halyard_allocate_options", given));
  if (options->memory > HALYARD_MEMORY_HOST) return Invalid("unknown memory ", options->memory);
  return AllocateOptions{options->memory == HALYARD_MEMORY_HOST ? Memory::kHost : Memory::kDevice,
                         ToAffinity(options->affinity), ToLabel(options->label)};
}

Ref ToRef(const halyard_ref& ref) {
  return ref.read_only != 0 ? ReadOnly(ToWritableRef(ref)) : ToWritableRef(ref);
}

absl::Status AppendPoints(const char* name, const halyard_point* points, size_t count,
                          absl::InlinedVector<Point, 2>& to) {
  HALYARD_ASSIGN_OR_RETURN(const auto list, ListOf(name, points, count));
  for (const halyard_point& point : list) {
    if (point.semaphore == nullptr) return Invalid(name, "[", to.size(), "] has a null semaphore");
    to.push_back(point.semaphore->value.At(point.value));
  }
  return absl::OkStatus();
}

absl::Status AppendOrder(const halyard_order* given, Order& to) {
  if (given == nullptr) return absl::OkStatus();
  HALYARD_ASSIGN_OR_RETURN(const auto* order, Read("halyard_order", given));
  HALYARD_RETURN_IF_ERROR(AppendPoints("wait", order->wait, order->wait_count, to.wait));
  return AppendPoints("signal", order->signal, order->signal_count, to.signal);
}

[[gnu::flatten]] absl::Status Dispatch::Set(const halyard_launch* given,
                                            const halyard_argument* list, size_t count) {
  HALYARD_RETURN_IF_ERROR(CheckNotNull("launch", given));
  HALYARD_RETURN_IF_ERROR(Read("halyard_launch", given).status());
  if (given->indirect != nullptr) {
    launch.workgroups = Indirect(ToRef(*given->indirect));
  } else {
    launch.workgroups = {given->workgroups[0], given->workgroups[1], given->workgroups[2]};
  }
  if (const auto& [x, y, z] = given->workgroup_size; (x | y | z) != 0) {
    launch.workgroup_size = {x, y, z};
  }
  launch.shared_memory_bytes = given->shared_memory_bytes;
  HALYARD_RETURN_IF_ERROR(AppendRefs("uses", given->uses, given->use_count, launch.uses));

  HALYARD_ASSIGN_OR_RETURN(const auto all, ListOf("arguments", list, count));
  for (const halyard_argument& argument : all) {
    if (argument.size_bytes > UINT32_MAX) {
      return driver::OutOfRange("argument ", arguments.size(), " has ", argument.size_bytes,
                                " bytes");
    }
    if (argument.value != nullptr) {
      arguments.emplace_back(
          BytesArgument{{static_cast<const std::byte*>(argument.value), argument.size_bytes}});
    } else if (argument.size_bytes != 0) {
      return Invalid("the value of argument ", arguments.size(), " is null");
    } else if (IsWholeBuffer(argument.ref) && argument.ref.read_only == 0) {
      arguments.emplace_back(BufferOf(argument.ref));
    } else {
      arguments.emplace_back(ToRef(argument.ref));
    }
  }
  return absl::OkStatus();
}

}  // namespace halyard::c
