#include "bindings/c/src/convert.h"
#include "bindings/c/src/handles.h"

using namespace halyard::c;

halyard_error* halyard_semaphore_create(const halyard_semaphore_options* options,
                                        halyard_semaphore** semaphore) {
  return Guard([&] {
    HALYARD_C_NEED(semaphore);
    HALYARD_ASSIGN_OR_RETURN(options, Read("halyard_semaphore_options", options));
    *semaphore = new halyard_semaphore(
        halyard::Semaphore(halyard::SemaphoreOptions{ToLabel(options->label)}));
    return absl::OkStatus();
  });
}

const char* halyard_semaphore_label(const halyard_semaphore* semaphore) {
  return LabelOf(semaphore);
}

halyard_error* halyard_semaphore_signal(const halyard_semaphore* semaphore, uint64_t value) {
  return Guard([&] {
    HALYARD_C_NEED(semaphore);
    return semaphore->value.Signal(value);
  });
}

halyard_error* halyard_semaphore_fail(const halyard_semaphore* semaphore,
                                      const halyard_error* error) {
  return Guard([&] {
    HALYARD_C_NEED(semaphore, error);
    return semaphore->value.Fail(StatusOf(error));
  });
}

halyard_error* halyard_semaphore_query(const halyard_semaphore* semaphore, uint64_t* value) {
  return Guard([&] {
    HALYARD_C_NEED(semaphore, value);
    HALYARD_ASSIGN_OR_RETURN(*value, semaphore->value.Query());
    return absl::OkStatus();
  });
}

halyard_error* halyard_semaphore_wait(const halyard_semaphore* semaphore, uint64_t value,
                                      uint64_t timeout_ns) {
  return Guard([&] {
    HALYARD_C_NEED(semaphore);
    return semaphore->value.Wait(value, ToDuration(timeout_ns));
  });
}

halyard_error* halyard_wait_all(const halyard_point* points, size_t count, uint64_t timeout_ns) {
  return Guard([&] {
    absl::InlinedVector<halyard::Point, 2> list;
    HALYARD_RETURN_IF_ERROR(AppendPoints("points", points, count, list));
    return halyard::WaitAll(list, ToDuration(timeout_ns));
  });
}

halyard_error* halyard_wait_any(const halyard_point* points, size_t count, uint64_t timeout_ns,
                                size_t* index) {
  return Guard([&] {
    HALYARD_C_NEED(index);
    absl::InlinedVector<halyard::Point, 2> list;
    HALYARD_RETURN_IF_ERROR(AppendPoints("points", points, count, list));
    HALYARD_ASSIGN_OR_RETURN(*index, halyard::WaitAny(list, ToDuration(timeout_ns)));
    return absl::OkStatus();
  });
}
