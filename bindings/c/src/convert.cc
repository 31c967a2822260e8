#include "bindings/c/src/convert.h"

#include <bit>
#include <optional>

namespace halyard::c {
namespace {

Ref ToWritableRef(const halyard_ref& ref) {
  const auto wrong = [](const auto&... cause) {
    return Ref(absl::StatusOr<Buffer>(Invalid("the halyard_ref ", cause...)));
  };
  if (ref.read_only > 1) return wrong("has a read_only of ", ref.read_only);
  switch (ref.kind) {
    case HALYARD_REF_NULL:
      return nullptr;
    case HALYARD_REF_BUFFER:
      if (ref.object == nullptr) return wrong("has a null buffer");
      return static_cast<const halyard_buffer*>(ref.object)
          ->value.Slice(ref.offset_bytes, ref.size_bytes);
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

}  // namespace

absl::StatusOr<Scalar> ToScalar(const char* name, const void* value, size_t size_bytes,
                                NumberKind kind) {
  HALYARD_RETURN_IF_ERROR(CheckNotNull(name, value));
  if (const std::optional<Scalar> scalar = Scalar::FromBytes(value, size_bytes, kind)) {
    return *scalar;
  }
  return Invalid(name, " has ", size_bytes, " bytes; it takes 1, 2, 4 or 8");
}

absl::StatusOr<AllocateOptions> ToOptions(const halyard_allocate_options* given) {
  HALYARD_ASSIGN_OR_RETURN(const auto* options, Read("halyard_allocate_options", given));
  if (options->memory > HALYARD_MEMORY_HOST) return Invalid("unknown memory ", options->memory);
  return AllocateOptions{options->memory == HALYARD_MEMORY_HOST ? Memory::kHost : Memory::kDevice,
                         ToAffinity(options->affinity), ToLabel(options->label)};
}

absl::StatusOr<QueueOptions> ToOptions(const halyard_queue_options* given) {
  HALYARD_ASSIGN_OR_RETURN(const auto options, ReadGrown("halyard_queue_options", given,
                                                         offsetof(halyard_queue_options, role)));
  if (options.role > HALYARD_QUEUE_ROLE_TRANSFER) return Invalid("unknown role ", options.role);
  if (options.priority < HALYARD_QUEUE_PRIORITY_LOW ||
      options.priority > HALYARD_QUEUE_PRIORITY_HIGH) {
    return Invalid("unknown priority ", options.priority);
  }
  return QueueOptions{ToAffinity(options.affinity), ToLabel(options.label),
                      static_cast<QueueRole>(options.role),
                      static_cast<QueuePriority>(options.priority - HALYARD_QUEUE_PRIORITY_LOW),
                      options.exclusive != 0};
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

}  // namespace halyard::c
