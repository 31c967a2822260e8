#include <utility>

#include "bindings/c/src/callback.h"
#include "bindings/c/src/convert.h"
#include "bindings/c/src/dispatch.h"
#include "bindings/c/src/handles.h"

namespace halyard::c {
namespace {

template <typename Operation>
halyard_error* Submit(const halyard_queue* queue, const halyard_order* given, Operation operation) {
  return Guard([&] {
    HALYARD_C_NEED(queue);
    Order order;
    HALYARD_RETURN_IF_ERROR(AppendOrder(given, order));
    return operation(queue->value, order);
  });
}

}  // namespace
}  // namespace halyard::c

using namespace halyard::c;
using halyard::Order;
using halyard::Queue;

halyard_error* halyard_device_create_queue(const halyard_device* device,
                                           const halyard_queue_options* options,
                                           halyard_queue** queue) {
  return Guard([&] {
    HALYARD_C_NEED(device, queue);
    HALYARD_ASSIGN_OR_RETURN(const halyard::QueueOptions converted, ToOptions(options));
    return Give(device->value.CreateQueue(converted), queue);
  });
}

halyard_affinity halyard_queue_affinity(const halyard_queue* queue) {
  return ValueOf(queue).affinity();
}

const char* halyard_queue_label(const halyard_queue* queue) { return LabelOf(queue); }

halyard_error* halyard_queue_fill(const halyard_queue* queue, halyard_ref to, const void* pattern,
                                  size_t pattern_bytes, const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_ASSIGN_OR_RETURN(const auto scalar, ToScalar("pattern", pattern, pattern_bytes));
    return on.Fill(ToRef(to), scalar, when);
  });
}

halyard_error* halyard_queue_copy(const halyard_queue* queue, halyard_ref to, halyard_ref from,
                                  const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    return on.Copy(ToRef(to), ToRef(from), when);
  });
}

halyard_error* halyard_queue_dispatch(const halyard_queue* queue, const halyard_kernel* kernel,
                                      const halyard_launch* launch,
                                      const halyard_argument* arguments, size_t argument_count,
                                      const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_C_NEED(kernel);
    return WithDispatch(launch, arguments, argument_count,
                        [&](const auto& shape, const auto& list) {
                          return on.Dispatch(kernel->value, shape, list, when);
                        });
  });
}

halyard_error* halyard_queue_timestamp(const halyard_queue* queue, halyard_ref to,
                                       const halyard_order* order) {
  return Submit(queue, order,
                [&](const Queue& on, const Order& when) { return on.Timestamp(ToRef(to), when); });
}

halyard_error* halyard_queue_execute(const halyard_queue* queue,
                                     const halyard_command_buffer* commands,
                                     const halyard_ref* bindings, size_t binding_count,
                                     const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_C_NEED(commands);
    absl::InlinedVector<halyard::Ref, 16> table;
    HALYARD_RETURN_IF_ERROR(AppendRefs("bindings", bindings, binding_count, table));
    return on.Execute(commands->value, table, when);
  });
}

halyard_error* halyard_queue_barrier(const halyard_queue* queue, const halyard_order* order) {
  return Submit(queue, order, [](const Queue& on, const Order& when) { return on.Barrier(when); });
}

halyard_error* halyard_queue_upload(const halyard_queue* queue, halyard_ref to, const void* from,
                                    size_t size_bytes, const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_ASSIGN_OR_RETURN(const auto bytes, ToBytes("from", from, size_bytes));
    return on.Upload(ToRef(to), bytes, when);
  });
}

halyard_error* halyard_queue_download(const halyard_queue* queue, void* to, size_t size_bytes,
                                      halyard_ref from, const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_ASSIGN_OR_RETURN(const auto bytes, ToBytes("to", to, size_bytes));
    return on.Download(bytes, ToRef(from), when);
  });
}

halyard_error* halyard_queue_download_async(const halyard_queue* queue, void* to, size_t size_bytes,
                                            halyard_ref from, const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_ASSIGN_OR_RETURN(const auto bytes, ToBytes("to", to, size_bytes));
    return on.DownloadAsync(bytes, ToRef(from), when);
  });
}

halyard_error* halyard_queue_read(const halyard_queue* queue, halyard_ref to, int file_descriptor,
                                  uint64_t file_offset_bytes, const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    return on.Read(ToRef(to), file_descriptor, file_offset_bytes, when);
  });
}

halyard_error* halyard_queue_write(const halyard_queue* queue, int file_descriptor,
                                   uint64_t file_offset_bytes, halyard_ref from,
                                   const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    return on.Write(file_descriptor, file_offset_bytes, ToRef(from), when);
  });
}

halyard_error* halyard_queue_allocate(const halyard_queue* queue, uint64_t size_bytes,
                                      const halyard_allocate_options* options,
                                      const halyard_order* order, halyard_buffer** buffer) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_C_NEED(buffer);
    HALYARD_ASSIGN_OR_RETURN(const auto allocate, ToOptions(options));
    return GiveMade([&] { return on.Allocate(size_bytes, when, allocate); }, buffer);
  });
}

halyard_error* halyard_queue_free(const halyard_queue* queue, const halyard_buffer* buffer,
                                  const halyard_order* order) {
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_C_NEED(buffer);
    return on.Free(buffer->value, when);
  });
}

halyard_error* halyard_queue_finish(const halyard_queue* queue, uint64_t timeout_ns) {
  return Guard([&] {
    HALYARD_C_NEED(queue);
    return queue->value.Finish(ToDuration(timeout_ns));
  });
}

halyard_error* halyard_queue_call(const halyard_queue* queue, halyard_call_function function,
                                  halyard_release_function release, void* context,
                                  const halyard_order* order) {
  Callback callback(release, context);
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_C_NEED(function);
    return on.Call([function, callback = std::move(callback)] { return callback.Run(function); },
                   when);
  });
}

halyard_error* halyard_queue_native(const halyard_queue* queue, const halyard_ref* refs,
                                    size_t ref_count, halyard_native_function function,
                                    halyard_release_function release, void* context,
                                    const halyard_order* order) {
  Callback callback(release, context);
  return Submit(queue, order, [&](const Queue& on, const Order& when) {
    HALYARD_C_NEED(function);
    absl::InlinedVector<halyard::Ref, 16> list;
    HALYARD_RETURN_IF_ERROR(AppendRefs("refs", refs, ref_count, list));
    return on.Native(list, ToNativeFunction(function, std::move(callback)), when);
  });
}
