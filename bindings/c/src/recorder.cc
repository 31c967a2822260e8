#include <utility>

#include "bindings/c/src/callback.h"
#include "bindings/c/src/convert.h"
#include "bindings/c/src/dispatch.h"
#include "bindings/c/src/handles.h"

struct halyard_recorder {
  halyard::Recorder value;
  // Of a command that never reached `value`. Nothing is recorded after it.
  absl::Status status = {};
  uint64_t position = 0;
  bool in_group = false;
};

namespace halyard::c {
namespace {

template <typename Step>
void Append(halyard_recorder* recorder, Step step) noexcept {
  if (recorder == nullptr || !recorder->status.ok()) return;
  if (absl::Status status = Catch([&] { return step(recorder->value); }); status.ok()) {
    ++recorder->position;
  } else {
    recorder->status = std::move(status);
  }
}

}  // namespace
}  // namespace halyard::c

using namespace halyard::c;
using halyard::Recorder;

halyard_error* halyard_device_record(const halyard_device* device,
                                     const halyard_record_options* options,
                                     halyard_recorder** recorder) {
  return Guard([&] {
    HALYARD_C_NEED(device, recorder);
    HALYARD_ASSIGN_OR_RETURN(const auto given,
                             ReadGrown("halyard_record_options", options,
                                       offsetof(halyard_record_options, infer_barriers)));
    *recorder = new halyard_recorder{device->value.Record(
        {given.one_shot != 0, ToAffinity(given.affinity), ToLabel(given.label),
         given.infer_barriers != 0,
         static_cast<uint32_t>(std::min<uint64_t>(given.max_threads, UINT32_MAX))})};
    return absl::OkStatus();
  });
}

void halyard_recorder_fill(halyard_recorder* recorder, halyard_ref to, const void* pattern,
                           size_t pattern_bytes) {
  Append(recorder, [&](Recorder& value) {
    HALYARD_ASSIGN_OR_RETURN(const auto scalar, ToScalar("pattern", pattern, pattern_bytes));
    value.Fill(ToRef(to), scalar);
    return absl::OkStatus();
  });
}

void halyard_recorder_copy(halyard_recorder* recorder, halyard_ref to, halyard_ref from) {
  Append(recorder, [&](Recorder& value) {
    value.Copy(ToRef(to), ToRef(from));
    return absl::OkStatus();
  });
}

[[gnu::flatten]] void halyard_recorder_dispatch(halyard_recorder* recorder,
                                                const halyard_kernel* kernel,
                                                const halyard_launch* launch,
                                                const halyard_argument* arguments,
                                                size_t argument_count) {
  Append(recorder, [&](Recorder& value) {
    HALYARD_C_NEED(kernel);
    return WithDispatch(launch, arguments, argument_count,
                        [&](const auto& shape, const auto& list) {
                          value.Dispatch(kernel->value, shape, list);
                          return absl::OkStatus();
                        });
  });
}

void halyard_recorder_timestamp(halyard_recorder* recorder, halyard_ref to) {
  Append(recorder, [&](Recorder& value) {
    value.Timestamp(ToRef(to));
    return absl::OkStatus();
  });
}

void halyard_recorder_native(halyard_recorder* recorder, const halyard_ref* refs, size_t ref_count,
                             halyard_native_function function, halyard_release_function release,
                             void* context, const halyard_native_options* options) {
  Callback callback(release, context);
  Append(recorder, [&](Recorder& value) {
    HALYARD_C_NEED(function);
    HALYARD_ASSIGN_OR_RETURN(const auto* given, Read("halyard_native_options", options));
    absl::InlinedVector<halyard::Ref, 16> list;
    HALYARD_RETURN_IF_ERROR(AppendRefs("refs", refs, ref_count, list));
    value.Native(list, ToNativeFunction(function, std::move(callback)), {given->capturable != 0});
    return absl::OkStatus();
  });
}

void halyard_recorder_begin_concurrent(halyard_recorder* recorder) {
  Append(recorder, [&](Recorder& value) {
    value.BeginConcurrent();
    recorder->in_group = true;
    return absl::OkStatus();
  });
}

void halyard_recorder_end_concurrent(halyard_recorder* recorder) {
  Append(recorder, [&](Recorder& value) {
    value.EndConcurrent();
    recorder->in_group = false;
    return absl::OkStatus();
  });
}

halyard_error* halyard_recorder_finish(halyard_recorder* recorder,
                                       halyard_command_buffer** commands) {
  return Guard([&] {
    HALYARD_C_NEED(recorder, commands);
    if (recorder->status.ok()) return Give(recorder->value.Finish(), commands);
    // An error of the commands before it comes first.
    if (std::exchange(recorder->in_group, false)) recorder->value.EndConcurrent();
    HALYARD_RETURN_IF_ERROR(recorder->value.Finish().status());
    return halyard::internal::Within(recorder->status, "command ", recorder->position);
  });
}

void halyard_recorder_release(halyard_recorder* recorder) { delete recorder; }

uint32_t halyard_command_buffer_slot_count(const halyard_command_buffer* commands) {
  return ValueOf(commands).slot_count();
}

const char* halyard_command_buffer_label(const halyard_command_buffer* commands) {
  return LabelOf(commands);
}
